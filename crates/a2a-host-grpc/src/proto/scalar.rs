//! Numbers, strings, and Google's well-known types.

use a2a_host_types::{Blob, Json, Metadata, Str, Text, Timestamp};
use prost::Message as _;
use prost_types::{ListValue, Struct, value::Kind};
use serde_json::Value as JsonValue;

use super::{Fault, Message, Value, Wire, put_bytes, put_varint};

impl Value for bool {
    fn put(&self, tag: u64, out: &mut Vec<u8>) {
        put_varint(tag, u64::from(*self), out);
    }

    fn take(wire: Wire) -> Result<Self, Fault> {
        Ok(wire.varint()? != 0)
    }
}

impl Value for i32 {
    fn put(&self, tag: u64, out: &mut Vec<u8>) {
        put_varint(tag, i64::from(*self) as u64, out);
    }

    fn take(wire: Wire) -> Result<Self, Fault> {
        Ok(wire.varint()? as i32)
    }
}

macro_rules! strings {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn put(&self, tag: u64, out: &mut Vec<u8>) {
                put_bytes(tag, self.as_bytes(), out);
            }

            fn take(wire: Wire) -> Result<Self, Fault> {
                Ok(simdutf8::basic::from_utf8(wire.bytes()?).map_err(|_| "is not UTF-8")?.into())
            }
        }
    )*};
}
strings!(Str, Text);

impl Value for Blob {
    fn put(&self, tag: u64, out: &mut Vec<u8>) {
        put_bytes(tag, &self.0, out);
    }

    fn take(wire: Wire) -> Result<Self, Fault> {
        Ok(Self(wire.bytes()?.to_vec().into()))
    }
}

impl Message for Timestamp {
    fn write(&self, out: &mut Vec<u8>) {
        let (seconds, micros) = (self.as_micros().div_euclid(1_000_000), self.as_micros().rem_euclid(1_000_000));
        prost_types::Timestamp { seconds, nanos: micros as i32 * 1000 }.encode_raw(out);
    }

    fn read(bytes: &[u8]) -> Result<Self, Fault> {
        let time = prost_types::Timestamp::decode(bytes).map_err(|_| "is not a timestamp")?;
        Ok(Self::from_micros(time.seconds.saturating_mul(1_000_000).saturating_add((time.nanos / 1000).into())))
    }
}

const NOT_A_VALUE: &str = "is not a value, or is nested deeper than the limit of 32 levels";

impl Message for Json {
    fn write(&self, out: &mut Vec<u8>) {
        // A number past a double, or half a surrogate pair, has no other form here than its text.
        to_proto(self.parse().unwrap_or_else(|_| self.as_str().into())).encode_raw(out);
    }

    fn read(bytes: &[u8]) -> Result<Self, Fault> {
        Ok(from_proto(prost_types::Value::decode(bytes).map_err(|_| NOT_A_VALUE)?).into())
    }
}

impl Message for Metadata {
    fn write(&self, out: &mut Vec<u8>) {
        let unreadable = |_| [("json".to_owned(), self.as_str().into())].into_iter().collect();
        to_struct(self.parse().unwrap_or_else(unreadable)).encode_raw(out);
    }

    fn read(bytes: &[u8]) -> Result<Self, Fault> {
        let object = from_struct(Struct::decode(bytes).map_err(|_| NOT_A_VALUE)?);
        Json::from(object).try_into().map_err(|_| NOT_A_VALUE.into())
    }
}

fn to_struct(fields: serde_json::Map<String, JsonValue>) -> Struct {
    Struct { fields: fields.into_iter().map(|(key, value)| (key, to_proto(value))).collect() }
}

fn to_proto(value: JsonValue) -> prost_types::Value {
    let kind = match value {
        JsonValue::Null => Kind::NullValue(0),
        JsonValue::Bool(flag) => Kind::BoolValue(flag),
        JsonValue::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
        JsonValue::String(text) => Kind::StringValue(text),
        JsonValue::Array(items) => Kind::ListValue(ListValue { values: items.into_iter().map(to_proto).collect() }),
        JsonValue::Object(fields) => Kind::StructValue(to_struct(fields)),
    };
    prost_types::Value { kind: Some(kind) }
}

fn from_struct(object: Struct) -> JsonValue {
    object.fields.into_iter().map(|(key, value)| (key, from_proto(value))).collect()
}

fn from_proto(value: prost_types::Value) -> JsonValue {
    /// Up to here, a double holds every integer.
    const EXACT: f64 = (1u64 << 53) as f64;
    match value.kind {
        None | Some(Kind::NullValue(_)) => JsonValue::Null,
        Some(Kind::BoolValue(flag)) => flag.into(),
        Some(Kind::NumberValue(number)) if number.fract() == 0.0 && number.abs() <= EXACT => (number as i64).into(),
        Some(Kind::NumberValue(number)) => number.into(),
        Some(Kind::StringValue(text)) => text.into(),
        Some(Kind::ListValue(list)) => list.values.into_iter().map(from_proto).collect(),
        Some(Kind::StructValue(object)) => from_struct(object),
    }
}

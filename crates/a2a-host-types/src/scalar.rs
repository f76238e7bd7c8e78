//! Strings, bytes and times. All are cheap to clone, so a task, its events and its store share one copy.

use std::{borrow::Cow, fmt, ops::Deref, str::FromStr, sync::Arc};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose::STANDARD},
};
use bytes::Bytes;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A shared, immutable string: an id, a name or a URL.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct Str(#[schemars(with = "String")] arcstr::ArcStr);

/// A shared string that can grow: the content of a text part.
#[derive(Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct Text(Arc<String>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Into::into)
    }
}

impl Text {
    /// Appends in place, after one copy if the text is shared.
    pub fn push_str(&mut self, more: &str) {
        Arc::make_mut(&mut self.0).push_str(more);
    }
}

macro_rules! string_like {
    ($($name:ident),*) => {$(
        impl $name {
            /// The string itself.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                self.as_str() == other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.as_str() == *other
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::Debug::fmt(self.as_str(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self)
            }
        }
    )*};
}
string_like!(Str, Text);

impl From<&str> for Str {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl std::borrow::Borrow<str> for Str {
    fn borrow(&self) -> &str {
        self
    }
}

/// A random UUID, for a message, a task or a context.
pub fn new_id() -> Str {
    Str::from(&*uuid::Uuid::new_v4().hyphenated().encode_lower(&mut [0; 36]))
}

/// Whether an id is a UUID, and so was surely not typed or reused by hand.
pub fn is_uuid(id: &str) -> bool {
    uuid::Uuid::try_parse(id).is_ok()
}

/// Bytes, written as standard base64 and read from either alphabet, padded or not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blob(pub Bytes);

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl FromStr for Blob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const ANY_PADDING: GeneralPurposeConfig =
            GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
        const STANDARD: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, ANY_PADDING);
        const URL_SAFE: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, ANY_PADDING);
        let engine = if memchr::memchr2(b'-', b'_', text.as_bytes()).is_some() { &URL_SAFE } else { &STANDARD };
        engine.decode(text).map(|bytes| Self(bytes.into())).map_err(|error| format!("not base64: {error}"))
    }
}

/// A moment, written in UTC with milliseconds, or with more digits if it has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Timestamp {
    micros: i64,
}

impl Timestamp {
    /// The moment this many microseconds after the Unix epoch, held within the years that can be written.
    pub fn from_micros(micros: i64) -> Self {
        const YEAR_ONE: i64 = -62_135_596_800_000_000;
        const LATE_9999: i64 = 253_402_207_200_000_000;
        Self { micros: micros.clamp(YEAR_ONE, LATE_9999) }
    }

    /// Microseconds since the Unix epoch.
    pub fn as_micros(self) -> i64 {
        self.micros
    }
}

impl Timestamp {
    /// A list has a time for each task, and a general formatter was a third of its cost.
    fn with_text<T>(self, then: impl FnOnce(&str) -> T) -> T {
        let time = jiff::Timestamp::from_microsecond(self.micros).expect("it is within the years that can be written");
        let (time, micros) = (jiff::tz::Offset::UTC.to_datetime(time), self.micros.rem_euclid(1_000_000) as u32);
        let mut text = *b"0000-00-00T00:00:00.000000Z";
        let mut put =
            |at: usize, pair: u32| (text[at], text[at + 1]) = (b'0' + (pair / 10) as u8, b'0' + (pair % 10) as u8);
        put(0, time.year() as u32 / 100);
        put(2, time.year() as u32 % 100);
        for (at, pair) in
            [(5, time.month()), (8, time.day()), (11, time.hour()), (14, time.minute()), (17, time.second())]
        {
            put(at, pair as u32);
        }
        for (at, pair) in [(20, micros / 10_000), (22, micros / 100 % 100), (24, micros % 100)] {
            put(at, pair);
        }
        let end = if micros.is_multiple_of(1000) { 23 } else { 26 };
        text[end] = b'Z';
        then(str::from_utf8(&text[..=end]).expect("it is ASCII"))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.with_text(|text| f.pad(text))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_text(|text| serializer.serialize_str(text))
    }
}

impl FromStr for Timestamp {
    type Err = String;

    /// Reads ISO 8601. A time with no offset, which some 0.3 servers write, is taken as UTC.
    fn from_str(text: &str) -> Result<Self, String> {
        let as_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
        let time = text.parse::<jiff::Timestamp>().or_else(|_| as_utc());
        time.map(|time| Self::from_micros(time.as_microsecond()))
            .map_err(|_: jiff::Error| "not an ISO 8601 time such as 2027-01-02T03:04:05Z".to_owned())
    }
}

macro_rules! read_from_string {
    ($($name:ident: $schema:tt),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Reader;
                impl de::Visitor<'_> for Reader {
                    type Value = $name;
                    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                        f.write_str("a string")
                    }
                    fn visit_str<E: de::Error>(self, text: &str) -> Result<$name, E> {
                        text.parse().map_err(E::custom)
                    }
                }
                deserializer.deserialize_str(Reader)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}
read_from_string!(
    Blob: {"type": "string", "contentEncoding": "base64"},
    Timestamp: {"type": "string", "format": "date-time"}
);

//! Writes what serde_json would, several times as fast. serde_json looks at every byte of every key and string in turn,
//! and has no hook to change that. Whatever is not a string or a container is still left to it.

use serde::{
    Serialize, Serializer,
    ser::{self, SerializeStruct},
};
use serde_json::{Error, Result};

/// Appends the JSON form of a wire type to `out`.
///
/// # Panics
/// If `value` has no JSON form. Every type of this crate has one.
pub fn write(out: &mut Vec<u8>, value: &impl Serialize) {
    value.serialize(Writer(out)).expect("wire types are JSON");
}

/// The JSON form of a wire type. See [`write()`].
pub fn to_vec(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::with_capacity(256);
    write(&mut out, value);
    out
}

#[inline]
fn is_plain(text: &str) -> bool {
    // With no early exit, so that the compiler checks many bytes at once.
    !text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

fn string(out: &mut Vec<u8>, mut text: &str) {
    /// The escaper asks for six times its input's room, so it gets a piece at a time.
    const PIECE: usize = 4096;
    if text.len() <= 256 && is_plain(text) {
        return quoted(out, text);
    }
    out.reserve(text.len() + text.len() / 4 + 7 * text.len().min(PIECE));
    out.push(b'"');
    while !text.is_empty() {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(PIECE));
        // It writes quotes of its own. The first takes the place of the last byte, which is then put back.
        let (last, at) = (out.pop().unwrap_or_default(), out.len());
        json_escape_simd::escape_into(piece, out);
        out[at] = last;
        out.pop();
    }
    out.push(b'"');
}

#[inline(always)]
fn quoted(out: &mut Vec<u8>, plain: &str) {
    out.reserve(plain.len() + 3);
    out.push(b'"');
    out.extend_from_slice(plain.as_bytes());
    out.push(b'"');
}

/// A field's or a variant's name. It is a constant, so the check is made by the compiler.
#[inline(always)]
fn name(out: &mut Vec<u8>, name: &'static str) {
    if is_plain(name) { quoted(out, name) } else { string(out, name) }
}

struct Writer<'a>(&'a mut Vec<u8>);

/// An array or an object that is being written.
struct Open<'a> {
    out: &'a mut Vec<u8>,
    empty: bool,
    close: &'static str,
    /// The name of one of serde_json's own types, such as raw JSON, which only it can write.
    foreign: Option<&'static str>,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    fn open(self, open: u8, close: &'static str) -> Result<Open<'a>> {
        self.0.push(open);
        Ok(Open { out: self.0, empty: true, close, foreign: None })
    }

    /// Begins the object that holds a variant's content.
    #[inline(always)]
    fn tagged(self, variant: &'static str) -> Self {
        self.0.push(b'{');
        name(self.0, variant);
        self.0.push(b':');
        self
    }
}

macro_rules! by_serde_json {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        fn $method(self $(, $value: $type)?) -> Result<()> {
            serde_json::Serializer::new(self.0).$method($($value)?)
        }
    )*};
}

impl<'a> Serializer for Writer<'a> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Open<'a>;
    type SerializeTuple = Open<'a>;
    type SerializeTupleStruct = Open<'a>;
    type SerializeTupleVariant = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeStructVariant = Open<'a>;

    by_serde_json! {
        serialize_bool(value: bool) serialize_char(value: char) serialize_bytes(value: &[u8])
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32) serialize_i64(value: i64)
        serialize_u8(value: u8) serialize_u16(value: u16) serialize_u32(value: u32) serialize_u64(value: u64)
        serialize_i128(value: i128) serialize_u128(value: u128) serialize_f32(value: f32) serialize_f64(value: f64)
        serialize_none() serialize_unit() serialize_unit_struct(value: &'static str)
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result<()> {
        string(self.0, text);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: ?Sized + Serialize>(self, value: &T) -> Result<()> {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<()> {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: ?Sized + Serialize>(self, _: &'static str, value: &T) -> Result<()> {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_newtype_variant<T>(self, _: &'static str, _: u32, variant: &'static str, value: &T) -> Result<()>
    where
        T: ?Sized + Serialize,
    {
        value.serialize(Writer(self.0).tagged(variant)).map(|()| self.0.push(b'}'))
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Open<'a>> {
        self.open(b'[', "]")
    }

    fn serialize_tuple(self, _: usize) -> Result<Open<'a>> {
        self.open(b'[', "]")
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Open<'a>> {
        self.open(b'[', "]")
    }

    fn serialize_tuple_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Result<Open<'a>> {
        self.tagged(variant).open(b'[', "]}")
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Open<'a>> {
        self.open(b'{', "}")
    }

    #[inline(always)]
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Open<'a>> {
        if name.starts_with('$') {
            return Ok(Open { out: self.0, empty: true, close: "", foreign: Some(name) });
        }
        self.open(b'{', "}")
    }

    fn serialize_struct_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Result<Open<'a>> {
        self.tagged(variant).open(b'{', "}}")
    }
}

impl Open<'_> {
    #[inline(always)]
    fn next(&mut self) -> &mut Vec<u8> {
        if !std::mem::take(&mut self.empty) {
            self.out.push(b',');
        }
        self.out
    }

    #[inline(always)]
    fn item<T: ?Sized + Serialize>(&mut self, value: &T) -> Result<()> {
        value.serialize(Writer(self.next()))
    }

    #[inline(always)]
    fn field<T: ?Sized + Serialize>(&mut self, key: &'static str, value: &T) -> Result<()> {
        if let Some(name) = self.foreign {
            let mut theirs = serde_json::Serializer::new(&mut *self.out);
            let mut fields = theirs.serialize_struct(name, 1)?;
            return SerializeStruct::serialize_field(&mut fields, key, value).and(SerializeStruct::end(fields));
        }
        name(self.next(), key);
        self.out.push(b':');
        value.serialize(Writer(self.out))
    }

    #[inline(always)]
    fn finish(self) -> Result<()> {
        self.out.extend_from_slice(self.close.as_bytes());
        Ok(())
    }
}

macro_rules! containers {
    ($($container:ident: $method:ident($($key:ident)?) is $own:ident;)*) => {$(
        impl ser::$container for Open<'_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<T: ?Sized + Serialize>(&mut self, $($key: &'static str,)? value: &T) -> Result<()> {
                self.$own($($key,)? value)
            }

            #[inline(always)]
            fn end(self) -> Result<()> {
                self.finish()
            }
        }
    )*};
}

containers! {
    SerializeSeq: serialize_element() is item;
    SerializeTuple: serialize_element() is item;
    SerializeTupleStruct: serialize_field() is item;
    SerializeTupleVariant: serialize_field() is item;
    SerializeStruct: serialize_field(key) is field;
    SerializeStructVariant: serialize_field(key) is field;
}

impl ser::SerializeMap for Open<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: ?Sized + Serialize>(&mut self, key: &T) -> Result<()> {
        let start = self.next().len();
        key.serialize(Writer(self.out))?;
        match self.out[start] {
            b'"' => {}
            b'{' | b'[' | b'n' => return Err(ser::Error::custom("key must be a string")),
            _ => {
                self.out.insert(start, b'"');
                self.out.push(b'"');
            }
        }
        self.out.push(b':');
        Ok(())
    }

    fn serialize_value<T: ?Sized + Serialize>(&mut self, value: &T) -> Result<()> {
        value.serialize(Writer(self.out))
    }

    fn end(self) -> Result<()> {
        self.finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::Json;

    #[derive(Serialize)]
    enum Shape {
        Unit,
        One(Option<f64>),
        Two(i128, char),
        Named {
            #[serde(rename = "a \"name\"")]
            raw: Json,
            numbered: BTreeMap<i8, ((), bool)>,
        },
    }

    #[test]
    fn it_writes_what_serde_json_does() {
        let raw = serde_json::from_str(r#"{"a": [1e400, "\ud800"]}"#).unwrap();
        let named = Shape::Named { raw, numbered: [(-1, ((), true)), (2, ((), false))].into() };
        let shapes = [Shape::Unit, Shape::One(None), Shape::One(Some(0.1)), Shape::Two(i128::MIN, '\n'), named];
        assert_eq!(to_vec(&shapes), serde_json::to_vec(&shapes).unwrap());

        let (mut random, letters) = (fastrand::Rng::with_seed(1), ['"', '\\', '\n', '\0', '\x1f', '\x7f', 'é', '🙂']);
        for _ in 0..500 {
            let (length, rarity) =
                (random.usize(..40) + random.choice([0, 240, 4080, 9000]).unwrap(), random.usize(8..400));
            let text: String = (0..length).map(|_| *letters.get(random.usize(..rarity)).unwrap_or(&'a')).collect();
            assert_eq!(to_vec(&text), serde_json::to_vec(&text).unwrap());
        }
    }
}

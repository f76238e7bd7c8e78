//! The Protocol Buffers encoding of the wire types.

#[macro_use]
mod table;

mod scalar;
mod v0_3;
mod v1;

use std::{collections::BTreeMap, sync::Arc};

use a2a_host_types::Str;
use prost::encoding::{decode_varint, encode_varint};

/// What is wrong with a message, and where.
pub(crate) struct Fault {
    pub path: String,
    pub problem: &'static str,
}

impl From<&'static str> for Fault {
    fn from(problem: &'static str) -> Self {
        Self { path: String::new(), problem }
    }
}

impl Fault {
    fn under(self, field: &str) -> Self {
        Self {
            path: [field.trim_start_matches("r#"), &self.path].join(if self.path.is_empty() { "" } else { "." }),
            ..self
        }
    }
}

/// One field's value as it stands on the wire.
#[derive(Clone, Copy)]
pub(crate) enum Wire<'a> {
    Varint(u64),
    Bytes(&'a [u8]),
    /// No field of A2A has a fixed width.
    Fixed,
}

impl<'a> Wire<'a> {
    fn bytes(self) -> Result<&'a [u8], Fault> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err("has the wrong wire type".into()) }
    }

    fn varint(self) -> Result<u64, Fault> {
        if let Self::Varint(number) = self { Ok(number) } else { Err("has the wrong wire type".into()) }
    }
}

/// Calls `each` with the number and the value of every field of a message.
fn fields<'a>(mut rest: &'a [u8], mut each: impl FnMut(u64, Wire<'a>) -> Result<(), Fault>) -> Result<(), Fault> {
    const BROKEN: &str = "is not a Protocol Buffers message";
    let varint = |rest: &mut &[u8]| decode_varint(rest).map_err(|_| BROKEN);
    while !rest.is_empty() {
        let key = varint(&mut rest)?;
        let value = match key & 7 {
            0 => Wire::Varint(varint(&mut rest)?),
            1 => rest.split_off(..8).map(|_| Wire::Fixed).ok_or(BROKEN)?,
            5 => rest.split_off(..4).map(|_| Wire::Fixed).ok_or(BROKEN)?,
            2 => {
                let length = usize::try_from(varint(&mut rest)?).map_err(|_| BROKEN)?;
                Wire::Bytes(rest.split_off(..length).ok_or(BROKEN)?)
            }
            _ => return Err(BROKEN.into()),
        };
        each(key >> 3, value)?;
    }
    Ok(())
}

fn put_varint(tag: u64, number: u64, out: &mut Vec<u8>) {
    encode_varint(tag << 3, out);
    encode_varint(number, out);
}

fn put_bytes(tag: u64, bytes: &[u8], out: &mut Vec<u8>) {
    encode_varint(tag << 3 | 2, out);
    encode_varint(bytes.len() as u64, out);
    // With room for the small fields that follow, which would otherwise make a large buffer move.
    out.reserve(bytes.len() + bytes.len() / 16);
    out.extend_from_slice(bytes);
}

/// Writes a nested message in one pass. Its length goes in front afterwards, where four bytes are kept for it. A small
/// message moves up to close the gap. A large one stays, and its length is padded, as a varint may be.
fn put_nested(tag: u64, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    const KEPT: usize = 4;
    encode_varint(tag << 3 | 2, out);
    let at = out.len();
    out.extend_from_slice(&[0; KEPT]);
    write(out);
    let length = out.len() - at - KEPT;
    let width = prost::length_delimiter_len(length).max(if length < 16 << 10 { 1 } else { KEPT });
    if width != KEPT {
        out.resize(out.len().max(at + width + length), 0);
        out.copy_within(at + KEPT..at + KEPT + length, at + width);
        out.truncate(at + width + length);
    }
    for (index, byte) in out[at..at + width].iter_mut().enumerate() {
        *byte = (length >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < width) << 7;
    }
}

/// A whole message.
pub(crate) trait Message: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(bytes: &[u8]) -> Result<Self, Fault>;
}

/// What one field can hold.
trait Value: Sized {
    fn put(&self, tag: u64, out: &mut Vec<u8>);
    fn take(wire: Wire) -> Result<Self, Fault>;
}

/// How a field holds values: one that is left out at its default, an optional one, a list or a map.
trait Field {
    fn write_field(&self, tag: u64, out: &mut Vec<u8>);
    fn read_field(&mut self, wire: Wire) -> Result<(), Fault>;
}

impl<M: Message> Value for M {
    fn put(&self, tag: u64, out: &mut Vec<u8>) {
        put_nested(tag, out, |out| self.write(out));
    }

    fn take(wire: Wire) -> Result<Self, Fault> {
        Self::read(wire.bytes()?)
    }
}

macro_rules! pointers {
    ($($pointer:ident),*) => {$(
        impl<M: Message> Message for $pointer<M> {
            fn write(&self, out: &mut Vec<u8>) {
                M::write(self, out);
            }

            fn read(bytes: &[u8]) -> Result<Self, Fault> {
                M::read(bytes).map(Self::new)
            }
        }
    )*};
}
pointers!(Arc, Box);

impl<V: Value + Default + PartialEq> Field for V {
    fn write_field(&self, tag: u64, out: &mut Vec<u8>) {
        if *self != V::default() {
            self.put(tag, out);
        }
    }

    fn read_field(&mut self, wire: Wire) -> Result<(), Fault> {
        V::take(wire).map(|value| *self = value)
    }
}

impl<V: Value> Field for Option<V> {
    fn write_field(&self, tag: u64, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.put(tag, out));
    }

    fn read_field(&mut self, wire: Wire) -> Result<(), Fault> {
        V::take(wire).map(|value| *self = Some(value))
    }
}

impl<V: Value> Field for Vec<V> {
    fn write_field(&self, tag: u64, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.put(tag, out));
    }

    fn read_field(&mut self, wire: Wire) -> Result<(), Fault> {
        V::take(wire).map(|value| self.push(value))
    }
}

impl<V: Value> Field for BTreeMap<Str, V> {
    fn write_field(&self, tag: u64, out: &mut Vec<u8>) {
        for (key, value) in self {
            put_nested(tag, out, |out| {
                key.put(1, out);
                value.put(2, out);
            });
        }
    }

    fn read_field(&mut self, wire: Wire) -> Result<(), Fault> {
        let mut entry = [Wire::Bytes(&[]); 2];
        fields(wire.bytes()?, |tag, wire| {
            entry.get_mut((tag as usize).wrapping_sub(1)).into_iter().for_each(|slot| *slot = wire);
            Ok(())
        })?;
        self.insert(Str::take(entry[0])?, V::take(entry[1])?);
        Ok(())
    }
}

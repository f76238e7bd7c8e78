//! Reads documents from outside.

use std::marker::PhantomData;

use serde::de::{Deserialize, DeserializeSeed, IgnoredAny};

use crate::{Error, ErrorKind};

/// The deepest nesting of arrays and objects that [`check`] accepts.
pub const MAX_DEPTH: usize = 100;

/// Checks that a document from outside is UTF-8 and not nested too deeply.
pub fn check(document: &[u8]) -> Result<&str, Error> {
    check_within(document, MAX_DEPTH)
}

/// [`check`], with a lower limit of nesting.
pub fn check_within(document: &[u8], levels: usize) -> Result<&str, Error> {
    let text = simdutf8::compat::from_utf8(document)
        .map_err(|error| Error::new(ErrorKind::Parse, format!("The body is not UTF-8: {error}")))?;
    // Few documents have enough brackets to be too deep, and counting them is far cheaper than following strings.
    if memchr::memchr2_iter(b'[', b'{', document).nth(levels).is_some() && depth(document) > levels {
        let message = format!("The JSON is nested deeper than the limit of {levels} levels");
        return Err(Error::new(ErrorKind::InvalidRequest, message));
    }
    Ok(text)
}

fn depth(mut rest: &[u8]) -> usize {
    let (mut now, mut deepest) = (0usize, 0);
    while let Some((byte, tail)) = rest.split_first() {
        rest = tail;
        match byte {
            b'[' | b'{' => now += 1,
            b']' | b'}' => now = now.saturating_sub(1),
            b'"' => {
                let unescaped =
                    |&at: &usize| rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
                rest = memchr::memchr_iter(b'"', rest).find(unescaped).map_or(&[], |end| &rest[end + 1..]);
            }
            _ => {}
        }
        deepest = deepest.max(now);
    }
    deepest
}

/// Reads a document. The error names the field at fault.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    parse_with(PhantomData, text)
}

pub(crate) fn parse_with<'a, Seed: DeserializeSeed<'a> + Copy>(
    seed: Seed,
    text: &'a str,
) -> Result<Seed::Value, Error> {
    let mut reader = serde_json::Deserializer::from_str(text);
    seed.deserialize(&mut reader).and_then(|value| reader.end().map(|()| value)).map_err(|error| {
        if serde_json::from_str::<IgnoredAny>(text).is_err() {
            return Error::new(ErrorKind::Parse, format!("The body is not JSON: {error}"));
        }
        // Tracking the path is slow, so only a failed read pays for it.
        let (mut reader, mut track) = (serde_json::Deserializer::from_str(text), serde_path_to_error::Track::new());
        let _ = seed.deserialize(serde_path_to_error::Deserializer::new(&mut reader, &mut track));
        let path = Some(track.path().to_string()).filter(|path| path != ".");
        let reason = error.to_string();
        let reason = reason.rsplit_once(" at line ").map_or(&*reason, |(reason, _)| reason);
        Error::invalid(path.as_deref().unwrap_or("params"), format_args!("{reason:.300}"))
    })
}

//! JSON that passes through untouched, and the reading and writing of whole documents.

use std::{collections::BTreeMap, fmt, ops::Deref, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, value::RawValue};

use crate::{Error, ErrorKind};

/// Any JSON value, kept as its text so that every number comes back as it was sent.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Json(#[schemars(with = "Value")] Arc<RawValue>);

impl Json {
    /// The JSON form of `value`. Fails only where JSON has none, as for a map whose keys are not strings.
    pub fn new(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).and_then(Self::on_one_line)
    }

    /// Reads the value as a `T`.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// The JSON text, which has no line breaks.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Whether the value is an object.
    pub fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    /// A line break would end an event of a stream. In valid JSON it can only be white space.
    fn on_one_line(raw: Box<RawValue>) -> serde_json::Result<Self> {
        if memchr::memchr2(b'\n', b'\r', raw.get().as_bytes()).is_none() {
            return Ok(Self(raw.into()));
        }
        RawValue::from_string(raw.get().split(['\n', '\r']).map(str::trim_ascii).collect()).map(|raw| Self(raw.into()))
    }
}

impl Default for Json {
    fn default() -> Self {
        Value::Null.into()
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self::new(&value).expect("a Value is JSON")
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::on_one_line(Box::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
            || matches!((self.parse::<Value>(), other.parse::<Value>()), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A JSON object, kept as its text.
///
/// ```
/// use a2a_host_types::Metadata;
///
/// let metadata = Metadata::default().with("attempt", 2).with("tags", vec!["a"]);
/// assert_eq!(metadata.get::<u32>("attempt"), Some(2));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Metadata(#[schemars(with = "serde_json::Map<String, Value>")] Json);

impl Metadata {
    /// The value at `key`, if there is one and it is a `T`.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.entries().get(key)?.get()).ok()
    }

    /// This object with `key` set.
    pub fn with(&self, key: &str, value: impl Into<Value>) -> Self {
        self.merged(&Self::of(key, &value.into().into()))
    }

    /// This object with every key of `other` set.
    pub fn merged(&self, other: &Self) -> Self {
        let mut entries = self.entries();
        entries.extend(other.entries());
        Self::from_entries(&entries)
    }

    /// This object less `key`, or `None` if that leaves nothing.
    pub fn without(&self, key: &str) -> Option<Self> {
        let mut entries = self.entries();
        entries.remove(key);
        (!entries.is_empty()).then(|| Self::from_entries(&entries))
    }

    /// An object with one key.
    pub fn of(key: &str, value: &Json) -> Self {
        Self::from_entries(&[(key.to_owned(), &*value.0)].into())
    }

    fn entries(&self) -> BTreeMap<String, &RawValue> {
        // Only a key with half a surrogate pair fails.
        self.parse().unwrap_or_default()
    }

    fn from_entries(entries: &BTreeMap<String, &RawValue>) -> Self {
        Self(Json::new(entries).expect("the keys are strings"))
    }
}

impl Default for Metadata {
    fn default() -> Self {
        Self::from_entries(&BTreeMap::new())
    }
}

impl Deref for Metadata {
    type Target = Json;

    fn deref(&self) -> &Json {
        &self.0
    }
}

impl From<Metadata> for Json {
    fn from(metadata: Metadata) -> Self {
        metadata.0
    }
}

impl TryFrom<Json> for Metadata {
    /// The value, which is not an object.
    type Error = Json;

    fn try_from(json: Json) -> Result<Self, Json> {
        if json.is_object() { Ok(Self(json)) } else { Err(json) }
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::deserialize(deserializer)?.try_into().map_err(|_| de::Error::custom("expected an object"))
    }
}

/// The deepest nesting of arrays and objects that [`check`] accepts.
pub const MAX_DEPTH: usize = 100;

/// Checks that a document from outside is UTF-8 and not nested too deeply.
pub fn check(document: &[u8]) -> Result<&str, Error> {
    check_within(document, MAX_DEPTH)
}

/// [`check`], with a lower limit of nesting.
pub fn check_within(document: &[u8], levels: usize) -> Result<&str, Error> {
    let text = std::str::from_utf8(document)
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
                while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
                    let closed = rest[at] == b'"';
                    rest = rest.get(at + if closed { 1 } else { 2 }..).unwrap_or_default();
                    if closed {
                        break;
                    }
                }
            }
            _ => {}
        }
        deepest = deepest.max(now);
    }
    deepest
}

/// Reads a request's parameters. The error names the field at fault.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        if serde_json::from_str::<de::IgnoredAny>(text).is_err() {
            return Error::new(ErrorKind::Parse, format!("The body is not JSON: {error}"));
        }
        // Tracking the path is slow, so only a failed read pays for it.
        let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let path = traced.err().map(|error| error.path().to_string()).filter(|path| path != ".");
        let reason = error.to_string();
        let reason = reason.rsplit_once(" at line ").map_or(&*reason, |(reason, _)| reason);
        Error::invalid(path.as_deref().unwrap_or("params"), format_args!("{reason:.300}"))
    })
}

/// Appends the JSON form of a wire type to `out`.
///
/// # Panics
/// If `value` has no JSON form. Every type of this crate has one.
pub fn write(out: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(out, value).expect("wire types are JSON");
}

/// The JSON form of a wire type. See [`write()`].
pub fn to_vec(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::with_capacity(256);
    write(&mut out, value);
    out
}

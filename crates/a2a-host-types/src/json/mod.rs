//! JSON that passes through untouched, and the reading and writing of whole documents.

mod read;
mod write;

use std::{collections::BTreeMap, fmt, ops::Deref, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, value::RawValue};

pub(crate) use self::read::parse_with;
pub use self::{
    read::{MAX_DEPTH, check, check_within, parse},
    write::{to_vec, write},
};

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

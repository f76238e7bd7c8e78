use std::borrow::Cow;

use bytes::Bytes;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer, de, ser::SerializeStruct};

use crate::{
    Blob, Json, Metadata, Str, Text, new_id,
    wire::{Field, Name},
};

enumeration! {
    /// Who wrote a message.
    pub enum Role {
        /// Not set.
        Unspecified = "ROLE_UNSPECIFIED",
        /// The client.
        User = "ROLE_USER",
        /// The server.
        Agent = "ROLE_AGENT",
    }
}

object! {
    /// One contribution to a conversation.
    pub struct Message {
        /// Chosen by the writer.
        message_id: Str,
        /// Who wrote it.
        role: Role,
        /// The content.
        parts: Vec<Part>,
    } optional {
        /// The conversation that it belongs to.
        context_id: Str,
        /// The task that it belongs to.
        task_id: Str,
        /// Anything else.
        metadata: Option<Metadata>,
        /// URIs of the extensions that it uses.
        extensions: Vec<Str>,
        /// Other tasks that it refers to.
        reference_task_ids: Vec<Str>,
    }
}

impl Message {
    /// A client's message with one part and a new id.
    pub fn user(part: impl Into<Part>) -> Self {
        Self { role: Role::User, ..Self::agent(part) }
    }

    /// An agent's message with one part and a new id.
    pub fn agent(part: impl Into<Part>) -> Self {
        Self { message_id: new_id(), role: Role::Agent, parts: vec![part.into()], ..Self::default() }
    }

    /// Adds a part.
    pub fn and(mut self, part: impl Into<Part>) -> Self {
        self.parts.push(part.into());
        self
    }

    /// Addresses the message to a task.
    pub fn in_task(self, id: impl Into<Str>) -> Self {
        Self { task_id: id.into(), ..self }
    }

    /// Addresses the message to a context.
    pub fn in_context(self, id: impl Into<Str>) -> Self {
        Self { context_id: id.into(), ..self }
    }

    /// The text parts, joined with nothing between.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }
}

/// An agent's message with one part.
impl<P: Into<Part>> From<P> for Message {
    fn from(part: P) -> Self {
        Self::agent(part)
    }
}

/// A piece of a message or an artifact.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// What it holds.
    pub content: Content,
    /// Anything else.
    pub metadata: Option<Metadata>,
    /// The name of the file that it stands for.
    pub filename: Str,
    /// Its MIME type.
    pub media_type: Str,
}

/// What a part holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Text.
    Text(Text),
    /// A file's bytes.
    Raw(Blob),
    /// A file's address.
    Url(Str),
    /// Any JSON value.
    Data(Json),
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<Text>) -> Self {
        Content::Text(text.into()).into()
    }

    /// A data part.
    pub fn data(value: impl Into<Json>) -> Self {
        Content::Data(value.into()).into()
    }

    /// A file, given by its bytes.
    pub fn raw(bytes: impl Into<Bytes>, media_type: impl Into<Str>) -> Self {
        Self::from(Content::Raw(Blob(bytes.into()))).typed(media_type)
    }

    /// A file, given by its address.
    pub fn url(url: impl Into<Str>) -> Self {
        Content::Url(url.into()).into()
    }

    /// Sets the file name.
    pub fn named(self, filename: impl Into<Str>) -> Self {
        Self { filename: filename.into(), ..self }
    }

    /// Sets the MIME type.
    pub fn typed(self, media_type: impl Into<Str>) -> Self {
        Self { media_type: media_type.into(), ..self }
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value, if this is a data part.
    pub fn as_data(&self) -> Option<&Json> {
        match &self.content {
            Content::Data(data) => Some(data),
            _ => None,
        }
    }
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, metadata: None, filename: Str::default(), media_type: Str::default() }
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut part = serializer.serialize_struct("Part", 4)?;
        match &self.content {
            Content::Text(text) => part.serialize_field("text", text),
            Content::Raw(raw) => part.serialize_field("raw", raw),
            Content::Url(url) => part.serialize_field("url", url),
            Content::Data(data) => part.serialize_field("data", data),
        }?;
        if let Some(metadata) = &self.metadata {
            part.serialize_field("metadata", metadata)?;
        }
        if !self.filename.is_empty() {
            part.serialize_field("filename", &self.filename)?;
        }
        if !self.media_type.is_empty() {
            part.serialize_field("mediaType", &self.media_type)?;
        }
        part.end()
    }
}

read_object!(Part, |map| {
    const FIELDS: &[Name] = names!(text raw url data metadata filename media_type);
    const ONE_OF: &str = "a part needs exactly one of text, raw, url and data";
    let (mut content, mut null, mut metadata, mut filename, mut media_type) = (None, None, None, None, None);
    while let Some(field) = map.next_key_seed(Field(FIELDS))? {
        let mut found = None;
        match field {
            "text" => found = map.next_value::<Option<_>>()?.map(Content::Text),
            "raw" => found = map.next_value::<Option<_>>()?.map(Content::Raw),
            "url" => found = map.next_value::<Option<_>>()?.map(Content::Url),
            "data" => match map.next_value::<Option<_>>()? {
                Some(data) => found = Some(Content::Data(data)),
                // Null is a value of `data`, but beside other content it means "not set".
                None => null = Some(Content::Data(Json::default())),
            },
            "metadata" => metadata = map.next_value()?,
            "filename" => filename = map.next_value()?,
            "media_type" => media_type = map.next_value()?,
            _ => drop(map.next_value::<de::IgnoredAny>()?),
        }
        if found.is_some_and(|found| content.replace(found).is_some()) {
            return Err(de::Error::custom(ONE_OF));
        }
    }
    let content = content.or(null).ok_or_else(|| de::Error::custom(ONE_OF))?;
    Ok(Part { content, metadata, filename: filename.unwrap_or_default(), media_type: media_type.unwrap_or_default() })
});

impl JsonSchema for Part {
    fn schema_name() -> Cow<'static, str> {
        "Part".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A piece of a message or an artifact.",
            "type": "object",
            "properties": {
                "text": {"type": "string"},
                "raw": generator.subschema_for::<Blob>(),
                "url": {"type": "string"},
                "data": true,
                "metadata": generator.subschema_for::<Metadata>(),
                "filename": {"type": "string"},
                "mediaType": {"type": "string"},
            },
            "oneOf": [{"required": ["text"]}, {"required": ["raw"]}, {"required": ["url"]}, {"required": ["data"]}],
        })
    }
}

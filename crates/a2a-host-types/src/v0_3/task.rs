use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::each;
use crate::{Blob, Json, Metadata, Str, Text, Timestamp, v1};

enumeration! {
    /// Who wrote a message.
    pub enum Role {
        /// The client.
        User = "user",
        /// The server.
        Agent = "agent",
    }

    /// Where a task stands. See [`v1::TaskState`].
    pub enum TaskState {
        /// Not known.
        Unknown = "unknown",
        /// Accepted, and not yet started.
        Submitted = "submitted",
        /// Being worked on.
        Working = "working",
        /// Done.
        Completed = "completed",
        /// Ended by an error.
        Failed = "failed",
        /// Ended on request.
        Canceled = "canceled",
        /// Waiting for a message.
        InputRequired = "input-required",
        /// Declined by the agent.
        Rejected = "rejected",
        /// Waiting for authorization.
        AuthRequired = "auth-required",
    }
}

/// Declares the `kind` of an object: a field with one possible value.
macro_rules! kinds {
    ($($name:ident = $text:literal,)*) => {
        enumeration! {$(
            #[doc = concat!("The constant `", $text, "`.")]
            #[schemars(inline)]
            pub enum $name {
                /// The only value.
                Only = $text,
            }
        )*}
    };
}
kinds! {
    MessageKind = "message",
    TaskKind = "task",
    StatusUpdateKind = "status-update",
    ArtifactUpdateKind = "artifact-update",
}

object! {
    /// One contribution to a conversation.
    pub struct Message {
        /// Always `message`.
        kind: MessageKind,
        /// Chosen by the writer.
        message_id: Str,
        /// Who wrote it. `None` only if a message was read without its role.
        #[schemars(with = "Role")]
        role: Option<Role>,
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

    /// A file, given by exactly one of `bytes` and `uri`.
    pub struct File {} optional {
        /// Its content.
        bytes: Option<Blob>,
        /// Its address.
        uri: Option<Str>,
        /// Its name.
        name: Str,
        /// Its MIME type.
        mime_type: Str,
    }

    /// A unit of work.
    pub struct Task {
        /// Always `task`.
        kind: TaskKind,
        /// Chosen by the server.
        id: Str,
        /// The conversation that it belongs to.
        context_id: Str,
        /// Where it stands.
        status: TaskStatus,
    } optional {
        /// Its output.
        artifacts: Vec<Artifact>,
        /// Its messages, oldest first.
        history: Vec<Message>,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// A task's state, and what the agent says of it.
    pub struct TaskStatus {
        /// The state.
        state: TaskState,
    } optional {
        /// A question, a reason or a note of progress.
        message: Option<Message>,
        /// When it was set.
        timestamp: Option<Timestamp>,
    }

    /// An output of a task.
    pub struct Artifact {
        /// Unique within the task.
        artifact_id: Str,
        /// The content.
        parts: Vec<Part>,
    } optional {
        /// A name for people.
        name: Str,
        /// A description for people.
        description: Str,
        /// Anything else.
        metadata: Option<Metadata>,
        /// URIs of the extensions that it uses.
        extensions: Vec<Str>,
    }

    /// A task's new status.
    pub struct TaskStatusUpdateEvent {
        /// Always `status-update`.
        kind: StatusUpdateKind,
        /// The task.
        task_id: Str,
        /// The task's context.
        context_id: Str,
        /// The status.
        status: TaskStatus,
        /// Whether the stream ends with this event.
        r#final: bool,
    } optional {
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// A new artifact, or more of one.
    pub struct TaskArtifactUpdateEvent {
        /// Always `artifact-update`.
        kind: ArtifactUpdateKind,
        /// The task.
        task_id: Str,
        /// The task's context.
        context_id: Str,
        /// The artifact, or the parts to add to it.
        artifact: Artifact,
    } optional {
        /// Whether the parts add to the artifact with this id, rather than replace it.
        append: bool,
        /// Whether the artifact is now whole.
        last_chunk: bool,
        /// Anything else.
        metadata: Option<Metadata>,
    }
}

/// A piece of a message or an artifact.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Part {
    /// Text.
    Text {
        /// The text.
        text: Text,
        /// Anything else.
        #[serde(skip_serializing_if = "Option::is_none")]
        metadata: Option<Metadata>,
    },
    /// A file.
    File {
        /// The file.
        file: File,
        /// Anything else.
        #[serde(skip_serializing_if = "Option::is_none")]
        metadata: Option<Metadata>,
    },
    /// A JSON object.
    Data {
        /// The object.
        data: Metadata,
        /// Anything else.
        #[serde(skip_serializing_if = "Option::is_none")]
        metadata: Option<Metadata>,
    },
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        object! {
            pub struct Fields {} optional {
                kind: Str,
                text: Option<Text>,
                file: Option<File>,
                data: Option<Metadata>,
                metadata: Option<Metadata>,
            }
        }
        let Fields { kind, text, file, data, metadata } = Fields::deserialize(deserializer)?;
        match (kind.as_str(), text, file, data) {
            ("text", Some(text), ..) | ("", Some(text), None, None) => Ok(Self::Text { text, metadata }),
            ("data", .., Some(data)) | ("", None, None, Some(data)) => Ok(Self::Data { data, metadata }),
            ("file", _, Some(file), _) | ("", None, Some(file), None) => {
                if file.bytes.is_some() == file.uri.is_some() {
                    return Err(de::Error::custom("a file needs exactly one of bytes and uri"));
                }
                Ok(Self::File { file, metadata })
            }
            _ => Err(de::Error::custom("a part needs the kind text, file or data, and the field of that name")),
        }
    }
}

/// The result of a send, or an event of a stream.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Event {
    /// The whole task.
    Task(Task),
    /// An answer with no task.
    Message(Message),
    /// A new status.
    StatusUpdate(TaskStatusUpdateEvent),
    /// New output.
    ArtifactUpdate(TaskArtifactUpdateEvent),
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Tagged {
            kind: Str,
        }
        let event = Json::deserialize(deserializer)?;
        let read = |tagged: Tagged| match tagged.kind.as_str() {
            "task" => event.parse().map(Self::Task),
            "message" => event.parse().map(Self::Message),
            "status-update" => event.parse().map(Self::StatusUpdate),
            "artifact-update" => event.parse().map(Self::ArtifactUpdate),
            kind => Err(de::Error::custom(format_args!("unknown kind {kind:?}"))),
        };
        event.parse().and_then(read).map_err(de::Error::custom)
    }
}

impl From<v1::TaskState> for TaskState {
    fn from(state: v1::TaskState) -> Self {
        Self::ALL[state as usize]
    }
}

impl From<TaskState> for v1::TaskState {
    fn from(state: TaskState) -> Self {
        Self::ALL[state as usize]
    }
}

/// Marks a data part whose value had to be wrapped in an object.
const WRAPPED: &str = "data_part_compat";

impl From<v1::Part> for Part {
    fn from(v1::Part { content, metadata, filename: name, media_type: mime_type }: v1::Part) -> Self {
        match content {
            v1::Content::Text(text) => Self::Text { text, metadata },
            v1::Content::Raw(raw) => {
                Self::File { file: File { bytes: Some(raw), uri: None, name, mime_type }, metadata }
            }
            v1::Content::Url(url) => {
                Self::File { file: File { bytes: None, uri: Some(url), name, mime_type }, metadata }
            }
            v1::Content::Data(data) => match Metadata::try_from(data) {
                Ok(data) => Self::Data { data, metadata },
                Err(value) => Self::Data {
                    data: Metadata::of("value", &value),
                    metadata: Some(metadata.unwrap_or_default().with(WRAPPED, true)),
                },
            },
        }
    }
}

impl From<Part> for v1::Part {
    fn from(part: Part) -> Self {
        match part {
            Part::Text { text, metadata } => Self { metadata, ..Self::text(text) },
            Part::File { file: File { bytes, uri, name, mime_type }, metadata } => {
                let content = bytes.map_or_else(|| v1::Content::Url(uri.unwrap_or_default()), v1::Content::Raw);
                Self { content, metadata, filename: name, media_type: mime_type }
            }
            Part::Data { data, metadata } => {
                if let Some(marked) = &metadata
                    && marked.get(WRAPPED) == Some(true)
                    && let Some(value) = data.get::<Json>("value")
                {
                    return Self { metadata: marked.without(WRAPPED), ..Self::data(value) };
                }
                Self { metadata, ..Self::data(data) }
            }
        }
    }
}

impl From<v1::Message> for Message {
    fn from(message: v1::Message) -> Self {
        let v1::Message { message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids } =
            message;
        let role = Some(if role == v1::Role::Agent { Role::Agent } else { Role::User });
        let (kind, parts) = (MessageKind::Only, each(parts));
        Self { kind, message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids }
    }
}

impl From<Message> for v1::Message {
    fn from(message: Message) -> Self {
        let Message { message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids, .. } =
            message;
        let role = match role {
            Some(Role::User) => v1::Role::User,
            Some(Role::Agent) => v1::Role::Agent,
            None => v1::Role::Unspecified,
        };
        Self { message_id, role, parts: each(parts), context_id, task_id, metadata, extensions, reference_task_ids }
    }
}

impl From<Arc<v1::Message>> for Message {
    fn from(message: Arc<v1::Message>) -> Self {
        Arc::unwrap_or_clone(message).into()
    }
}

impl From<Message> for Arc<v1::Message> {
    fn from(message: Message) -> Self {
        Arc::new(message.into())
    }
}

impl From<v1::TaskStatus> for TaskStatus {
    fn from(v1::TaskStatus { state, message, timestamp }: v1::TaskStatus) -> Self {
        Self { state: state.into(), message: message.map(Into::into), timestamp }
    }
}

impl From<TaskStatus> for v1::TaskStatus {
    fn from(TaskStatus { state, message, timestamp }: TaskStatus) -> Self {
        Self { state: state.into(), message: message.map(Into::into), timestamp }
    }
}

same_fields!(Artifact, v1::Artifact { artifact_id, name, description, metadata, extensions } each { parts });
same_fields!(Task, v1::Task { id, context_id, status, metadata } each { artifacts, history });
same_fields!(
    TaskArtifactUpdateEvent,
    v1::TaskArtifactUpdateEvent { task_id, context_id, artifact, append, last_chunk, metadata } each {}
);

impl From<Arc<v1::Task>> for Task {
    fn from(task: Arc<v1::Task>) -> Self {
        Arc::unwrap_or_clone(task).into()
    }
}

impl Event {
    /// The event, given whether its stream ends with it.
    pub fn new(event: v1::StreamResponse, r#final: bool) -> Self {
        match event {
            v1::StreamResponse::Task(task) => Self::Task(task.into()),
            v1::StreamResponse::Message(message) => Self::Message(message.into()),
            v1::StreamResponse::StatusUpdate(v1::TaskStatusUpdateEvent { task_id, context_id, status, metadata }) => {
                let (kind, status) = (StatusUpdateKind::Only, status.into());
                Self::StatusUpdate(TaskStatusUpdateEvent { kind, task_id, context_id, status, r#final, metadata })
            }
            v1::StreamResponse::ArtifactUpdate(update) => Self::ArtifactUpdate(update.into()),
        }
    }
}

impl From<v1::StreamResponse> for Event {
    fn from(event: v1::StreamResponse) -> Self {
        let terminal = event.state().is_some_and(v1::TaskState::is_terminal);
        Self::new(event, terminal)
    }
}

impl From<Event> for v1::StreamResponse {
    fn from(event: Event) -> Self {
        match event {
            Event::Task(task) => Self::Task(Arc::new(task.into())),
            Event::Message(message) => Self::Message(message.into()),
            Event::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata, .. }) => {
                Self::StatusUpdate(v1::TaskStatusUpdateEvent { task_id, context_id, status: status.into(), metadata })
            }
            Event::ArtifactUpdate(update) => Self::ArtifactUpdate(update.into()),
        }
    }
}

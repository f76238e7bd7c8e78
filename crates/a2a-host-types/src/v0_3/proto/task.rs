use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{
    Blob, Metadata, Str, Text, Timestamp,
    v0_3::{self, each},
    v1,
};

enumeration! {
    /// Where a task stands. It differs from [`v1::TaskState`] by one letter.
    pub enum TaskState {
        /// Not set.
        Unspecified = "TASK_STATE_UNSPECIFIED",
        /// Accepted, and not yet started.
        Submitted = "TASK_STATE_SUBMITTED",
        /// Being worked on.
        Working = "TASK_STATE_WORKING",
        /// Done.
        Completed = "TASK_STATE_COMPLETED",
        /// Ended by an error.
        Failed = "TASK_STATE_FAILED",
        /// Ended on request.
        Cancelled = "TASK_STATE_CANCELLED",
        /// Waiting for a message.
        InputRequired = "TASK_STATE_INPUT_REQUIRED",
        /// Declined by the agent.
        Rejected = "TASK_STATE_REJECTED",
        /// Waiting for authorization.
        AuthRequired = "TASK_STATE_AUTH_REQUIRED",
    }
}

object! {
    /// One contribution to a conversation.
    pub struct Message {
        /// Chosen by the writer.
        message_id: Str,
        /// Who wrote it.
        role: v1::Role,
        /// The parts.
        content: Vec<Part>,
    } optional {
        /// The conversation that it belongs to.
        context_id: Str,
        /// The task that it belongs to.
        task_id: Str,
        /// Anything else.
        metadata: Option<Metadata>,
        /// URIs of the extensions that it uses.
        extensions: Vec<Str>,
    }

    /// The fields of a [`Part`], of which one of the first three must be set.
    pub struct PartFields {} optional {
        /// Text.
        text: Option<Text>,
        /// A file.
        file: Option<FilePart>,
        /// A JSON object.
        data: Option<DataPart>,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// A file, given by its address or its bytes.
    pub struct FilePart {} optional {
        /// Its address.
        file_with_uri: Option<Str>,
        /// Its content.
        file_with_bytes: Option<Blob>,
        /// Its MIME type.
        mime_type: Str,
        /// Its name.
        name: Str,
    }

    /// A JSON object.
    pub struct DataPart {
        /// The object.
        data: Metadata,
    }

    /// A unit of work.
    pub struct Task {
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
        /// The task.
        task_id: Str,
        /// The task's context.
        context_id: Str,
        /// The status.
        status: TaskStatus,
    } optional {
        /// Whether the stream ends with this event.
        r#final: bool,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// A new artifact, or more of one.
    pub struct TaskArtifactUpdateEvent {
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

oneof! {
    /// An event of a stream. The result of a send is one of the first two.
    pub enum StreamResponse {
        /// The whole task.
        Task(Task),
        /// An answer with no task.
        Message(Message),
        /// A new status.
        StatusUpdate(TaskStatusUpdateEvent),
        /// New output.
        ArtifactUpdate(TaskArtifactUpdateEvent),
    }
}

/// A piece of a message or an artifact, which is written as [`PartFields`].
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(into = "PartFields")]
pub struct Part(pub v0_3::Part);

impl From<Part> for PartFields {
    fn from(Part(part): Part) -> Self {
        match part {
            v0_3::Part::Text { text, metadata } => Self { text: Some(text), metadata, ..Self::default() },
            v0_3::Part::Data { data, metadata } => Self { data: Some(DataPart { data }), metadata, ..Self::default() },
            v0_3::Part::File { file: v0_3::File { bytes, uri, name, mime_type }, metadata } => {
                let file = FilePart { file_with_uri: uri, file_with_bytes: bytes, mime_type, name };
                Self { file: Some(file), metadata, ..Self::default() }
            }
        }
    }
}

impl TryFrom<PartFields> for Part {
    type Error = &'static str;

    fn try_from(PartFields { text, file, data, metadata }: PartFields) -> Result<Self, Self::Error> {
        Ok(Self(match (text, file, data) {
            (Some(text), None, None) => v0_3::Part::Text { text, metadata },
            (None, None, Some(DataPart { data })) => v0_3::Part::Data { data, metadata },
            (None, Some(FilePart { file_with_uri: uri, file_with_bytes: bytes, mime_type, name }), None)
                if uri.is_some() != bytes.is_some() =>
            {
                v0_3::Part::File { file: v0_3::File { bytes, uri, name, mime_type }, metadata }
            }
            _ => return Err("a part needs exactly one of text, data, file.fileWithUri and file.fileWithBytes"),
        }))
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        PartFields::deserialize(deserializer)?.try_into().map_err(de::Error::custom)
    }
}

impl From<v1::Part> for Part {
    fn from(part: v1::Part) -> Self {
        Self(part.into())
    }
}

impl From<Part> for v1::Part {
    fn from(part: Part) -> Self {
        part.0.into()
    }
}

impl From<Arc<v1::Message>> for Message {
    fn from(message: Arc<v1::Message>) -> Self {
        let v1::Message { message_id, role, parts, context_id, task_id, metadata, extensions, .. } =
            Arc::unwrap_or_clone(message);
        Self { message_id, role, content: each(parts), context_id, task_id, metadata, extensions }
    }
}

impl From<Message> for Arc<v1::Message> {
    fn from(Message { message_id, role, content, context_id, task_id, metadata, extensions }: Message) -> Self {
        let (parts, reference_task_ids) = (each(content), Vec::new());
        Arc::new(v1::Message { message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids })
    }
}

impl From<v1::TaskStatus> for TaskStatus {
    fn from(v1::TaskStatus { state, message, timestamp }: v1::TaskStatus) -> Self {
        Self { state: TaskState::ALL[state as usize], message: message.map(Into::into), timestamp }
    }
}

impl From<TaskStatus> for v1::TaskStatus {
    fn from(TaskStatus { state, message, timestamp }: TaskStatus) -> Self {
        Self { state: v1::TaskState::ALL[state as usize], message: message.map(Into::into), timestamp }
    }
}

same_fields!(Artifact, v1::Artifact { artifact_id, name, description, metadata, extensions } each { parts });
same_fields!(Task, v1::Task { id, context_id, status, metadata } each { artifacts, history });
same_fields!(
    TaskArtifactUpdateEvent,
    v1::TaskArtifactUpdateEvent { task_id, context_id, artifact, append, last_chunk, metadata } each {}
);

impl StreamResponse {
    /// The event, given whether its stream ends with it.
    pub fn new(event: v1::StreamResponse, r#final: bool) -> Self {
        match event {
            v1::StreamResponse::Task(task) => Self::Task(Arc::unwrap_or_clone(task).into()),
            v1::StreamResponse::Message(message) => Self::Message(message.into()),
            v1::StreamResponse::StatusUpdate(v1::TaskStatusUpdateEvent { task_id, context_id, status, metadata }) => {
                Self::StatusUpdate(TaskStatusUpdateEvent {
                    task_id,
                    context_id,
                    status: status.into(),
                    r#final,
                    metadata,
                })
            }
            v1::StreamResponse::ArtifactUpdate(update) => Self::ArtifactUpdate(update.into()),
        }
    }
}

impl From<StreamResponse> for v1::StreamResponse {
    fn from(event: StreamResponse) -> Self {
        match event {
            StreamResponse::Task(task) => Self::Task(Arc::new(task.into())),
            StreamResponse::Message(message) => Self::Message(message.into()),
            StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata, .. }) => {
                Self::StatusUpdate(v1::TaskStatusUpdateEvent { task_id, context_id, status: status.into(), metadata })
            }
            StreamResponse::ArtifactUpdate(update) => Self::ArtifactUpdate(update.into()),
        }
    }
}

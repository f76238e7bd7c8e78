use std::{collections::HashSet, sync::Arc};

use super::{Content, Message, Part, Role};
use crate::{Metadata, Str, Timestamp};

enumeration! {
    /// Where a task stands.
    pub enum TaskState {
        /// Not set.
        Unspecified = "TASK_STATE_UNSPECIFIED",
        /// Accepted, and not yet started.
        Submitted = "TASK_STATE_SUBMITTED",
        /// Being worked on.
        Working = "TASK_STATE_WORKING",
        /// Done. Terminal.
        Completed = "TASK_STATE_COMPLETED",
        /// Ended by an error. Terminal.
        Failed = "TASK_STATE_FAILED",
        /// Ended on request. Terminal.
        Canceled = "TASK_STATE_CANCELED",
        /// Waiting for a message. Interrupted.
        InputRequired = "TASK_STATE_INPUT_REQUIRED",
        /// Declined by the agent. Terminal.
        Rejected = "TASK_STATE_REJECTED",
        /// Waiting for authorization. Interrupted.
        AuthRequired = "TASK_STATE_AUTH_REQUIRED",
    }
}

impl TaskState {
    /// Whether the task has ended for good.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    /// Whether the task has ended without completing: failed, canceled or rejected.
    pub fn is_unsuccessful(self) -> bool {
        self.is_terminal() && self != Self::Completed
    }

    /// Whether the task waits for the client.
    pub fn is_interrupted(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// Whether the task is terminal or interrupted, which is when a blocking send returns.
    pub fn is_settled(self) -> bool {
        self.is_terminal() || self.is_interrupted()
    }
}

/// The name for people, such as `input-required`.
impl std::fmt::Display for TaskState {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(crate::v0_3::TaskState::from(*self).as_str())
    }
}

object! {
    /// A unit of work.
    pub struct Task {
        /// Chosen by the server.
        id: Str,
        /// Where it stands.
        status: TaskStatus,
    } optional {
        /// The conversation that it belongs to.
        context_id: Str,
        /// Its output.
        artifacts: Vec<Artifact>,
        /// Its messages, oldest first.
        history: Vec<Arc<Message>>,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// A task's state, and what the agent says of it.
    pub struct TaskStatus {
        /// The state.
        state: TaskState,
    } optional {
        /// A question, a reason or a note of progress.
        message: Option<Arc<Message>>,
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
    /// The result of a send.
    pub enum SendMessageResponse {
        /// The task that the message started or continued.
        Task(Arc<Task>),
        /// An answer with no task.
        Message(Arc<Message>),
    }

    /// An event of a stream, or the body of a push notification.
    pub enum StreamResponse {
        /// The whole task.
        Task(Arc<Task>),
        /// An answer with no task.
        Message(Arc<Message>),
        /// A new status.
        StatusUpdate(TaskStatusUpdateEvent),
        /// New output.
        ArtifactUpdate(TaskArtifactUpdateEvent),
    }
}

impl From<SendMessageResponse> for StreamResponse {
    fn from(response: SendMessageResponse) -> Self {
        match response {
            SendMessageResponse::Task(task) => Self::Task(task),
            SendMessageResponse::Message(message) => Self::Message(message),
        }
    }
}

impl TryFrom<StreamResponse> for SendMessageResponse {
    type Error = &'static str;

    fn try_from(event: StreamResponse) -> Result<Self, Self::Error> {
        match event {
            StreamResponse::Task(task) => Ok(Self::Task(task)),
            StreamResponse::Message(message) => Ok(Self::Message(message)),
            _ => Err("the result of a send must be a task or a message"),
        }
    }
}

impl StreamResponse {
    /// The state that the event reports, if it reports one.
    pub fn state(&self) -> Option<TaskState> {
        match self {
            Self::Task(task) => Some(task.status.state),
            Self::StatusUpdate(update) => Some(update.status.state),
            Self::Message(_) | Self::ArtifactUpdate(_) => None,
        }
    }
}

impl Task {
    /// The artifacts, and of those with one name only the latest, since each turn adds its own.
    pub fn latest_artifacts(&self) -> Vec<&Artifact> {
        let mut names = HashSet::new();
        let mut latest: Vec<_> =
            self.artifacts.iter().rev().filter(|it| it.name.is_empty() || names.insert(&it.name)).collect();
        latest.reverse();
        latest
    }

    /// The status's message, or else the history's last if that is the agent's.
    pub fn said(&self) -> Option<&Arc<Message>> {
        self.status.message.as_ref().or_else(|| self.history.last().filter(|message| message.role == Role::Agent))
    }

    /// What the task has for its client, as text and as all its parts. That is its question or its reason for failing,
    /// if it has one; else its [latest artifacts](Self::latest_artifacts), their texts joined with line breaks; else
    /// what it [said](Self::said).
    pub fn answer(&self) -> (String, Vec<Part>) {
        let explains = self.status.state != TaskState::Completed && self.status.message.is_some();
        if explains || self.artifacts.is_empty() {
            return self.said().map(|said| (said.text(), said.parts.clone())).unwrap_or_default();
        }
        let latest = self.latest_artifacts();
        let texts: Vec<_> = latest.iter().map(|artifact| artifact.text()).filter(|text| !text.is_empty()).collect();
        (texts.join("\n"), latest.iter().flat_map(|artifact| artifact.parts.clone()).collect())
    }

    /// Folds an event into the task, as a reader of its stream would.
    pub fn apply(&mut self, event: &StreamResponse) {
        match event {
            StreamResponse::Task(task) => self.clone_from(task),
            StreamResponse::Message(message) => self.history.push(message.clone()),
            StreamResponse::StatusUpdate(update) => self.status = update.status.clone(),
            StreamResponse::ArtifactUpdate(update) => self.put_artifact(&update.artifact, update.append),
        }
    }

    /// Adds `chunk` to the artifact with its id if `append`, and otherwise replaces that artifact.
    pub fn put_artifact(&mut self, chunk: &Artifact, append: bool) {
        match self.artifacts.iter_mut().rfind(|artifact| artifact.artifact_id == chunk.artifact_id) {
            Some(artifact) if append => artifact.extend(&chunk.parts),
            Some(artifact) => artifact.clone_from(chunk),
            None => {
                // Most tasks have one artifact, and a first `push` would make room for four.
                self.artifacts.reserve_exact(usize::from(self.artifacts.is_empty()));
                self.artifacts.push(chunk.clone());
            }
        }
    }
}

impl Artifact {
    /// An artifact with one part, whose id is its name.
    pub fn new(name: impl Into<Str>, part: impl Into<Part>) -> Self {
        let name = name.into();
        Self { artifact_id: name.clone(), name, parts: vec![part.into()], ..Self::default() }
    }

    /// The text parts, joined with nothing between.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }

    /// Appends parts. Plain text joins the plain text before it, at a cost that does not grow with the artifact.
    pub fn extend(&mut self, parts: &[Part]) {
        let plain = |part: &Part| part.metadata.is_none() && part.filename.is_empty();
        for part in parts {
            let text = part.as_text().filter(|_| plain(part));
            if text == Some("") {
                continue;
            }
            if let (Some(more), Some(last)) = (text, self.parts.last_mut())
                && plain(last)
                && last.media_type == part.media_type
                && let Content::Text(text) = &mut last.content
            {
                text.push_str(more);
            } else {
                self.parts.push(part.clone());
            }
        }
    }
}

//! The state machine. [`Record::step`] is the only way a task changes; it reads no clock and does no I/O.

use std::sync::Arc;

use a2a_host_types::{
    Error, ErrorKind, Metadata, Str, Timestamp,
    v1::{
        Artifact, Content, Message, Part, Role, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
        TaskStatusUpdateEvent,
    },
};

use crate::push::Outbox;

/// A task as it is stored. A store may keep its JSON whole, or keep the history and the artifacts apart.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Record {
    /// The task as clients see it.
    pub task: Arc<Task>,
    /// Grows with every change, from 1. Writes are conditional on it, and events are numbered by it.
    pub seq: u64,
    /// When the state last changed. It is finer than the status's timestamp, and orders lists.
    pub changed: Timestamp,
    /// Whether a turn is alive, be it queued, working or waiting on a question.
    pub running: bool,
    /// Whether the agent answered with a message and no task. The record is then kept only to recognise a retry.
    pub direct: bool,
    /// Roughly the bytes that the task takes in memory.
    pub size: usize,
    /// The replica that runs it, watches it and tells its webhooks. Empty for a lone host.
    pub home: Str,
    /// Its webhooks and what they have yet to be told, if it has any.
    pub outbox: Option<Arc<Outbox>>,
}

/// New output: an artifact, or parts to add to one.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Chunk {
    /// The artifact, or the parts to add.
    pub artifact: Artifact,
    /// Whether the parts add to the artifact with this id, rather than replace it.
    pub append: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    /// A task's first turn starts, or a question is withdrawn.
    Work(Option<Metadata>),
    /// A client's message: the answer to a question, or the start of another turn.
    Receive(Message),
    /// A question in mid-turn.
    Ask(Message),
    Output {
        chunk: Chunk,
        last: bool,
    },
    Progress {
        message: Option<Message>,
        metadata: Option<Metadata>,
    },
    /// The turn ends in a terminal or interrupted state.
    End {
        state: TaskState,
        message: Option<Message>,
        metadata: Option<Metadata>,
    },
    /// The turn ends with a message and no task.
    Answer(Message),
    Cancel {
        message: Option<Message>,
        metadata: Option<Metadata>,
    },
}

impl Command {
    pub(crate) fn cancel(wording: &Option<(Message, Metadata)>) -> Self {
        let (message, metadata) = wording.clone().unzip();
        Self::Cancel { message, metadata }
    }

    pub(crate) fn fail(reason: impl Into<Message>) -> Self {
        Self::End { state: TaskState::Failed, message: Some(reason.into()), metadata: None }
    }
}

impl Record {
    /// A submitted task, with the message that asks for it.
    pub fn new(id: Str, context_id: Str, message: Message, now: Timestamp) -> Self {
        let status = TaskStatus { state: TaskState::Submitted, message: None, timestamp: Some(to_millis(now)) };
        let task = Arc::new(Task { id, context_id, status, history: Vec::with_capacity(1), ..Task::default() });
        let mut record = Self {
            task,
            seq: 1,
            changed: now,
            running: true,
            direct: false,
            size: BARE_TASK,
            home: Str::default(),
            outbox: None,
        };
        record.remember(record.address(message, Role::User));
        record
    }

    /// A task from another server, with whatever it lacks filled in. One that was caught running fails.
    pub fn imported(mut task: Task, fallback_time: Timestamp) -> Self {
        let changed = task.status.timestamp.unwrap_or(fallback_time);
        let (history, artifacts) = (std::mem::take(&mut task.history), std::mem::take(&mut task.artifacts));
        let (state, said) = (task.status.state, task.status.message.take());
        if task.context_id.is_empty() {
            task.context_id = task.id.clone();
        }
        task.status.timestamp = Some(to_millis(changed));
        let size = BARE_TASK + weigh_metadata(&task.metadata);
        let mut record = Self { task: Arc::new(task), seq: 1, changed, size, ..Self::default() };
        for message in history {
            record.remember(record.address((*message).clone(), message.role));
            record.seq += 1;
        }
        artifacts.into_iter().for_each(|artifact| record.put(&Chunk { artifact, append: false }));
        let said = said.map(|message| record.address((*message).clone(), Role::Agent));
        // The next turn replaces the status, which may hold the only copy of the answer.
        if let Some(said) = said.clone().filter(|_| state.is_settled() && is_said(state))
            && record.task.history.iter().all(|known| known.message_id != said.message_id)
        {
            record.remember(said);
        }
        Arc::make_mut(&mut record.task).status.message = said;
        if !state.is_settled() {
            record.running = true;
            let failure = Command::fail("This task was still running when it was imported from another server.");
            record.step(failure, changed).expect("a running task can fail");
        }
        record
    }

    /// The state under which a store lists the task. Unspecified means that it is in no list.
    pub fn listed_state(&self) -> TaskState {
        if self.direct { TaskState::Unspecified } else { self.task.status.state }
    }

    /// Whether the server still has work to do for the task. A store never drops such a task.
    pub fn is_busy(&self) -> bool {
        self.running || self.outbox.as_ref().is_some_and(|outbox| outbox.has_pending())
    }

    /// Adds output to the task.
    pub fn put(&mut self, Chunk { artifact, append }: &Chunk) {
        if let Some(outbox) = &mut self.outbox {
            Arc::make_mut(outbox).touch(&artifact.artifact_id);
        }
        let task = Arc::make_mut(&mut self.task);
        let before = task.artifacts.iter().rfind(|known| known.artifact_id == artifact.artifact_id);
        let (kept, freed) = match before {
            Some(before) if *append => (before.parts.len(), 0),
            before => (0, before.map_or(0, |before| weigh(&before.parts) + before.parts.len() * PART)),
        };
        task.put_artifact(artifact, *append);
        let after = task.artifacts.iter().rfind(|known| known.artifact_id == artifact.artifact_id);
        let added = after.map_or(0, |after| after.parts.len() - kept);
        self.size = (self.size + weigh(&artifact.parts) + added * PART).saturating_sub(freed);
    }

    /// Carries out a command and returns its event, or refuses it and changes nothing.
    pub(crate) fn step(&mut self, command: Command, now: Timestamp) -> Result<StreamResponse, Error> {
        self.permits(&command)?;
        self.seq += 1;
        let (state, message, metadata) = match command {
            Command::Output { chunk, last } => return Ok(self.output(chunk, last)),
            Command::Progress { message, metadata } => return Ok(self.progress(message, metadata, now)),
            Command::Work(metadata) => (TaskState::Working, None, metadata),
            Command::Receive(message) => {
                self.remember(self.address(message, Role::User));
                self.running = true;
                (TaskState::Working, None, None)
            }
            Command::Ask(question) => (TaskState::InputRequired, Some(question), None),
            Command::End { state, message, metadata } => {
                self.running = false;
                (state, message, metadata)
            }
            Command::Answer(message) => {
                (self.running, self.direct) = (false, true);
                (TaskState::Completed, Some(message), None)
            }
            Command::Cancel { message, metadata } => {
                self.running = false;
                (TaskState::Canceled, message, metadata)
            }
        };
        let message = message.map(|message| self.address(message, Role::Agent));
        // Why a task failed or was canceled is news about the conversation, not part of it.
        if let Some(message) = message.as_ref().filter(|_| is_said(state)) {
            self.remember(message.clone());
        }
        self.changed = now.max(self.changed);
        let task = Arc::make_mut(&mut self.task);
        task.status = TaskStatus { state, message, timestamp: Some(to_millis(self.changed)) };
        if let Some(new) = &metadata {
            task.metadata = Some(task.metadata.as_ref().map_or_else(|| new.clone(), |old| old.merged(new)));
        }
        if let Some(outbox) = &mut self.outbox {
            Arc::make_mut(outbox).post(self.seq, &task.status, &metadata, self.direct);
        }
        Ok(self.status_update(self.task.status.clone(), metadata))
    }

    pub(crate) fn permits(&self, command: &Command) -> Result<(), Error> {
        let (id, state) = (&self.task.id, self.task.status.state);
        let refuse = |why: String| Err(Error::new(ErrorKind::UnsupportedOperation, why));
        match command {
            _ if self.direct => Err(Error::task_not_found(id)),
            Command::Cancel { .. } if state.is_terminal() => {
                Err(Error::new(ErrorKind::TaskNotCancelable, format!("Task {id} is already {state}")))
            }
            _ if state.is_terminal() => refuse(format!("Task {id} is {state}, which is final; start a new task")),
            Command::Receive(_) if !state.is_interrupted() => {
                refuse(format!("Task {id} is running a turn; wait until it ends or asks for input, or cancel it"))
            }
            Command::Receive(_) | Command::Cancel { .. } => Ok(()),
            _ if !self.running => refuse(format!("Task {id} has no running turn")),
            Command::Work(_) if state == TaskState::Working => refuse(format!("Task {id} is already working")),
            _ => Ok(()),
        }
    }

    fn output(&mut self, chunk: Chunk, last_chunk: bool) -> StreamResponse {
        self.put(&chunk);
        StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id: self.task.id.clone(),
            context_id: self.task.context_id.clone(),
            artifact: chunk.artifact,
            append: chunk.append,
            last_chunk,
            metadata: None,
        })
    }

    /// Progress shows in the status, but leaves its time alone, so that it does not reorder lists.
    fn progress(&mut self, message: Option<Message>, metadata: Option<Metadata>, now: Timestamp) -> StreamResponse {
        let message = message.map(|message| self.address(message, Role::Agent));
        Arc::make_mut(&mut self.task).status.message.clone_from(&message);
        let status = TaskStatus { state: self.task.status.state, message, timestamp: Some(to_millis(now)) };
        self.status_update(status, metadata)
    }

    pub(crate) fn status_update(&self, status: TaskStatus, metadata: Option<Metadata>) -> StreamResponse {
        let (task_id, context_id) = (self.task.id.clone(), self.task.context_id.clone());
        StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata })
    }

    /// Fills in what the runtime owns, so that an agent cannot make a message invalid.
    fn address(&self, mut message: Message, role: Role) -> Arc<Message> {
        message.role = role;
        message.context_id = self.task.context_id.clone();
        message.task_id = if self.direct { Str::default() } else { self.task.id.clone() };
        if message.message_id.is_empty() {
            message.message_id = format!("{}-{}", self.task.id, self.seq).into();
        }
        if message.parts.is_empty() {
            message.parts.push(Part::text(""));
        }
        Arc::new(message)
    }

    fn remember(&mut self, message: Arc<Message>) {
        self.size += weigh_message(&message);
        Arc::make_mut(&mut self.task).history.push(message);
    }
}

fn to_millis(time: Timestamp) -> Timestamp {
    Timestamp::from_micros(time.as_micros() / 1000 * 1000)
}

fn is_said(state: TaskState) -> bool {
    !matches!(state, TaskState::Failed | TaskState::Canceled)
}

const BARE_TASK: usize = 512;
/// What a part takes in memory beside its content.
const PART: usize = 96;

pub(crate) fn weigh(parts: &[Part]) -> usize {
    let weigh = |part: &Part| {
        let content = match &part.content {
            Content::Text(text) => text.len(),
            Content::Raw(raw) => raw.0.len(),
            Content::Url(url) => url.len(),
            Content::Data(data) => data.as_str().len(),
        };
        content + weigh_metadata(&part.metadata) + part.filename.len() + part.media_type.len()
    };
    parts.iter().map(weigh).sum()
}

pub(crate) fn weigh_message(message: &Message) -> usize {
    let names = message.extensions.iter().chain(&message.reference_task_ids).map(|name| name.len() + 32);
    weigh(&message.parts) + (message.parts.len() + 2) * PART + weigh_metadata(&message.metadata) + names.sum::<usize>()
}

pub(crate) fn weigh_metadata(metadata: &Option<Metadata>) -> usize {
    metadata.as_ref().map_or(0, |metadata| metadata.as_str().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands() -> Vec<Command> {
        let end = |state| Command::End { state, message: Some("end".into()), metadata: None };
        vec![
            Command::Work(None),
            Command::Receive(Message::user("more")),
            Command::Ask("may I?".into()),
            Command::Output { chunk: Chunk { artifact: Artifact::new("out", "x"), append: true }, last: false },
            Command::Progress { message: Some("progress".into()), metadata: None },
            end(TaskState::Completed),
            end(TaskState::AuthRequired),
            Command::fail("no"),
            Command::Answer("hi".into()),
            Command::cancel(&None),
        ]
    }

    /// Walks every sequence of `depth` commands.
    fn explore(before: &Record, commands: &[Command], depth: u8) {
        for command in commands {
            let mut after = before.clone();
            let Ok(event) = after.step(command.clone(), Timestamp::from_micros(depth.into())) else {
                assert_eq!(&after, before, "a refusal changes nothing");
                continue;
            };
            let state = after.task.status.state;
            assert!(!before.task.status.state.is_terminal(), "{command:?} changed an ended task");
            assert_eq!(after.seq, before.seq + 1);
            assert!(after.changed >= before.changed, "a clock that steps back must not reorder lists");
            assert!(after.running || state.is_settled());
            assert!(!(after.running && state.is_terminal()));
            assert!(after.task.history.starts_with(&before.task.history));
            assert!(after.task.history.iter().all(|message| message.text() != "progress"));

            let mut folded = (*before.task).clone();
            folded.apply(&event);
            assert_eq!((folded.status.state, &folded.artifacts), (state, &after.task.artifacts));
            assert!(after.task.artifacts.iter().all(|artifact| artifact.parts.len() == 1));
            if depth > 0 {
                explore(&after, commands, depth - 1);
            }
        }
    }

    #[test]
    fn every_short_history_keeps_the_invariants() {
        explore(&Record::new("t".into(), "c".into(), Message::user("hi"), Timestamp::default()), &commands(), 4);
    }
}

//! Shows a task's events: the answer on stdout and the rest on stderr, or all as JSON lines.

use std::{io, path::PathBuf};

use a2a_host::types::{
    Metadata,
    v1::{Content, Message, StreamResponse, Task, TaskState, TaskStatus},
};
use clap::Args;

use super::{
    activity::{self, Approval},
    answer::Answer,
    screen::{self, DIM, Screen},
};

#[derive(Args, Clone, Default)]
pub struct Output {
    /// Print JSON lines, in the form of A2A 1.0
    #[arg(long)]
    pub json: bool,
    /// Save the answer's files here. Nothing is overwritten
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,
}

pub struct Show {
    pub screen: Screen,
    json: bool,
    answer: Answer,
    /// Whether the first snapshot is from before the turn, so that nothing in it is news.
    pub continues: bool,
    /// The task as far as is known, without its output. A direct message counts as a completed task with no id.
    pub task: Task,
}

impl Show {
    pub fn new(output: &Output) -> Self {
        let mut answer = Answer::default();
        answer.folder.clone_from(&output.save);
        Self { screen: Screen::new(), json: output.json, answer, continues: false, task: Task::default() }
    }

    pub fn event(&mut self, event: &StreamResponse) -> io::Result<()> {
        let before = std::mem::take(&mut self.continues);
        self.note(event);
        if self.json {
            return self.screen.json(event);
        }
        match event {
            StreamResponse::Task(task) if before && !task.status.state.is_terminal() => {
                self.skip(task);
                Ok(())
            }
            StreamResponse::Task(task) => {
                for artifact in task.latest_artifacts() {
                    self.answer.set(&mut self.screen, &artifact.artifact_id, &artifact.parts)?;
                }
                let said = task.said().cloned().filter(|_| task.status.state.is_settled());
                self.status(task.status.state, said.as_deref(), None)
            }
            StreamResponse::Message(message) if self.task.id.is_empty() => self.whole(message),
            StreamResponse::Message(message) => activity::show(&mut self.screen, "", message),
            StreamResponse::StatusUpdate(update) => {
                self.status(update.status.state, update.status.message.as_deref(), update.metadata.as_ref())
            }
            StreamResponse::ArtifactUpdate(update) => {
                let write = if update.append { Answer::add } else { Answer::set };
                write(&mut self.answer, &mut self.screen, &update.artifact.artifact_id, &update.artifact.parts)
            }
        }
    }

    /// Notes the output of a task's earlier turns, so that it is not shown again.
    pub fn skip(&mut self, task: &Task) {
        task.artifacts.iter().for_each(|artifact| self.answer.skip(&artifact.artifact_id, &artifact.parts));
    }

    /// Whether a task has completed with nothing to show, so that its answer can only be in its history.
    pub fn lacks_answer(&self) -> bool {
        self.task.status.state == TaskState::Completed
            && !self.task.id.is_empty()
            && !self.json
            && !self.answer.has_begun()
    }

    fn note(&mut self, event: &StreamResponse) {
        let (id, context_id, status, metadata) = match event {
            StreamResponse::Task(task) => (&task.id, &task.context_id, task.status.clone(), &task.metadata),
            StreamResponse::StatusUpdate(it) => (&it.task_id, &it.context_id, it.status.clone(), &it.metadata),
            StreamResponse::Message(message) if self.task.id.is_empty() => {
                let status = TaskStatus { state: TaskState::Completed, ..TaskStatus::default() };
                (&self.task.id, &message.context_id, status, &None)
            }
            _ => return,
        };
        let (id, context_id, metadata) = (id.clone(), context_id.clone(), metadata.clone());
        self.task = Task { id, context_id, status, metadata, ..Task::default() };
    }

    fn whole(&mut self, message: &Message) -> io::Result<()> {
        self.answer.set(&mut self.screen, &message.message_id, &message.parts)
    }

    fn status(&mut self, state: TaskState, message: Option<&Message>, metadata: Option<&Metadata>) -> io::Result<()> {
        let Some(message) = message else { return Ok(()) };
        if !state.is_settled() {
            return match &*activity::kind(metadata) {
                // In the conversation style, these are the answer.
                "text-content" => self.answer.add(&mut self.screen, &message.message_id, &message.parts),
                kind => activity::show(&mut self.screen, kind, message),
            };
        }
        let answers = state == TaskState::Completed || state.is_interrupted();
        let is_approval = Approval::asked_in(message).is_some();
        let is_all = !self.answer.has_begun() && !is_approval;
        if answers && (is_all || self.answer.has(&message.message_id)) {
            return self.whole(message);
        }
        let others = message.parts.iter().filter(|_| !is_approval).filter_map(|part| match &part.content {
            Content::Text(_) => None,
            Content::Data(data) => Some(data.as_str().to_owned()),
            Content::Url(url) => Some(url.to_string()),
            Content::Raw(raw) => Some(format!("{}: {} bytes; --json prints it", part.filename, raw.0.len())),
        });
        [message.text()].into_iter().chain(others).try_for_each(|line| self.screen.note(screen::style_of(state), &line))
    }

    /// Says how the task stands. With `ids`, it says how to go on from there too.
    pub fn finish(&mut self, ids: bool) -> io::Result<()> {
        self.screen.finish()?;
        let (task, state) = (&self.task, self.task.status.state);
        let mut facts = Vec::from_iter(
            (ids || !matches!(state, TaskState::Completed | TaskState::InputRequired)).then(|| state.to_string()),
        );
        facts.extend(activity::usage(task.metadata.as_ref()));
        let (flag, id) = if state.is_terminal() { ("--context", &task.context_id) } else { ("--task", &task.id) };
        if ids && state.is_settled() && !id.is_empty() {
            facts.push(format!("go on with {flag} {}", shlex::try_quote(id).unwrap_or_default()));
        } else if ids && !id.is_empty() {
            facts.push(format!("task {id}"));
        }
        if self.json { Ok(()) } else { self.screen.note(DIM, &facts.join("; ")) }
    }
}

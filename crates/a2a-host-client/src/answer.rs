use std::{collections::HashSet, sync::Arc};

use a2a_host_types::v1::{Message, Part, Role, SendMessageResponse, Task, TaskState};

use crate::Error;

/// What an agent answered, wherever its server put it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The text. That of several artifacts is joined with line breaks.
    pub text: String,
    /// All the parts, files and data too.
    pub parts: Vec<Part>,
    /// The task or the direct message that it came in.
    pub response: SendMessageResponse,
}

impl Answer {
    /// Whether the task waits for more, so that the text may be a question.
    pub fn waits(&self) -> bool {
        matches!(&self.response, SendMessageResponse::Task(task) if task.status.state.is_interrupted())
    }

    /// A message that goes on from here: in the task if it waits, and otherwise in its context.
    pub fn follow_up(&self, part: impl Into<Part>) -> Message {
        match &self.response {
            SendMessageResponse::Task(task) if self.waits() => {
                Message::user(part).in_context(task.context_id.clone()).in_task(task.id.clone())
            }
            SendMessageResponse::Task(task) => Message::user(part).in_context(task.context_id.clone()),
            SendMessageResponse::Message(message) => Message::user(part).in_context(message.context_id.clone()),
        }
    }
}

/// The answer is a direct message; else the status message of a task that waits; else the artifacts, and of those with
/// one name the latest; else the status message; else the agent's last message in the history.
impl TryFrom<SendMessageResponse> for Answer {
    type Error = Error;

    fn try_from(response: SendMessageResponse) -> Result<Self, Error> {
        let groups = match &response {
            SendMessageResponse::Message(message) => vec![&message.parts[..]],
            SendMessageResponse::Task(task) => of_task(task)?,
        };
        let texts = groups.iter().map(|parts| parts.iter().filter_map(Part::as_text).collect::<String>());
        let text = texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
        Ok(Self { text, parts: groups.concat(), response })
    }
}

fn of_task(task: &Arc<Task>) -> Result<Vec<&[Part]>, Error> {
    let (state, status) = (task.status.state, task.status.message.as_ref());
    if state != TaskState::Completed && !state.is_interrupted() {
        return Err(Error::NoAnswer(task.clone()));
    }
    if task.artifacts.is_empty() || (state.is_interrupted() && status.is_some()) {
        let said = status.or_else(|| task.history.last().filter(|message| message.role == Role::Agent));
        return Ok(said.map(|message| &message.parts[..]).into_iter().collect());
    }
    let mut names = HashSet::new();
    let latest =
        task.artifacts.iter().rev().filter(|artifact| artifact.name.is_empty() || names.insert(&artifact.name));
    let mut groups: Vec<_> = latest.map(|artifact| &artifact.parts[..]).collect();
    groups.reverse();
    Ok(groups)
}

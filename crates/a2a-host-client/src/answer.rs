use a2a_host_types::v1::{Message, Part, SendMessageResponse, TaskState};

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

/// The answer is a direct message, or [the task's](a2a_host_types::v1::Task::answer) if it has completed or waits.
impl TryFrom<SendMessageResponse> for Answer {
    type Error = Error;

    fn try_from(response: SendMessageResponse) -> Result<Self, Error> {
        let (text, parts) = match &response {
            SendMessageResponse::Message(message) => (message.text(), message.parts.clone()),
            SendMessageResponse::Task(task) => match task.status.state {
                state if state == TaskState::Completed || state.is_interrupted() => task.answer(),
                _ => return Err(Error::NoAnswer(task.clone())),
            },
        };
        Ok(Self { text, parts, response })
    }
}

//! The two ways to show a turn. They share the translation, and differ in their tags and their endings.

use std::str::FromStr;

use a2a_host_core::{BoxError, Outcome, Turn, Wording};
use a2a_host_types::{
    Metadata, Str, new_id,
    v1::{Content, Message, Part},
};
use serde_json::json;

/// How a turn looks to clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A finished turn completes its task, and the answer is an artifact.
    Task,
    /// As dsh-a2a has it: a finished turn waits for input, and the answer is in status messages.
    Conversation,
}

impl FromStr for Style {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "task" => Ok(Self::Task),
            "conversation" => Ok(Self::Conversation),
            _ => Err("expected task or conversation"),
        }
    }
}

/// A style, with the model that its events name.
pub(super) struct Look {
    pub style: Style,
    pub model: Option<String>,
}

/// How the agent ended a prompt.
pub(super) struct Ending {
    pub stop_reason: Str,
    /// The whole answer, if the style has not put it in an artifact.
    pub answer: Option<Message>,
}

fn state_change(reason: &str) -> Metadata {
    Metadata::default().with("dshAgent", json!({"kind": "state-change", "reason": reason}))
}

impl Look {
    pub(super) fn tag(&self, kind: &str) -> Metadata {
        match self.style {
            Style::Task => Metadata::default().with("activity", json!({"kind": kind})),
            Style::Conversation => self.with_model(Metadata::default().with("dshAgent", json!({"kind": kind}))),
        }
    }

    fn with_model(&self, metadata: Metadata) -> Metadata {
        self.model.iter().fold(metadata, |metadata, model| metadata.with("model", &**model))
    }

    pub(super) fn message(&self, message_id: Str, part: impl Into<Part>) -> Message {
        let part = part.into();
        let part = match (self.style, &part.content) {
            (Style::Conversation, Content::Text(_)) => part.typed("text/plain"),
            (Style::Conversation, Content::Data(_)) => part.typed("application/json"),
            _ => part,
        };
        Message { message_id, parts: vec![part], ..Message::default() }
    }

    pub(super) fn wording(&self) -> Wording {
        let canceled = |text| Some((self.message(Str::default(), text), state_change("canceled")));
        match self.style {
            Style::Task => Wording::default(),
            Style::Conversation => Wording {
                started: Some(self.tag("state-change")),
                canceled: canceled("Task canceled by request."),
                stopped: canceled("Plugin unloaded."),
            },
        }
    }

    /// Comes before the agent is asked for anything.
    pub(super) async fn begin(&self, turn: &Turn) -> Result<(), BoxError> {
        if self.style == Style::Task {
            return Ok(());
        }
        // It stands unless the turn gets further, so a deadline is tagged too.
        turn.annotate(state_change("failed"));
        // Only a task's first turn is announced by the host.
        if !turn.history().is_empty() {
            turn.report(None, Some(self.tag("state-change"))).await?;
        }
        if turn.message().parts.iter().all(|part| part.as_text().is_some_and(|text| text.trim().is_empty())) {
            return Err("dsh-a2a: message must contain at least one text part".into());
        }
        Ok(())
    }

    /// The outcome of a turn that did not get as far as a prompt.
    pub(super) fn refuse(&self, error: BoxError) -> Outcome {
        Outcome::Failed(Some(self.message(new_id(), error.to_string())))
    }

    pub(super) fn end(&self, turn: &Turn, ending: Result<Ending, BoxError>) -> Result<Outcome, BoxError> {
        if self.style == Style::Task {
            let stop_reason = ending?.stop_reason;
            if stop_reason != "end_turn" {
                turn.annotate(Metadata::default().with("stopReason", &*stop_reason));
            }
            return match &*stop_reason {
                "refusal" => Ok(Outcome::Rejected("The agent refused to go on.".into())),
                "cancelled" => Err("The agent cancelled the turn.".into()),
                _ => Ok(Outcome::DONE),
            };
        }
        let (reason, outcome) = match ending {
            Ok(Ending { stop_reason, answer }) => match &*stop_reason {
                "refusal" => ("blocked", Outcome::Failed(None)),
                "cancelled" => ("aborted", Outcome::Canceled),
                "max_tokens" => ("max-tokens", Outcome::InputRequired(answer)),
                _ => ("completed", Outcome::InputRequired(answer)),
            },
            Err(error) => {
                turn.annotate(Metadata::default().with("error", error.to_string()));
                ("error", self.refuse(error))
            }
        };
        turn.annotate(self.with_model(state_change(reason)));
        Ok(outcome)
    }
}

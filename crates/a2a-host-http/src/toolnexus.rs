//! The dialect of toolnexus's clients: the method names of 1.0 with the objects of 0.3, and no version.

use std::sync::Arc;

use a2a_host_types::{
    Error, Method, Request, Response, Str, json, new_id, v0_3,
    v1::{Artifact, Part, Role, SendMessageRequest, TaskState},
};
use serde::{Deserialize, de::IgnoredAny};

/// Just enough of a send to tell its shape.
#[derive(Deserialize)]
struct Shape {
    message: MessageShape,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MessageShape {
    role: Str,
    parts: Vec<PartShape>,
}

#[derive(Deserialize)]
struct PartShape {
    kind: Option<IgnoredAny>,
}

/// Reads a call that names no version, if it is in this dialect.
pub(crate) fn parse(method: &str, params: &str) -> Option<Result<Request, Error>> {
    let is_old = |Shape { message }| message.role == "user" || message.parts.iter().any(|part| part.kind.is_some());
    match method {
        "GetTask" => Some(v0_3::parse_params(Method::GetTask, params)),
        "SendMessage" if serde_json::from_str(params).is_ok_and(is_old) => Some(send(params)),
        _ => None,
    }
}

fn send(params: &str) -> Result<Request, Error> {
    let mut send = SendMessageRequest::from(json::parse::<v0_3::MessageSendParams>(params)?);
    if send.message.message_id.is_empty() {
        send.message.message_id = new_id();
    }
    // Every send is a new task, and is polled.
    (send.message.role, send.message.task_id, send.configuration.return_immediately) =
        (Role::User, Str::default(), true);
    Ok(Request::SendMessage(send))
}

/// Fits a task to clients that join every text part of every artifact with newlines, and poll on past `rejected`.
pub(crate) fn adapt(response: &mut Response) {
    let Response::Task(task) = response else { return };
    let task = Arc::make_mut(task);
    if task.status.state == TaskState::Rejected {
        task.status.state = TaskState::Failed;
    }
    let is_answer = |artifact: &Artifact| artifact.name == "answer";
    if task.artifacts.iter().any(is_answer) {
        task.artifacts.retain(is_answer);
    }
    for artifact in task.artifacts.iter_mut().filter(|artifact| artifact.parts.len() > 1) {
        let text = Some(artifact.text()).filter(|text| !text.is_empty());
        artifact.parts.retain(|part| part.as_text().is_none());
        artifact.parts.splice(..0, text.map(Part::text));
    }
}

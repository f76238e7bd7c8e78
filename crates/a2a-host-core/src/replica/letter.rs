//! What replicas say to each other. An inbox may repeat a letter or, after a failover, lose one, so answers are numbered.

use std::sync::Arc;

use a2a_host_types::{
    Error, ErrorKind, Json, Method, Request, Response, Str, Version, json,
    v1::{SendMessageResponse, StreamResponse, Task, TaskPushNotificationConfig},
};
use serde::{Deserialize, Serialize};

use super::Detour;
use crate::{Call, Caller, host::Shared, store::StoreError};

/// Batches of events that may be unacknowledged.
pub(super) const WINDOW: u64 = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Letter {
    pub from: Str,
    /// The asker's number for the request.
    pub call: u64,
    pub body: Body,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Body {
    Ask(Box<Forwarded>),
    /// The asker has taken this many answers, and still waits.
    Taken(u64),
    HangUp,
    /// An answer, numbered from 0.
    Answer(u64, Answer),
    /// The request is not being worked on.
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Answer {
    Sent(SendMessageResponse),
    Task(Arc<Task>),
    Webhook(TaskPushNotificationConfig),
    Deleted,
    Events(Vec<(u64, StreamResponse)>),
    End,
    Refused { reason: String, message: String, field: Option<String> },
    To(Str),
    Released,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Forwarded {
    caller: Caller,
    version: Version,
    extensions: Vec<Str>,
    last_event: Option<u64>,
    needs_task: bool,
    traceparent: Option<Str>,
    method: String,
    params: Json,
}

impl Forwarded {
    pub(super) fn new(call: &Call, request: &Request) -> Box<Self> {
        let Call { caller, version, extensions, last_event, needs_task, traceparent } = call.clone();
        let (method, params) = (request.method().as_str().into(), Json::new(request).expect("a request is JSON"));
        Box::new(Self { caller, version, extensions, last_event, needs_task, traceparent, method, params })
    }

    pub(super) fn open(self) -> Result<(Call, Request), Error> {
        let Self { caller, version, extensions, last_event, needs_task, traceparent, method, params } = self;
        let unknown = || Error::new(ErrorKind::MethodNotFound, format!("Method not found: {method}"));
        let request = Method::from_json_rpc(&method, Version::V1).ok_or_else(unknown)?.parse(params.as_str())?;
        Ok((Call { caller, version, extensions, last_event, needs_task, traceparent }, request))
    }
}

impl From<Response> for Answer {
    fn from(response: Response) -> Self {
        match response {
            Response::Sent(sent) => Self::Sent(sent),
            Response::Task(task) => Self::Task(task),
            Response::Webhook(config) => Self::Webhook(config),
            Response::Deleted {} => Self::Deleted,
            _ => Detour::from(Error::new(ErrorKind::Internal, "A read was forwarded")).into(),
        }
    }
}

impl From<Detour> for Answer {
    fn from(detour: Detour) -> Self {
        match detour {
            Detour::Refused(error) => {
                let (reason, field) = (error.kind().reason().into(), error.field().map(Into::into));
                Self::Refused { reason, message: error.message().into(), field }
            }
            Detour::To(home) => Self::To(home),
            Detour::Released => Self::Released,
        }
    }
}

impl TryFrom<Answer> for Response {
    type Error = Detour;

    fn try_from(answer: Answer) -> Result<Self, Detour> {
        match answer {
            Answer::Sent(sent) => Ok(Self::Sent(sent)),
            Answer::Task(task) => Ok(Self::Task(task)),
            Answer::Webhook(config) => Ok(Self::Webhook(config)),
            Answer::Deleted => Ok(Self::Deleted {}),
            Answer::To(home) => Err(Detour::To(home)),
            Answer::Released | Answer::Events(_) | Answer::End => Err(Detour::Released),
            Answer::Refused { reason, message, field } => {
                let kind = ErrorKind::find(|kind| kind.reason() == reason).unwrap_or(ErrorKind::Internal);
                Err(field.iter().fold(Error::new(kind, message), |error, field| error.at(field)).into())
            }
        }
    }
}

impl Shared {
    pub(super) fn letter(&self, call: u64, body: Body) -> Vec<u8> {
        json::to_vec(&Letter { from: self.replica(), call, body })
    }

    pub(super) async fn post(&self, to: &str, letter: &[u8]) -> Result<(), StoreError> {
        self.store.replicas().expect("only replicas write letters").post(to, letter).await
    }
}

//! Reading what JSON-RPC and REST servers send.

use std::sync::Arc;

use a2a_host_types::{
    ErrorKind, Method, Response, Version,
    v0_3::{self, proto},
    v1,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::Error;

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub version: Version,
    /// JSON-RPC, as opposed to REST.
    pub enveloped: bool,
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    a2a_host_types::json::parse(text).map_err(Error::invalid)
}

#[derive(Deserialize)]
struct Envelope<T> {
    result: Option<T>,
    error: Option<IgnoredAny>,
}

impl Dialect {
    /// The result in a body or an event.
    fn open(self, text: &str) -> Result<&str, Error> {
        if !self.enveloped {
            return Ok(text);
        }
        match parse::<Envelope<&RawValue>>(text)? {
            Envelope { error: Some(_), .. } => Err(error(text, None)),
            Envelope { result, .. } => Ok(result.map_or("null", RawValue::get)),
        }
    }

    /// Reads that result: in one pass, unless something is wrong with it.
    fn result<'a, T: Deserialize<'a>>(self, text: &'a str) -> Result<T, Error> {
        match self.enveloped.then(|| serde_json::from_str(text)) {
            Some(Ok(Envelope { result: Some(result), error: None })) => Ok(result),
            _ => parse(self.open(text)?),
        }
    }

    /// Reads it as the type that this dialect gives it.
    fn read<'a, New: Deserialize<'a>, Old, Proto>(self, text: &'a str) -> Result<New, Error>
    where
        Old: Deserialize<'a> + Into<New>,
        Proto: Deserialize<'a> + Into<New>,
    {
        match self.version {
            Version::V1 => self.result(text),
            Version::V0_3 if self.enveloped => self.result::<Old>(text).map(Into::into),
            Version::V0_3 => self.result::<Proto>(text).map(Into::into),
        }
    }

    pub(super) fn event(self, text: &str) -> Result<v1::StreamResponse, Error> {
        let read = self.read::<_, v0_3::Event, proto::StreamResponse>(text);
        // REST has no envelope, so an error is known by not being an event.
        read.map_err(|unread| if text.contains(r#""error""#) && !self.enveloped { error(text, None) } else { unread })
    }

    pub(super) fn response(self, method: Method, body: &str) -> Result<Response, Error> {
        Ok(match method {
            Method::SendMessage | Method::SendStreamingMessage | Method::SubscribeToTask => {
                Response::Sent(self.event(body)?.try_into().map_err(Error::invalid)?)
            }
            Method::GetTask | Method::CancelTask => match self.read::<v1::Task, v0_3::Task, proto::Task>(body)? {
                task if task.id.is_empty() => return Err(Error::invalid("the task has no id")),
                task => Response::Task(Arc::new(task)),
            },
            Method::ListTasks => Response::Tasks(self.result(body)?),
            Method::CreateTaskPushNotificationConfig | Method::GetTaskPushNotificationConfig => Response::Webhook(
                self.read::<_, v0_3::TaskPushNotificationConfig, proto::TaskPushNotificationConfig>(body)?,
            ),
            Method::ListTaskPushNotificationConfigs => {
                Response::Webhooks(self.read::<_, Webhooks, proto::ListTaskPushNotificationConfigResponse>(body)?)
            }
            Method::DeleteTaskPushNotificationConfig => self.open(body).map(|_| Response::Deleted {})?,
            Method::GetExtendedAgentCard => Response::Card(Box::new(read_card(self.open(body)?)?)),
        })
    }
}

#[derive(Deserialize)]
struct Webhooks(Vec<v0_3::TaskPushNotificationConfig>);

impl From<Webhooks> for v1::ListTaskPushNotificationConfigsResponse {
    fn from(Webhooks(configs): Webhooks) -> Self {
        Self { configs: configs.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// Reads a card of either version. A 0.3 card has a `url`, and its security schemes in one of two forms.
pub(crate) fn read_card(text: &str) -> Result<v1::AgentCard, Error> {
    if parse::<Value>(text)?["url"].is_null() {
        return parse(text);
    }
    let hybrid = || parse::<v1::AgentCard>(text).ok().filter(|card| !card.supported_interfaces.is_empty());
    let old = parse::<v0_3::AgentCard>(text).map(Into::into).or_else(|unread| hybrid().ok_or(unread));
    old.or_else(|unread| {
        parse::<proto::AgentCard>(text).map(|card| v0_3::AgentCard::from(card).into()).map_err(|_| unread)
    })
}

/// The error in a body of any dialect, or from a proxy. The most exact thing that it says decides its kind.
pub(super) fn error(body: &str, status: Option<u16>) -> Error {
    let whole: Value = serde_json::from_str(body).unwrap_or_default();
    let error = if whole["error"].is_object() { &whole["error"] } else { &whole };
    let details = [&error["data"], &error["details"]].map(|list| list.as_array().into_iter().flatten());
    let details: Vec<_> = details.into_iter().flatten().collect();
    let by_status = |status| ErrorKind::find(|kind| kind.http_status() == status);
    let kind = ErrorKind::find(|kind| details.iter().any(|detail| detail["reason"] == kind.reason()))
        .or_else(|| status.filter(|status| matches!(status, 401 | 403 | 429 | 503)).and_then(by_status))
        .or_else(|| {
            ErrorKind::find(|kind| error["code"] == kind.json_rpc_code() || error["type"] == format!("{kind:?}Error"))
        })
        .or_else(|| status.and_then(by_status));
    let message = error["message"].as_str().or(error["error"].as_str()).map_or_else(
        || format!("{}{:.300}", status.map_or(String::new(), |status| format!("HTTP {status}: ")), body.trim()),
        str::to_owned,
    );
    if kind.is_none() && matches!(status, Some(502 | 504)) {
        // A proxy has lost the server, before or after the request reached it.
        return Error::Interrupted(message.into());
    }
    let field = details.iter().find_map(|detail| detail["fieldViolations"][0]["field"].as_str());
    field
        .into_iter()
        .fold(a2a_host_types::Error::new(kind.unwrap_or(ErrorKind::Internal), message), |error, field| error.at(field))
        .into()
}

//! The operations in 0.3's JSON-RPC.

use serde::{Serialize, Serializer};

use super::{
    AgentCard, Event, MessageSendParams, Task, TaskIdParams, TaskPushNotificationConfig,
    TaskPushNotificationConfigParams, TaskQueryParams, each,
};
use crate::{Error, ErrorKind, Json, Method, Request, Response, json::parse, v1};

/// The error for `ListTasks`, which 0.3 lacks.
pub fn no_list() -> Error {
    Error::new(ErrorKind::UnsupportedOperation, "A2A 0.3 cannot list tasks")
}

/// Reads an operation's `params`.
pub fn parse_params(method: Method, params: &str) -> Result<Request, Error> {
    let webhook = || parse::<TaskPushNotificationConfigParams>(params).map(Into::into);
    Ok(match method {
        Method::SendMessage => Request::SendMessage(parse::<MessageSendParams>(params)?.into()),
        Method::SendStreamingMessage => Request::SendStreamingMessage(parse::<MessageSendParams>(params)?.into()),
        Method::GetTask => Request::GetTask(parse::<TaskQueryParams>(params)?.into()),
        Method::ListTasks => return Err(no_list()),
        Method::CancelTask => Request::CancelTask(parse::<TaskIdParams>(params)?.into()),
        Method::SubscribeToTask => Request::SubscribeToTask(parse::<TaskIdParams>(params)?.into()),
        Method::CreateTaskPushNotificationConfig => {
            Request::CreateTaskPushNotificationConfig(parse::<TaskPushNotificationConfig>(params)?.into())
        }
        Method::GetTaskPushNotificationConfig => Request::GetTaskPushNotificationConfig(webhook()?),
        Method::ListTaskPushNotificationConfigs => {
            Request::ListTaskPushNotificationConfigs(parse::<TaskIdParams>(params)?.into())
        }
        Method::DeleteTaskPushNotificationConfig => Request::DeleteTaskPushNotificationConfig(webhook()?),
        Method::GetExtendedAgentCard => Request::GetExtendedAgentCard(Default::default()),
    })
}

/// Writes an operation's `params`.
pub fn write_params(request: Request) -> Result<Json, Error> {
    let written = match request {
        Request::SendMessage(send) | Request::SendStreamingMessage(send) => Json::new(&MessageSendParams::from(send)),
        Request::GetTask(get) => Json::new(&TaskQueryParams::from(get)),
        Request::ListTasks(_) => return Err(no_list()),
        Request::CancelTask(cancel) => Json::new(&TaskIdParams::from(cancel)),
        Request::SubscribeToTask(subscribe) => Json::new(&TaskIdParams::from(subscribe)),
        Request::CreateTaskPushNotificationConfig(config) => Json::new(&TaskPushNotificationConfig::from(config)),
        Request::GetTaskPushNotificationConfig(which) | Request::DeleteTaskPushNotificationConfig(which) => {
            Json::new(&TaskPushNotificationConfigParams::from(which))
        }
        Request::ListTaskPushNotificationConfigs(list) => Json::new(&TaskIdParams::from(list)),
        Request::GetExtendedAgentCard(_) => Json::new(&v1::GetExtendedAgentCardRequest::default()),
    };
    Ok(written.expect("wire types are JSON"))
}

/// A response that is written as a 0.3 `result`.
#[derive(Debug)]
pub struct RpcResult(pub Response);

impl Serialize for RpcResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.clone() {
            Response::Sent(sent) => Event::from(v1::StreamResponse::from(sent)).serialize(serializer),
            Response::Task(task) => Task::from(task).serialize(serializer),
            Response::Tasks(page) => each::<_, Task>(page.tasks).serialize(serializer),
            Response::Webhook(config) => TaskPushNotificationConfig::from(config).serialize(serializer),
            Response::Webhooks(page) => each::<_, TaskPushNotificationConfig>(page.configs).serialize(serializer),
            Response::Deleted {} => serializer.serialize_unit(),
            Response::Card(card) => AgentCard::from(*card).serialize(serializer),
        }
    }
}

//! The operations in 0.3's JSON-RPC.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{
    AgentCard, Event, MessageSendParams, Task, TaskIdParams, TaskPushNotificationConfig,
    TaskPushNotificationConfigParams, TaskQueryParams, each,
};
use crate::{Error, ErrorKind, Json, Method, Params, Request, Response, Version, json, v1};

/// The error for `ListTasks`, which 0.3 lacks.
pub fn no_list() -> Error {
    Error::new(ErrorKind::UnsupportedOperation, "A2A 0.3 cannot list tasks")
}

/// Reads an operation's `params`.
pub fn parse_params(method: Method, params: &str) -> Result<Request, Error> {
    if method == Method::ListTasks { Err(no_list()) } else { json::parse_with(Params(method, Version::V0_3), params) }
}

pub(crate) fn read_params<'de, D: Deserializer<'de>>(method: Method, params: D) -> Result<Request, D::Error> {
    fn read<'de, Old: Deserialize<'de> + Into<New>, New, D: Deserializer<'de>>(params: D) -> Result<New, D::Error> {
        Old::deserialize(params).map(Into::into)
    }
    let (send, webhook) = (read::<MessageSendParams, _, D>, read::<TaskPushNotificationConfigParams, _, D>);
    match method {
        Method::SendMessage => send(params).map(Request::SendMessage),
        Method::SendStreamingMessage => send(params).map(Request::SendStreamingMessage),
        Method::GetTask => read::<TaskQueryParams, _, D>(params).map(Request::GetTask),
        Method::ListTasks => Err(de::Error::custom(no_list())),
        Method::CancelTask => read::<TaskIdParams, _, D>(params).map(Request::CancelTask),
        Method::SubscribeToTask => read::<TaskIdParams, _, D>(params).map(Request::SubscribeToTask),
        Method::CreateTaskPushNotificationConfig => {
            read::<TaskPushNotificationConfig, _, D>(params).map(Request::CreateTaskPushNotificationConfig)
        }
        Method::GetTaskPushNotificationConfig => webhook(params).map(Request::GetTaskPushNotificationConfig),
        Method::ListTaskPushNotificationConfigs => {
            read::<TaskIdParams, _, D>(params).map(Request::ListTaskPushNotificationConfigs)
        }
        Method::DeleteTaskPushNotificationConfig => webhook(params).map(Request::DeleteTaskPushNotificationConfig),
        Method::GetExtendedAgentCard => {
            de::IgnoredAny::deserialize(params).map(|_| Request::GetExtendedAgentCard(Default::default()))
        }
    }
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

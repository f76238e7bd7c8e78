//! The protocol's operations, apart from any binding or version.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de::DeserializeSeed};

use crate::{Version, v0_3, v1};

macro_rules! operations {
    ($($name:ident($request:ident) = $old:expr,)*) => {
        /// An operation. Its name is that of its 1.0 method.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Method {
            $(#[doc = concat!("`", stringify!($name), "`.")] $name,)*
        }

        /// An operation with its parameters. It is written as the parameters alone.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Request {
            $(#[doc = concat!("`", stringify!($name), "`.")] $name(v1::$request),)*
        }

        impl Method {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// The name in 1.0, in JSON-RPC and gRPC alike.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            /// The name in JSON-RPC, if the version has the operation.
            pub fn json_rpc_name(self, version: Version) -> Option<&'static str> {
                match version {
                    Version::V1 => Some(self.as_str()),
                    Version::V0_3 => match self { $(Self::$name => $old,)* },
                }
            }

            /// Reads the operation's parameters from 1.0 JSON.
            pub fn parse(self, params: &str) -> Result<Request, crate::Error> {
                crate::json::parse_with(Params(self, Version::V1), params)
            }

            fn read<'de, D: Deserializer<'de>>(self, params: D) -> Result<Request, D::Error> {
                match self { $(Self::$name => Deserialize::deserialize(params).map(Request::$name),)* }
            }
        }

        impl Request {
            /// The operation.
            pub fn method(&self) -> Method {
                match self { $(Self::$name(_) => Method::$name,)* }
            }

            /// The tenant that the request names.
            pub fn tenant_mut(&mut self) -> &mut crate::Str {
                match self { $(Self::$name(request) => &mut request.tenant,)* }
            }
        }
    };
}

operations! {
    SendMessage(SendMessageRequest) = Some("message/send"),
    SendStreamingMessage(SendMessageRequest) = Some("message/stream"),
    GetTask(GetTaskRequest) = Some("tasks/get"),
    ListTasks(ListTasksRequest) = None,
    CancelTask(CancelTaskRequest) = Some("tasks/cancel"),
    SubscribeToTask(SubscribeToTaskRequest) = Some("tasks/resubscribe"),
    CreateTaskPushNotificationConfig(TaskPushNotificationConfig) = Some("tasks/pushNotificationConfig/set"),
    GetTaskPushNotificationConfig(GetTaskPushNotificationConfigRequest) = Some("tasks/pushNotificationConfig/get"),
    ListTaskPushNotificationConfigs(ListTaskPushNotificationConfigsRequest) = Some("tasks/pushNotificationConfig/list"),
    DeleteTaskPushNotificationConfig(DeleteTaskPushNotificationConfigRequest) = Some("tasks/pushNotificationConfig/delete"),
    GetExtendedAgentCard(GetExtendedAgentCardRequest) = Some("agent/getAuthenticatedExtendedCard"),
}

impl Method {
    /// The operation with this JSON-RPC name in `version`.
    pub fn from_json_rpc(name: &str, version: Version) -> Option<Self> {
        Self::ALL.iter().copied().find(|method| method.json_rpc_name(version) == Some(name))
    }

    /// Whether the result is a stream.
    pub fn is_streaming(self) -> bool {
        matches!(self, Self::SendStreamingMessage | Self::SubscribeToTask)
    }
}

/// Reads the JSON-RPC `params` of an operation in a version, from within a larger document.
#[derive(Clone, Copy, Debug)]
pub struct Params(pub Method, pub Version);

impl<'de> DeserializeSeed<'de> for Params {
    type Value = Request;

    fn deserialize<D: Deserializer<'de>>(self, params: D) -> Result<Request, D::Error> {
        match self.1 {
            Version::V1 => self.0.read(params),
            Version::V0_3 => v0_3::read_params(self.0, params),
        }
    }
}

/// The result of an operation that does not stream. It is written as its 1.0 JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Response {
    /// Of a send.
    Sent(v1::SendMessageResponse),
    /// Of a get or a cancel.
    Task(Arc<v1::Task>),
    /// Of a list of tasks.
    Tasks(v1::ListTasksResponse),
    /// Of creating or getting a webhook.
    Webhook(v1::TaskPushNotificationConfig),
    /// Of a list of webhooks.
    Webhooks(v1::ListTaskPushNotificationConfigsResponse),
    /// Of deleting a webhook.
    Deleted {},
    /// Of getting the extended card.
    Card(Box<v1::AgentCard>),
}

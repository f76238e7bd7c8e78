use super::Message;
use crate::{Metadata, Str, v1};

object! {
    /// The parameters of `message/send` and `message/stream`.
    pub struct MessageSendParams {
        /// What to send.
        message: Message,
    } optional {
        /// How to answer.
        configuration: MessageSendConfiguration,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// How a send is to be answered.
    pub struct MessageSendConfiguration {} optional {
        /// The media types that the client can use.
        accepted_output_modes: Vec<Str>,
        /// Whether to wait for a terminal or interrupted state.
        blocking: Option<bool>,
        /// The most messages of history to return.
        history_length: Option<i32>,
        /// A webhook to register for the task.
        push_notification_config: Option<PushNotificationConfig>,
    }

    /// The parameters of `tasks/get`.
    pub struct TaskQueryParams {
        /// The task.
        id: Str,
    } optional {
        /// The most messages of history to return.
        history_length: Option<i32>,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// The parameters of `tasks/cancel`, `tasks/resubscribe` and `tasks/pushNotificationConfig/list`.
    pub struct TaskIdParams {
        /// The task.
        id: Str,
    } optional {
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// The parameters of `tasks/pushNotificationConfig/get` and `tasks/pushNotificationConfig/delete`.
    pub struct TaskPushNotificationConfigParams {
        /// The task.
        id: Str,
    } optional {
        /// The webhook.
        push_notification_config_id: Str,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// A webhook and its task.
    pub struct TaskPushNotificationConfig {
        /// The task.
        task_id: Str,
        /// The webhook.
        push_notification_config: PushNotificationConfig,
    }

    /// A webhook.
    pub struct PushNotificationConfig {
        /// Where to post.
        url: Str,
    } optional {
        /// Unique within the task.
        id: Str,
        /// A value that is sent back with each notification.
        token: Str,
        /// How to authenticate to the webhook.
        authentication: Option<PushNotificationAuthenticationInfo>,
    }

    /// How to authenticate to a webhook.
    pub struct PushNotificationAuthenticationInfo {
        /// Such as `Bearer`.
        schemes: Vec<Str>,
    } optional {
        /// The secret.
        credentials: Str,
    }
}

impl From<MessageSendParams> for v1::SendMessageRequest {
    fn from(MessageSendParams { message, configuration, metadata }: MessageSendParams) -> Self {
        let configuration = v1::SendMessageConfiguration {
            accepted_output_modes: configuration.accepted_output_modes,
            task_push_notification_config: configuration.push_notification_config.map(|push| Box::new(push.into())),
            history_length: configuration.history_length,
            return_immediately: configuration.blocking == Some(false),
        };
        Self { message: message.into(), configuration, metadata, tenant: Str::default() }
    }
}

impl From<v1::SendMessageRequest> for MessageSendParams {
    fn from(v1::SendMessageRequest { message, configuration, metadata, .. }: v1::SendMessageRequest) -> Self {
        let configuration = MessageSendConfiguration {
            accepted_output_modes: configuration.accepted_output_modes,
            blocking: Some(!configuration.return_immediately),
            history_length: configuration.history_length,
            push_notification_config: configuration.task_push_notification_config.map(|push| (*push).into()),
        };
        Self { message: message.into(), configuration, metadata }
    }
}

impl From<TaskQueryParams> for v1::GetTaskRequest {
    fn from(params: TaskQueryParams) -> Self {
        Self { history_length: params.history_length, ..params.id.into() }
    }
}

impl From<v1::GetTaskRequest> for TaskQueryParams {
    fn from(request: v1::GetTaskRequest) -> Self {
        Self { id: request.id, history_length: request.history_length, metadata: None }
    }
}

impl From<TaskIdParams> for v1::CancelTaskRequest {
    fn from(params: TaskIdParams) -> Self {
        Self { metadata: params.metadata, ..params.id.into() }
    }
}

impl From<v1::CancelTaskRequest> for TaskIdParams {
    fn from(request: v1::CancelTaskRequest) -> Self {
        Self { id: request.id, metadata: request.metadata }
    }
}

impl From<TaskIdParams> for v1::SubscribeToTaskRequest {
    fn from(params: TaskIdParams) -> Self {
        params.id.into()
    }
}

impl From<v1::SubscribeToTaskRequest> for TaskIdParams {
    fn from(request: v1::SubscribeToTaskRequest) -> Self {
        Self { id: request.id, metadata: None }
    }
}

impl From<TaskIdParams> for v1::ListTaskPushNotificationConfigsRequest {
    fn from(params: TaskIdParams) -> Self {
        Self { task_id: params.id, ..Self::default() }
    }
}

impl From<v1::ListTaskPushNotificationConfigsRequest> for TaskIdParams {
    fn from(request: v1::ListTaskPushNotificationConfigsRequest) -> Self {
        Self { id: request.task_id, metadata: None }
    }
}

impl From<TaskPushNotificationConfigParams> for v1::GetTaskPushNotificationConfigRequest {
    fn from(params: TaskPushNotificationConfigParams) -> Self {
        Self { task_id: params.id, id: params.push_notification_config_id, tenant: Str::default() }
    }
}

impl From<v1::GetTaskPushNotificationConfigRequest> for TaskPushNotificationConfigParams {
    fn from(request: v1::GetTaskPushNotificationConfigRequest) -> Self {
        Self { id: request.task_id, push_notification_config_id: request.id, metadata: None }
    }
}

impl From<PushNotificationConfig> for v1::TaskPushNotificationConfig {
    fn from(PushNotificationConfig { url, id, token, authentication }: PushNotificationConfig) -> Self {
        let authentication = authentication.map(|info| v1::AuthenticationInfo {
            scheme: info.schemes.into_iter().next().unwrap_or_default(),
            credentials: info.credentials,
        });
        Self { url, id, token, authentication, ..Self::default() }
    }
}

impl From<v1::TaskPushNotificationConfig> for PushNotificationConfig {
    fn from(config: v1::TaskPushNotificationConfig) -> Self {
        let authentication = config.authentication.map(|info| PushNotificationAuthenticationInfo {
            schemes: [info.scheme].into_iter().filter(|scheme| !scheme.is_empty()).collect(),
            credentials: info.credentials,
        });
        Self { url: config.url, id: config.id, token: config.token, authentication }
    }
}

impl From<TaskPushNotificationConfig> for v1::TaskPushNotificationConfig {
    fn from(config: TaskPushNotificationConfig) -> Self {
        Self { task_id: config.task_id, ..config.push_notification_config.into() }
    }
}

impl From<v1::TaskPushNotificationConfig> for TaskPushNotificationConfig {
    fn from(config: v1::TaskPushNotificationConfig) -> Self {
        Self { task_id: config.task_id.clone(), push_notification_config: config.into() }
    }
}

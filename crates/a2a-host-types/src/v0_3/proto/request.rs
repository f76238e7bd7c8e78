use std::sync::Arc;

use super::Message;
use crate::{
    Metadata, Str,
    v0_3::{PushNotificationConfig, each},
    v1,
};

object! {
    /// The request of `SendMessage` and `SendStreamingMessage`.
    pub struct SendMessageRequest {
        /// What to send.
        message: Message,
    } optional {
        /// How to answer.
        configuration: Option<SendMessageConfiguration>,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// How a send is to be answered.
    pub struct SendMessageConfiguration {} optional {
        /// The media types that the client can use.
        accepted_output_modes: Vec<Str>,
        /// A webhook to register for the task.
        push_notification: Option<PushNotificationConfig>,
        /// The most messages of history to return.
        history_length: Option<i32>,
        /// Whether to wait for a terminal or interrupted state.
        blocking: bool,
    }

    /// The request of each method that takes a task or a webhook.
    pub struct NamedRequest {
        /// `tasks/ID`, or `tasks/ID/pushNotificationConfigs/ID`.
        name: Str,
    } optional {
        /// In `GetTask`, the most messages of history to return.
        history_length: Option<i32>,
    }

    /// The request of `ListTaskPushNotificationConfig`.
    pub struct ListTaskPushNotificationConfigRequest {
        /// `tasks/ID`.
        parent: Str,
    } optional {
        /// The most webhooks to return. Zero means all.
        page_size: i32,
        /// The `next_page_token` of the page before.
        page_token: Str,
    }

    /// The request of `CreateTaskPushNotificationConfig`.
    pub struct CreateTaskPushNotificationConfigRequest {
        /// `tasks/ID`.
        parent: Str,
        /// The webhook's id.
        config_id: Str,
        /// The webhook.
        config: TaskPushNotificationConfig,
    }

    /// A webhook and its task.
    pub struct TaskPushNotificationConfig {
        /// `tasks/ID/pushNotificationConfigs/ID`.
        name: Str,
        /// The webhook.
        push_notification_config: PushNotificationConfig,
    }

    /// A page of webhooks.
    pub struct ListTaskPushNotificationConfigResponse {
        /// The webhooks.
        configs: Vec<TaskPushNotificationConfig>,
    } optional {
        /// Empty on the last page.
        next_page_token: Str,
    }
}

const WEBHOOKS: &str = "/pushNotificationConfigs";

/// The resource name of a task, or of one of its webhooks.
pub fn name(task: &str, webhook: Option<&str>) -> Str {
    webhook.map_or_else(|| format!("tasks/{task}"), |webhook| format!("tasks/{task}{WEBHOOKS}/{webhook}")).into()
}

/// The ids of the task and of the webhook in a resource name. Those that it lacks are empty.
pub fn ids(name: &str) -> (Str, Str) {
    let name = name.strip_prefix("tasks/").unwrap_or(name);
    let (task, webhook) = name.split_once(WEBHOOKS).unwrap_or((name, ""));
    (task.into(), webhook.strip_prefix('/').unwrap_or(webhook).into())
}

impl From<SendMessageRequest> for v1::SendMessageRequest {
    fn from(SendMessageRequest { message, configuration, metadata }: SendMessageRequest) -> Self {
        let configuration = configuration.map_or_else(Default::default, |old| v1::SendMessageConfiguration {
            accepted_output_modes: old.accepted_output_modes,
            task_push_notification_config: old.push_notification.map(|push| Box::new(push.into())),
            history_length: old.history_length,
            return_immediately: !old.blocking,
        });
        Self { message: Arc::unwrap_or_clone(message.into()), configuration, metadata, tenant: Str::default() }
    }
}

impl From<v1::SendMessageRequest> for SendMessageRequest {
    fn from(v1::SendMessageRequest { message, configuration, metadata, .. }: v1::SendMessageRequest) -> Self {
        let configuration = Some(SendMessageConfiguration {
            accepted_output_modes: configuration.accepted_output_modes,
            push_notification: configuration.task_push_notification_config.map(|push| (*push).into()),
            history_length: configuration.history_length,
            blocking: !configuration.return_immediately,
        });
        Self { message: Arc::new(message).into(), configuration, metadata }
    }
}

impl From<TaskPushNotificationConfig> for v1::TaskPushNotificationConfig {
    fn from(TaskPushNotificationConfig { name, push_notification_config }: TaskPushNotificationConfig) -> Self {
        let ((task_id, named), config) = (ids(&name), Self::from(push_notification_config));
        Self { task_id, id: if config.id.is_empty() { named } else { config.id.clone() }, ..config }
    }
}

impl From<v1::TaskPushNotificationConfig> for TaskPushNotificationConfig {
    fn from(config: v1::TaskPushNotificationConfig) -> Self {
        Self { name: name(&config.task_id, Some(&config.id)), push_notification_config: config.into() }
    }
}

impl From<CreateTaskPushNotificationConfigRequest> for v1::TaskPushNotificationConfig {
    fn from(request: CreateTaskPushNotificationConfigRequest) -> Self {
        let config = Self::from(request.config);
        let id = if config.id.is_empty() { request.config_id } else { config.id.clone() };
        Self { task_id: ids(&request.parent).0, id, ..config }
    }
}

impl From<v1::TaskPushNotificationConfig> for CreateTaskPushNotificationConfigRequest {
    fn from(config: v1::TaskPushNotificationConfig) -> Self {
        Self { parent: name(&config.task_id, None), config_id: config.id.clone(), config: config.into() }
    }
}

same_fields!(
    ListTaskPushNotificationConfigResponse,
    v1::ListTaskPushNotificationConfigsResponse { next_page_token } each { configs }
);

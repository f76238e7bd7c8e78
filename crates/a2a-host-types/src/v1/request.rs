use std::sync::Arc;

use super::{Message, Task, TaskState};
use crate::{Metadata, Str, Timestamp};

object! {
    /// The parameters of `SendMessage` and `SendStreamingMessage`.
    pub struct SendMessageRequest {
        /// What to send.
        message: Message,
    } optional {
        /// The tenant of the interface in use.
        tenant: Str,
        /// How to answer.
        configuration: SendMessageConfiguration,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// How a send is to be answered.
    pub struct SendMessageConfiguration {} optional {
        /// The media types that the client can use.
        accepted_output_modes: Vec<Str>,
        /// A webhook to register for the task.
        task_push_notification_config: Option<Box<TaskPushNotificationConfig>>,
        /// The most messages of history to return.
        history_length: Option<i32>,
        /// Whether to return without waiting for a terminal or interrupted state.
        return_immediately: bool,
    }

    /// The parameters of `GetTask`.
    pub struct GetTaskRequest {
        /// The task.
        id: Str,
    } optional {
        /// The tenant of the interface in use.
        tenant: Str,
        /// The most messages of history to return.
        history_length: Option<i32>,
    }

    /// The parameters of `ListTasks`.
    pub struct ListTasksRequest {} optional {
        /// The tenant of the interface in use.
        tenant: Str,
        /// Only tasks of this context.
        context_id: Str,
        /// Only tasks in this state.
        status: TaskState,
        /// From 1 to 100. The default is 50.
        page_size: Option<i32>,
        /// The `next_page_token` of the page before.
        page_token: Str,
        /// The most messages of history to return for each task.
        history_length: Option<i32>,
        /// Only tasks whose status was set at this time or later.
        status_timestamp_after: Option<Timestamp>,
        /// Whether to return artifacts.
        include_artifacts: Option<bool>,
    }

    /// A page of tasks.
    pub struct ListTasksResponse {
        /// The tasks, latest status first.
        tasks: Vec<Arc<Task>>,
        /// Empty on the last page.
        next_page_token: Str,
        /// The page size that was used.
        page_size: i32,
        /// How many tasks match, on all pages.
        total_size: i32,
    }

    /// The parameters of `CancelTask`.
    pub struct CancelTaskRequest {
        /// The task.
        id: Str,
    } optional {
        /// The tenant of the interface in use.
        tenant: Str,
        /// Anything else.
        metadata: Option<Metadata>,
    }

    /// The parameters of `SubscribeToTask`.
    pub struct SubscribeToTaskRequest {
        /// The task.
        id: Str,
    } optional {
        /// The tenant of the interface in use.
        tenant: Str,
    }

    /// A webhook that is told of a task's changes.
    pub struct TaskPushNotificationConfig {
        /// Where to post.
        url: Str,
    } optional {
        /// The tenant of the interface in use.
        tenant: Str,
        /// Unique within the task.
        id: Str,
        /// The task.
        task_id: Str,
        /// A value that is sent back with each notification.
        token: Str,
        /// How to authenticate to the webhook.
        authentication: Option<AuthenticationInfo>,
    }

    /// The two halves of an `Authorization` header.
    pub struct AuthenticationInfo {
        /// Such as `Bearer`.
        scheme: Str,
    } optional {
        /// The secret.
        credentials: Str,
    }

    /// The parameters of `GetTaskPushNotificationConfig`.
    pub struct GetTaskPushNotificationConfigRequest {
        /// The task.
        task_id: Str,
        /// The webhook.
        id: Str,
    } optional {
        /// The tenant of the interface in use.
        tenant: Str,
    }

    /// The parameters of `ListTaskPushNotificationConfigs`.
    pub struct ListTaskPushNotificationConfigsRequest {
        /// The task.
        task_id: Str,
    } optional {
        /// The tenant of the interface in use.
        tenant: Str,
        /// The most webhooks to return. Zero means all.
        page_size: i32,
        /// The `next_page_token` of the page before.
        page_token: Str,
    }

    /// A page of webhooks.
    pub struct ListTaskPushNotificationConfigsResponse {
        /// The webhooks.
        configs: Vec<TaskPushNotificationConfig>,
    } optional {
        /// Empty on the last page.
        next_page_token: Str,
    }

    /// The parameters of `GetExtendedAgentCard`.
    pub struct GetExtendedAgentCardRequest {} optional {
        /// The tenant of the interface in use.
        tenant: Str,
    }
}

/// The parameters of `DeleteTaskPushNotificationConfig`.
pub type DeleteTaskPushNotificationConfigRequest = GetTaskPushNotificationConfigRequest;

impl From<Message> for SendMessageRequest {
    fn from(message: Message) -> Self {
        Self { message, ..Self::default() }
    }
}

/// A client's message with this text.
impl From<&str> for SendMessageRequest {
    fn from(text: &str) -> Self {
        Message::user(text).into()
    }
}

impl SendMessageRequest {
    /// Asks for the task at once, without waiting for it to settle.
    pub fn immediately(mut self) -> Self {
        self.configuration.return_immediately = true;
        self
    }
}

macro_rules! from_id {
    ($($request:ident),*) => {$(
        /// The request for the task with this id.
        impl<Id: Into<Str>> From<Id> for $request {
            fn from(id: Id) -> Self {
                Self { id: id.into(), ..Self::default() }
            }
        }
    )*};
}
from_id!(GetTaskRequest, CancelTaskRequest, SubscribeToTaskRequest);

impl TaskPushNotificationConfig {
    /// A webhook with no credentials.
    pub fn new(url: impl Into<Str>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }
}

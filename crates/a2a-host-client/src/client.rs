use std::{sync::Arc, time::Duration};

use a2a_host_types::{
    ErrorKind, Request, Response, Str,
    v1::{
        AgentCard, AgentInterface, CancelTaskRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
        ListTaskPushNotificationConfigsRequest, ListTasksRequest, ListTasksResponse, SendMessageRequest,
        SendMessageResponse, SubscribeToTaskRequest, Task, TaskPushNotificationConfig, TaskState,
    },
};

use crate::{
    Answer, Builder, Error, Events,
    transport::{RawEvents, Transport},
};

/// A connection to one agent. Clones share it.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub card: AgentCard,
    pub interface: AgentInterface,
    pub transport: Transport,
    /// Whether the server recognises a repeated send.
    pub dedupes: bool,
    pub retries: u32,
}

/// How long to wait before try number `attempt`, from 1.
pub(crate) async fn pause(attempt: u32) {
    tokio::time::sleep(Duration::from_millis(125 << attempt.min(5))).await;
}

/// Takes the one kind of response that an operation has.
macro_rules! call {
    ($client:expr, $operation:ident($request:expr) -> $response:ident) => {
        match $client.call(Request::$operation($request)).await? {
            Response::$response(response) => response,
            _ => unreachable!("a transport reads the response of the operation that it was given"),
        }
    };
}

impl Client {
    /// Connects with the default settings. `url` is the server's, or its card's.
    pub async fn connect(url: &str) -> Result<Self, Error> {
        Self::builder(url).connect().await
    }

    /// Begins to set up a client. `url` is the server's, or its card's.
    pub fn builder(url: &str) -> Builder {
        Builder::new(url)
    }

    /// The agent's card.
    pub fn card(&self) -> &AgentCard {
        &self.0.card
    }

    /// The interface in use.
    pub fn interface(&self) -> &AgentInterface {
        &self.0.interface
    }

    /// Sends, waits until the task has settled, and returns the answer.
    pub async fn ask(&self, request: impl Into<SendMessageRequest>) -> Result<Answer, Error> {
        let mut response = self.send(request).await?;
        // Some servers do not wait, whatever they are asked.
        for attempt in 0.. {
            let SendMessageResponse::Task(task) = &mut response else { break };
            if task.status.state.is_settled() {
                break;
            }
            pause(attempt).await;
            *task = self.get(task.id.clone()).await?;
        }
        response.try_into()
    }

    /// `SendMessage`.
    pub async fn send(&self, request: impl Into<SendMessageRequest>) -> Result<SendMessageResponse, Error> {
        Ok(call!(self, SendMessage(request.into()) -> Sent))
    }

    /// `SendStreamingMessage`. The stream ends when the task has settled.
    pub async fn stream(&self, request: impl Into<SendMessageRequest>) -> Result<Events, Error> {
        Events::open(self.clone(), Request::SendStreamingMessage(request.into())).await
    }

    /// `SubscribeToTask`. The stream ends when the task has ended, or when the server closes it at an interrupted state.
    pub async fn subscribe(&self, request: impl Into<SubscribeToTaskRequest>) -> Result<Events, Error> {
        Events::open(self.clone(), Request::SubscribeToTask(request.into())).await
    }

    /// `GetTask`.
    pub async fn get(&self, request: impl Into<GetTaskRequest>) -> Result<Arc<Task>, Error> {
        Ok(call!(self, GetTask(request.into()) -> Task))
    }

    /// `ListTasks`: one page. It needs A2A 1.0.
    pub async fn list(&self, request: ListTasksRequest) -> Result<ListTasksResponse, Error> {
        Ok(call!(self, ListTasks(request) -> Tasks))
    }

    /// `CancelTask`. A task that is already canceled is no error, since a lost reply would make it look so.
    pub async fn cancel(&self, request: impl Into<CancelTaskRequest>) -> Result<Arc<Task>, Error> {
        let request = request.into();
        let same = GetTaskRequest { tenant: request.tenant.clone(), ..request.id.clone().into() };
        match async { Ok::<_, Error>(call!(self, CancelTask(request) -> Task)) }.await {
            Err(error) if error.kind() == Some(ErrorKind::TaskNotCancelable) => {
                self.get(same).await.ok().filter(|task| task.status.state == TaskState::Canceled).ok_or(error)
            }
            result => result,
        }
    }

    /// `CreateTaskPushNotificationConfig`.
    pub async fn create_webhook(
        &self,
        config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig, Error> {
        Ok(call!(self, CreateTaskPushNotificationConfig(config) -> Webhook))
    }

    /// `GetTaskPushNotificationConfig`.
    pub async fn get_webhook(&self, task: &str, id: &str) -> Result<TaskPushNotificationConfig, Error> {
        Ok(call!(self, GetTaskPushNotificationConfig(webhook(task, id)) -> Webhook))
    }

    /// `ListTaskPushNotificationConfigs`: every page.
    pub async fn list_webhooks(&self, task: &str) -> Result<Vec<TaskPushNotificationConfig>, Error> {
        const MOST_PAGES: usize = 1000;
        let (mut all, mut request) =
            (Vec::new(), ListTaskPushNotificationConfigsRequest { task_id: task.into(), ..Default::default() });
        for _ in 0..MOST_PAGES {
            let page = call!(self, ListTaskPushNotificationConfigs(request.clone()) -> Webhooks);
            all.extend(page.configs);
            if page.next_page_token.is_empty() {
                return Ok(all);
            }
            request.page_token = page.next_page_token;
        }
        Err(Error::invalid(format_args!("its webhooks have over {MOST_PAGES} pages")))
    }

    /// `DeleteTaskPushNotificationConfig`.
    pub async fn delete_webhook(&self, task: &str, id: &str) -> Result<(), Error> {
        self.call(Request::DeleteTaskPushNotificationConfig(webhook(task, id))).await.map(drop)
    }

    /// `GetExtendedAgentCard`.
    pub async fn extended_card(&self) -> Result<AgentCard, Error> {
        Ok(*call!(self, GetExtendedAgentCard(Default::default()) -> Card))
    }

    async fn call(&self, request: Request) -> Result<Response, Error> {
        self.retrying(request, |request| self.0.transport.call(request)).await
    }

    pub(crate) async fn open(&self, request: Request, last_event: Option<&str>) -> Result<RawEvents, Error> {
        self.retrying(request, |request| self.0.transport.stream(request, last_event)).await
    }

    async fn retrying<T, Try>(&self, mut request: Request, once: impl Fn(Request) -> Try) -> Result<T, Error>
    where
        Try: Future<Output = Result<T, Error>>,
    {
        if request.tenant_mut().is_empty() {
            request.tenant_mut().clone_from(&self.0.interface.tenant);
        }
        for attempt in 1..=self.0.retries {
            match once(request.clone()).await {
                Err(error) if error.may_have_happened() && !self.can_repeat(&request) => return Err(error),
                Err(error) if error.is_passing() => pause(attempt).await,
                result => return result,
            }
        }
        once(request).await
    }

    /// Whether carrying the request out twice does no more than once.
    fn can_repeat(&self, request: &Request) -> bool {
        match request {
            Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
                self.0.dedupes && a2a_host_types::is_uuid(&send.message.message_id)
            }
            Request::CreateTaskPushNotificationConfig(config) => !config.id.is_empty(),
            _ => true,
        }
    }
}

fn webhook(task: &str, id: &str) -> GetTaskPushNotificationConfigRequest {
    GetTaskPushNotificationConfigRequest { task_id: task.into(), id: id.into(), tenant: Str::default() }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Client").field("interface", &self.0.interface).finish_non_exhaustive()
    }
}

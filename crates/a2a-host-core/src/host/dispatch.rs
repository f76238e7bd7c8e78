use std::{pin::pin, sync::Arc, time::Instant};

use a2a_host_types::{
    Error, Request, Response,
    v1::{
        CancelTaskRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse, SendMessageRequest,
        SendMessageResponse, SubscribeToTaskRequest, Task,
    },
};
use tracing::Instrument;

use super::{Host, Shared, contended};
use crate::{
    Call, Subscription,
    replica::{self, Detour},
};

/// The result of any operation.
#[derive(Debug)]
pub enum Reply {
    /// One response.
    One(Response),
    /// A stream of events.
    Stream(Subscription),
}

/// Declares a method that calls [`Host::handle`], and takes the one kind of reply that its operation has.
macro_rules! typed {
    ($($(#[$doc:meta])* $name:ident: $operation:ident($request:ty) -> $result:ty, $reply:pat => $value:ident;)*) => {$(
        $(#[$doc])*
        pub async fn $name(&self, call: &Call, request: $request) -> Result<$result, Error> {
            let $reply = self.handle(call, Request::$operation(request)).await? else { unreachable!("it has no other reply") };
            Ok($value)
        }
    )*};
}

impl Host {
    /// Carries out any operation. This is all that a binding needs.
    pub async fn handle(&self, call: &Call, request: Request) -> Result<Reply, Error> {
        let (method, start) = (request.method(), Instant::now());
        let span = tracing::debug_span!("request", method = method.as_str(), caller = &*call.caller.name);
        let traced =
            self.0.tracer.map(|_| Call { traceparent: self.0.trace(&span, call.traceparent.as_ref()), ..call.clone() });
        let reply = pin!(self.0.route(traced.as_ref().unwrap_or(call), request)).instrument(span).await;
        self.0.meters.count_request(method, start, reply.as_ref().err());
        reply
    }

    typed! {
        /// `SendMessage`. Unless the request says to return immediately, this waits until the task has settled.
        send: SendMessage(SendMessageRequest) -> SendMessageResponse, Reply::One(Response::Sent(sent)) => sent;
        /// `SendStreamingMessage`. The stream ends when the task has settled.
        stream: SendStreamingMessage(SendMessageRequest) -> Subscription, Reply::Stream(events) => events;
        /// `GetTask`.
        get: GetTask(GetTaskRequest) -> Arc<Task>, Reply::One(Response::Task(task)) => task;
        /// `ListTasks`: the caller's tasks, latest state change first.
        list: ListTasks(ListTasksRequest) -> ListTasksResponse, Reply::One(Response::Tasks(page)) => page;
        /// `CancelTask`. The task is canceled when this returns, whether or not the agent has stopped.
        cancel: CancelTask(CancelTaskRequest) -> Arc<Task>, Reply::One(Response::Task(task)) => task;
        /// `SubscribeToTask`. The stream stays open through interrupted states, and carries the later turns.
        ///
        /// With [`Call::last_event`], it starts with the task as it was then and goes on from there, if the events since
        /// are still held. Otherwise it starts with the task as it is, even if that has ended meanwhile.
        subscribe: SubscribeToTask(SubscribeToTaskRequest) -> Subscription, Reply::Stream(events) => events;
    }
}

impl Shared {
    async fn route(self: &Arc<Self>, call: &Call, request: Request) -> Result<Reply, Error> {
        let share = request.method().is_streaming().then(|| self.stream_quota.take(&call.caller)).transpose()?;
        let refusal = |detour| if let Detour::Refused(error) = detour { error } else { contended() };
        let mut reply = match self.peers {
            Some(_) => replica::route(self, call, request).await?,
            None => self.here(call, request).await.map_err(refusal)?,
        };
        if let Reply::Stream(events) = &mut reply {
            events.share = share;
        }
        Ok(reply)
    }

    /// Carries out an operation in this process, or says where it belongs.
    pub(crate) async fn here(self: &Arc<Self>, call: &Call, request: Request) -> Result<Reply, Detour> {
        Ok(Reply::One(match request {
            Request::SendStreamingMessage(request) => return self.stream(call, request).await.map(Reply::Stream),
            Request::SubscribeToTask(request) => return self.subscribe(call, request).await.map(Reply::Stream),
            Request::SendMessage(request) => Response::Sent(self.send(call, request).await?),
            Request::GetTask(request) => Response::Task(self.get(call, request).await?),
            Request::ListTasks(request) => Response::Tasks(self.list(call, request).await?),
            Request::CancelTask(request) => Response::Task(self.cancel(call, request).await?),
            Request::CreateTaskPushNotificationConfig(config) => {
                Response::Webhook(self.create_webhook(call, config).await?)
            }
            Request::GetTaskPushNotificationConfig(request) => {
                Response::Webhook(self.get_webhook(call, request).await?)
            }
            Request::ListTaskPushNotificationConfigs(request) => {
                Response::Webhooks(self.list_webhooks(call, request).await?)
            }
            Request::DeleteTaskPushNotificationConfig(request) => {
                self.delete_webhook(call, request).await.map(|()| Response::Deleted {})?
            }
            Request::GetExtendedAgentCard(request) => Response::Card(Box::new(self.extended_card(call, &request)?)),
        }))
    }
}

use a2a_host_types::{Error, Request, Response};

use super::Host;
use crate::{Call, Subscription};

/// The result of any operation.
#[derive(Debug)]
pub enum Reply {
    /// One response.
    One(Response),
    /// A stream of events.
    Stream(Subscription),
}

impl Host {
    /// Carries out any operation. This is all that a binding needs.
    pub async fn handle(&self, call: &Call, request: Request) -> Result<Reply, Error> {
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

use a2a_host_types::{Error, ErrorKind, Request, Response};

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
            Request::GetExtendedAgentCard(_) => {
                return Err(Error::new(ErrorKind::UnsupportedOperation, "This agent has no extended card"));
            }
            _ => {
                return Err(Error::new(
                    ErrorKind::PushNotificationNotSupported,
                    "This server sends no push notifications",
                ));
            }
        }))
    }
}

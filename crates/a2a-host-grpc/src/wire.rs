//! Each operation's path and messages, in both directions and both versions.

use std::sync::Arc;

use a2a_host_types::{
    Error, Method, Request, Response, Version,
    v0_3::{self, proto as old},
    v1,
};
use bytes::Bytes;

use crate::proto::Message;

/// The path of an operation, if the version has it.
pub fn path(method: Method, version: Version) -> Option<String> {
    let name = match (version, method) {
        (Version::V1, _) => return Some(format!("/lf.a2a.v1.A2AService/{}", method.as_str())),
        (_, Method::ListTasks) => return None,
        (_, Method::SubscribeToTask) => "TaskSubscription",
        (_, Method::ListTaskPushNotificationConfigs) => "ListTaskPushNotificationConfig",
        (_, Method::GetExtendedAgentCard) => "GetAgentCard",
        _ => method.as_str(),
    };
    Some(format!("/a2a.v1.A2AService/{name}"))
}

fn write(message: &impl Message) -> Bytes {
    let mut out = Vec::with_capacity(256);
    message.write(&mut out);
    out.into()
}

fn read<M: Message>(bytes: &[u8]) -> Result<M, Error> {
    M::read(bytes)
        .map_err(|fault| Error::invalid(if fault.path.is_empty() { "message" } else { &fault.path }, fault.problem))
}

/// Decodes a request.
pub fn read_request(method: Method, version: Version, bytes: &[u8]) -> Result<Request, Error> {
    macro_rules! as_it_is {
        ($($name:ident)*) => {
            match method { $(Method::$name => read(bytes).map(Request::$name),)* }
        };
    }
    if version == Version::V1 {
        return as_it_is!(
            SendMessage SendStreamingMessage GetTask ListTasks CancelTask SubscribeToTask GetExtendedAgentCard
            CreateTaskPushNotificationConfig GetTaskPushNotificationConfig ListTaskPushNotificationConfigs
            DeleteTaskPushNotificationConfig
        );
    }
    let send = || read::<old::SendMessageRequest>(bytes).map(Into::into);
    let named = || read::<old::NamedRequest>(bytes).map(|request| (old::ids(&request.name), request.history_length));
    let webhook = || {
        named().map(|((task_id, id), _)| v1::GetTaskPushNotificationConfigRequest { task_id, id, ..Default::default() })
    };
    Ok(match method {
        Method::SendMessage => Request::SendMessage(send()?),
        Method::SendStreamingMessage => Request::SendStreamingMessage(send()?),
        Method::GetTask => {
            let ((id, _), history_length) = named()?;
            Request::GetTask(v1::GetTaskRequest { history_length, ..id.into() })
        }
        Method::ListTasks => return Err(v0_3::no_list()),
        Method::CancelTask => Request::CancelTask(named()?.0.0.into()),
        Method::SubscribeToTask => Request::SubscribeToTask(named()?.0.0.into()),
        Method::CreateTaskPushNotificationConfig => Request::CreateTaskPushNotificationConfig(
            read::<old::CreateTaskPushNotificationConfigRequest>(bytes)?.into(),
        ),
        Method::GetTaskPushNotificationConfig => Request::GetTaskPushNotificationConfig(webhook()?),
        Method::DeleteTaskPushNotificationConfig => Request::DeleteTaskPushNotificationConfig(webhook()?),
        Method::ListTaskPushNotificationConfigs => {
            let old::ListTaskPushNotificationConfigRequest { parent, page_size, page_token } = read(bytes)?;
            let (task_id, tenant) = (old::ids(&parent).0, Default::default());
            Request::ListTaskPushNotificationConfigs(v1::ListTaskPushNotificationConfigsRequest {
                task_id,
                page_size,
                page_token,
                tenant,
            })
        }
        Method::GetExtendedAgentCard => Request::GetExtendedAgentCard(Default::default()),
    })
}

/// Encodes a request.
pub fn write_request(request: Request, version: Version) -> Bytes {
    let named = |task: &str, webhook, history_length| {
        write(&old::NamedRequest { name: old::name(task, webhook), history_length })
    };
    let new = version == Version::V1;
    match request {
        Request::SendMessage(send) | Request::SendStreamingMessage(send) if new => write(&send),
        Request::SendMessage(send) | Request::SendStreamingMessage(send) => write(&old::SendMessageRequest::from(send)),
        Request::GetTask(get) if new => write(&get),
        Request::GetTask(get) => named(&get.id, None, get.history_length),
        Request::ListTasks(list) => write(&list),
        Request::CancelTask(cancel) if new => write(&cancel),
        Request::CancelTask(cancel) => named(&cancel.id, None, None),
        Request::SubscribeToTask(subscribe) if new => write(&subscribe),
        Request::SubscribeToTask(subscribe) => named(&subscribe.id, None, None),
        Request::CreateTaskPushNotificationConfig(config) if new => write(&config),
        Request::CreateTaskPushNotificationConfig(config) => {
            write(&old::CreateTaskPushNotificationConfigRequest::from(config))
        }
        Request::GetTaskPushNotificationConfig(which) | Request::DeleteTaskPushNotificationConfig(which) => {
            if new {
                write(&which)
            } else {
                named(&which.task_id, Some(&which.id), None)
            }
        }
        Request::ListTaskPushNotificationConfigs(list) if new => write(&list),
        Request::ListTaskPushNotificationConfigs(list) => {
            let (parent, page_size, page_token) = (old::name(&list.task_id, None), list.page_size, list.page_token);
            write(&old::ListTaskPushNotificationConfigRequest { parent, page_size, page_token })
        }
        Request::GetExtendedAgentCard(get) if new => write(&get),
        Request::GetExtendedAgentCard(_) => Bytes::new(),
    }
}

/// Encodes a response.
pub fn write_response(response: Response, version: Version) -> Bytes {
    let new = version == Version::V1;
    match response {
        // Its two cases have the numbers that they have in a stream.
        Response::Sent(sent) => write_event(&sent.into(), version, true),
        Response::Task(task) if new => write(&task),
        Response::Task(task) => write(&old::Task::from(Arc::unwrap_or_clone(task))),
        Response::Tasks(page) => write(&page),
        Response::Webhook(config) if new => write(&config),
        Response::Webhook(config) => write(&old::TaskPushNotificationConfig::from(config)),
        Response::Webhooks(page) if new => write(&page),
        Response::Webhooks(page) => write(&old::ListTaskPushNotificationConfigResponse::from(page)),
        Response::Deleted {} => Bytes::new(),
        Response::Card(card) if new => write(&card),
        Response::Card(card) => write(&old::AgentCard::from(v0_3::AgentCard::from(*card))),
    }
}

/// Decodes the response of an operation that does not stream.
pub fn read_response(method: Method, version: Version, bytes: &[u8]) -> Result<Response, Error> {
    let new = version == Version::V1;
    Ok(match method {
        Method::SendMessage | Method::SendStreamingMessage | Method::SubscribeToTask => {
            Response::Sent(read_event(version, bytes)?.try_into().map_err(|why| Error::invalid("message", why))?)
        }
        Method::GetTask | Method::CancelTask if new => Response::Task(read(bytes)?),
        Method::GetTask | Method::CancelTask => Response::Task(Arc::new(read::<old::Task>(bytes)?.into())),
        Method::ListTasks => Response::Tasks(read(bytes)?),
        Method::CreateTaskPushNotificationConfig | Method::GetTaskPushNotificationConfig => {
            Response::Webhook(if new { read(bytes)? } else { read::<old::TaskPushNotificationConfig>(bytes)?.into() })
        }
        Method::ListTaskPushNotificationConfigs if new => Response::Webhooks(read(bytes)?),
        Method::ListTaskPushNotificationConfigs => {
            Response::Webhooks(read::<old::ListTaskPushNotificationConfigResponse>(bytes)?.into())
        }
        Method::DeleteTaskPushNotificationConfig => Response::Deleted {},
        Method::GetExtendedAgentCard if new => Response::Card(read(bytes)?),
        Method::GetExtendedAgentCard => {
            Response::Card(Box::new(v0_3::AgentCard::from(read::<old::AgentCard>(bytes)?).into()))
        }
    })
}

/// Encodes an event, given whether its stream ends with it.
pub fn write_event(event: &v1::StreamResponse, version: Version, last: bool) -> Bytes {
    if version == Version::V1 { write(event) } else { write(&old::StreamResponse::new(event.clone(), last)) }
}

/// Decodes an event.
pub fn read_event(version: Version, bytes: &[u8]) -> Result<v1::StreamResponse, Error> {
    if version == Version::V1 { read(bytes) } else { read::<old::StreamResponse>(bytes).map(Into::into) }
}

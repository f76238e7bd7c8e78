use a2a_host_types::{
    Json, Request, Version, json,
    v0_3::{self, proto},
};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::http::{Http, with_json};
use crate::Error;

const WEBHOOKS: &str = "pushNotificationConfigs";

pub(super) fn request(http: &Http, version: Version, mut request: Request) -> Result<RequestBuilder, Error> {
    let (new, tenant) = (version == Version::V1, std::mem::take(request.tenant_mut()));
    let (verb, path): (_, &[&str]) = match &request {
        Request::SendMessage(_) => (Method::POST, &["message:send"]),
        Request::SendStreamingMessage(_) => (Method::POST, &["message:stream"]),
        Request::GetTask(get) => (Method::GET, &["tasks", &get.id]),
        Request::ListTasks(_) if !new => return Err(v0_3::no_list().into()),
        Request::ListTasks(_) => (Method::GET, &["tasks"]),
        Request::CancelTask(cancel) => (Method::POST, &["tasks", &format!("{}:cancel", cancel.id)]),
        Request::SubscribeToTask(to) => {
            (if new { Method::POST } else { Method::GET }, &["tasks", &format!("{}:subscribe", to.id)])
        }
        Request::CreateTaskPushNotificationConfig(config) => (Method::POST, &["tasks", &config.task_id, WEBHOOKS]),
        Request::ListTaskPushNotificationConfigs(list) => (Method::GET, &["tasks", &list.task_id, WEBHOOKS]),
        Request::GetTaskPushNotificationConfig(it) => (Method::GET, &["tasks", &it.task_id, WEBHOOKS, &it.id]),
        Request::DeleteTaskPushNotificationConfig(it) => (Method::DELETE, &["tasks", &it.task_id, WEBHOOKS, &it.id]),
        Request::GetExtendedAgentCard(_) => (Method::GET, &[if new { "extendedAgentCard" } else { "card" }]),
    };
    let prefix = if new { Some(&*tenant).filter(|tenant| !tenant.is_empty()) } else { Some("v1") };
    let segments: Vec<_> = prefix.into_iter().chain(path.iter().copied()).collect();
    // No escape keeps these from changing which resource a URL names.
    if let Some(segment) = segments.iter().find(|segment| matches!(**segment, "" | "." | "..")) {
        return Err(Error::Setup(format!("{segment:?} cannot be an id in a REST path")));
    }
    let mut url = http.url.clone();
    url.path_segments_mut()
        .map_err(|()| Error::Setup("The interface's URL has no path".into()))?
        .pop_if_empty()
        .extend(segments);

    if verb != Method::POST {
        let Ok(Value::Object(fields)) = serde_json::to_value(&request) else { unreachable!("a request is an object") };
        for (name, value) in fields.iter().filter(|(name, _)| !matches!(name.as_str(), "id" | "taskId")) {
            url.query_pairs_mut().append_pair(name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        return Ok(http.client.request(verb, url));
    }
    let body = match request {
        request if new => json::to_vec(&request),
        Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
            json::to_vec(&proto::SendMessageRequest::from(send))
        }
        // The JavaScript SDK reads the config, as the proto says, and the Python SDK the whole request. This is both.
        Request::CreateTaskPushNotificationConfig(config) => {
            let whole = proto::CreateTaskPushNotificationConfigRequest::from(config);
            let object = |json: serde_json::Result<Json>| a2a_host_types::Metadata::try_from(json.ok()?).ok();
            json::to_vec(&object(Json::new(&whole)).zip(object(Json::new(&whole.config))).map(|(a, b)| a.merged(&b)))
        }
        _ => b"{}".into(),
    };
    Ok(with_json(http.client.post(url), body))
}

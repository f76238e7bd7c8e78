//! JSON-RPC and REST.

use futures_util::{StreamExt, stream};
use reqwest::{Method, RequestBuilder, Response, header::HeaderMap};
use serde_json::{Value, json};

use super::{Binding, Refusal, Replies, Wire, old};

/// Each operation's name in 0.3's JSON-RPC, and its verb and path in REST.
const ROUTES: [(&str, &str, Method, &str); 11] = [
    ("SendMessage", "message/send", Method::POST, "message:send"),
    ("SendStreamingMessage", "message/stream", Method::POST, "message:stream"),
    ("GetTask", "tasks/get", Method::GET, "tasks/{id}"),
    ("ListTasks", "", Method::GET, "tasks"),
    ("CancelTask", "tasks/cancel", Method::POST, "tasks/{id}:cancel"),
    ("SubscribeToTask", "tasks/resubscribe", Method::POST, "tasks/{id}:subscribe"),
    (
        "CreateTaskPushNotificationConfig",
        "tasks/pushNotificationConfig/set",
        Method::POST,
        "tasks/{taskId}/pushNotificationConfigs",
    ),
    (
        "GetTaskPushNotificationConfig",
        "tasks/pushNotificationConfig/get",
        Method::GET,
        "tasks/{taskId}/pushNotificationConfigs/{id}",
    ),
    (
        "ListTaskPushNotificationConfigs",
        "tasks/pushNotificationConfig/list",
        Method::GET,
        "tasks/{taskId}/pushNotificationConfigs",
    ),
    (
        "DeleteTaskPushNotificationConfig",
        "tasks/pushNotificationConfig/delete",
        Method::DELETE,
        "tasks/{taskId}/pushNotificationConfigs/{id}",
    ),
    ("GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard", Method::GET, "extendedAgentCard"),
];

const ID: &str = "conformance";

impl Wire {
    /// A request to a path of REST, or to JSON-RPC's one address.
    pub fn raw(&self, verb: Method, path: &str) -> RequestBuilder {
        let prefix = if self.old { "v1" } else { &self.tenant };
        let segments = [self.url.trim_end_matches('/'), prefix, path].into_iter().filter(|segment| !segment.is_empty());
        let url = if self.binding == Binding::Rest { segments.collect::<Vec<_>>().join("/") } else { self.url.clone() };
        self.http.request(verb, url).headers(self.headers.clone())
    }

    pub fn raw_post(&self, path: &str, body: impl ToString) -> RequestBuilder {
        self.raw(Method::POST, path).header("content-type", "application/json").body(body.to_string())
    }

    /// The name of an operation in this wire's JSON-RPC.
    pub fn rpc_name(&self, method: &'static str) -> &'static str {
        ROUTES.iter().find(|route| route.0 == method && self.old).map_or(method, |route| route.1)
    }
}

fn request(wire: &Wire, method: &'static str, new: Value) -> RequestBuilder {
    let mut params =
        if wire.old { old::request(method, new.clone(), wire.binding == Binding::JsonRpc) } else { new.clone() };
    if wire.binding == Binding::JsonRpc {
        return wire
            .raw_post("", json!({"jsonrpc": "2.0", "id": ID, "method": wire.rpc_name(method), "params": params}));
    }
    let (_, _, verb, template) = ROUTES.iter().find(|route| route.0 == method).expect("the operation exists");
    let fill = |path: String, key| path.replace(&format!("{{{key}}}"), new[key].as_str().unwrap_or_default());
    let mut path = ["id", "taskId"].into_iter().fold(template.to_string(), fill);
    if wire.old && method == "GetExtendedAgentCard" {
        path = "card".into();
    }
    if wire.old && method == "CreateTaskPushNotificationConfig" {
        // The text of 0.3 and its proto disagree on this body, so it is both.
        let config = params["config"].as_object().cloned().unwrap_or_default();
        params.as_object_mut().into_iter().for_each(|whole| whole.extend(config.clone()));
    }
    if verb == Method::POST && !(wire.old && method == "SubscribeToTask") {
        return wire.raw_post(&path, params);
    }
    let mut query = reqwest::Url::parse("http://query").expect("it is a URL");
    for (name, value) in
        new.as_object().into_iter().flatten().filter(|(name, _)| !["id", "taskId", "tenant"].contains(&name.as_str()))
    {
        query.query_pairs_mut().append_pair(name, value.as_str().unwrap_or(&value.to_string()));
    }
    let verb = if verb == Method::POST { Method::GET } else { verb.clone() };
    wire.raw(verb, &query.query().map_or(path.clone(), |query| format!("{path}?{query}")))
}

pub async fn exchange(wire: &Wire, method: &'static str, params: Value) -> Result<(HeaderMap, Replies), Refusal> {
    let response = request(wire, method, params).send().await.map_err(Refusal::broken)?;
    let (status, headers, wire) = (response.status(), response.headers().clone(), wire.clone());
    let stated = headers.get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default();
    if stated.starts_with("text/event-stream") {
        let events = events(response).map(move |data| open(&wire, &data?, None));
        return Ok((headers, events.boxed()));
    }
    let body = response.text().await.map_err(Refusal::broken)?;
    let result = open(&wire, &body, Some(status.as_u16()).filter(|_| !status.is_success()))?;
    let streams = matches!(method, "SendStreamingMessage" | "SubscribeToTask");
    if streams || !(body.is_empty() || stated.contains("json")) {
        wire.note([format!("{method} came as {stated:?}")]);
    }
    Ok((headers, stream::iter([Ok(result)]).boxed()))
}

/// The result in a body or an event, or its error. `failed` is a status other than success.
fn open(wire: &Wire, text: &str, failed: Option<u16>) -> Result<Value, Refusal> {
    let mut body: Value = serde_json::from_str(text).unwrap_or_default();
    let rpc = wire.binding == Binding::JsonRpc;
    if rpc && body.is_object() && (body["jsonrpc"] != "2.0" || body["id"] != ID) && failed.is_none() {
        wire.note([format!("a response lacks its request's id, or the version of JSON-RPC: {text:.100}")]);
    }
    if failed.is_none() && !body["error"].is_object() {
        return Ok(if rpc { body.get_mut("result").map(Value::take).unwrap_or_default() } else { body });
    }
    let error = &body["error"];
    let details = error[if rpc { "data" } else { "details" }].as_array().into_iter().flatten();
    let mut infos = details
        .filter(|it| it["@type"] == "type.googleapis.com/google.rpc.ErrorInfo" && it["domain"] == "a2a-protocol.org");
    let code = if rpc { error["code"].as_i64() } else { failed.map(i64::from).or(error["code"].as_i64()) };
    let reason = infos.next().and_then(|info| info["reason"].as_str()).map(str::to_owned);
    Err(Refusal { code: code.or(failed.map(i64::from)), reason, text: format!("{text:.300}") })
}

/// The data of each event.
fn events(response: Response) -> impl futures_util::Stream<Item = Result<String, Refusal>> {
    stream::try_unfold((response, Vec::new()), async |(mut response, mut buffer)| {
        loop {
            if let Some(end) = memchr::memmem::find(&buffer, b"\n\n") {
                let block = String::from_utf8(buffer.drain(..end + 2).collect()).map_err(Refusal::broken)?;
                let data: Vec<_> = block.lines().filter_map(|line| line.strip_prefix("data:")).collect();
                if !data.is_empty() {
                    return Ok(Some((data.join("\n"), (response, buffer))));
                }
                continue;
            }
            let Some(chunk) = response.chunk().await.map_err(Refusal::broken)? else { return Ok(None) };
            buffer.extend(chunk.iter().filter(|&&byte| byte != b'\r'));
        }
    })
}

//! The REST binding (§11). In 0.3 its paths start with `/v1`, and its bodies are the ProtoJSON of that version's proto.

use std::sync::Arc;

use a2a_host_core::{Event, Reply};
use a2a_host_types::{
    Error, ErrorKind, Method, Request, Response, Str, Version, json,
    v0_3::{self, proto},
    v1,
};
use axum::{
    body::Body,
    extract::State,
    http::{self, HeaderValue, StatusCode, header, request::Parts},
};
use http_body::Body as _;
use serde_json::Value;

use crate::{
    body, reply,
    site::{Site, named_version},
    sse::{self, Format},
};

pub(crate) const PREFIX: &str = "/rest";
const A2A_JSON: &str = "application/a2a+json";

pub(crate) async fn serve(State(site): State<Arc<Site>>, request: http::Request<Body>) -> axum::response::Response {
    let (request, body) = request.into_parts();
    // The specification prefers its own media type, but many clients know only plain JSON.
    let names =
        |name| request.headers.get(name).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains(A2A_JSON));
    let own_type = names(header::ACCEPT) || names(header::CONTENT_TYPE);
    let path = &request.uri.path()[site.base.len() + PREFIX.len()..];
    let named = named_version(&request);
    let old = named != Ok(Some(Version::V1)) && path.starts_with("/v1/");
    let format = Events(if old { Version::V0_3 } else { Version::V1 });
    let route = Route::find(&request.method, path, format.0);

    let mut response = call(&site, request, body, named, route, format).await.unwrap_or_else(|(error, status)| {
        let mut response = reply::with_status(reply::json(format.error(&error)), &error);
        *response.status_mut() = status.unwrap_or(response.status());
        response
    });
    if own_type && response.headers()[header::CONTENT_TYPE] == reply::JSON {
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(A2A_JSON));
    }
    response
}

/// An error, with its status if that is not the table's.
type Refusal = (Error, Option<StatusCode>);

async fn call(
    site: &Site,
    request: Parts,
    body: Body,
    named: Result<Option<Version>, Error>,
    route: Result<Route, StatusCode>,
    Events(version): Events,
) -> Result<axum::response::Response, Refusal> {
    let plain = |error| (error, None);
    let caller = site.admit(&request).await.map_err(plain)?;
    let named = named.map_err(plain)?.unwrap_or(Version::V0_3);
    let unknown =
        || Error::new(ErrorKind::MethodNotFound, format!("Not found: {} {:.200}", request.method, request.uri.path()));
    let route = route.map_err(|status| (unknown(), Some(status)))?;
    if named != version {
        let why = "This is a path of A2A 1.0; send the header A2A-Version: 1.0";
        return Err(plain(Error::new(ErrorKind::VersionNotSupported, why)));
    }
    site.served(version).map_err(plain)?;
    let empty = body.size_hint().exact() == Some(0);
    let body =
        if empty { "{}".into() } else { body::read(&request, body, site.options.body_limit).await.map_err(plain)? };
    let operation = json::check_within(&body, site.options.nesting_limit)
        .and_then(|body| route.request(version, request.uri.query(), body))
        .map_err(plain)?;
    drop(body);
    let call = site.call(&request, caller, version);
    let response = match site.handle(request, &call, operation).await.map_err(plain)? {
        Reply::Stream(events) => sse::respond(events, Events(version), site),
        Reply::One(result) if version == Version::V1 => reply::json(json::to_vec(&result)),
        Reply::One(result) => reply::json(write_0_3(result)),
    };
    Ok(reply::with_extensions(response, &call))
}

/// What a method and a path name.
struct Route {
    method: Method,
    tenant: Str,
    task: Str,
    webhook: Str,
}

impl Route {
    fn find(verb: &http::Method, path: &str, version: Version) -> Result<Self, StatusCode> {
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        // The first segment is 0.3's `v1`, or may be a tenant.
        let prefixed = || Self::under(verb, &segments[1..], version);
        match version {
            Version::V0_3 => prefixed(),
            Version::V1 => Self::under(verb, &segments, version).or_else(|status| {
                let route = prefixed().map_err(|other| other.max(status))?;
                Ok(Self { tenant: decode(segments[0]), ..route })
            }),
        }
    }

    fn under(verb: &http::Method, segments: &[&str], version: Version) -> Result<Self, StatusCode> {
        use Method::*;
        let (none, card) = ("", if version == Version::V1 { "extendedAgentCard" } else { "card" });
        // What GET, POST and DELETE do at the path.
        let (methods, task, webhook) = match *segments {
            ["message:send"] => ([None, Some(SendMessage), None], none, none),
            ["message:stream"] => ([None, Some(SendStreamingMessage), None], none, none),
            [name] if name == card => ([Some(GetExtendedAgentCard), None, None], none, none),
            ["tasks"] => ([Some(ListTasks), None, None], none, none),
            ["tasks", last] => match last.rsplit_once(':') {
                Some((task, "cancel")) => ([None, Some(CancelTask), None], task, none),
                // The proto says GET, and the text POST.
                Some((task, "subscribe")) => ([Some(SubscribeToTask), Some(SubscribeToTask), None], task, none),
                _ => ([Some(GetTask), None, None], last, none),
            },
            ["tasks", task, "pushNotificationConfigs"] => {
                ([Some(ListTaskPushNotificationConfigs), Some(CreateTaskPushNotificationConfig), None], task, none)
            }
            ["tasks", task, "pushNotificationConfigs", webhook] => {
                ([Some(GetTaskPushNotificationConfig), None, Some(DeleteTaskPushNotificationConfig)], task, webhook)
            }
            _ => return Err(StatusCode::NOT_FOUND),
        };
        let index = ["GET", "POST", "DELETE"].iter().position(|known| verb == known);
        let method = index.and_then(|index| methods[index]).ok_or(StatusCode::METHOD_NOT_ALLOWED)?;
        Ok(Self { method, tenant: Str::default(), task: decode(task), webhook: decode(webhook) })
    }

    /// The operation, from the path, the query and the body, in that order of precedence.
    fn request(self, version: Version, query: Option<&str>, body: &str) -> Result<Request, Error> {
        let query = query_as_json(query.unwrap_or_default());
        let mut request = match (self.method, version) {
            (Method::SendMessage, Version::V0_3) => {
                Request::SendMessage(json::parse::<proto::SendMessageRequest>(body)?.into())
            }
            (Method::SendStreamingMessage, Version::V0_3) => {
                Request::SendStreamingMessage(json::parse::<proto::SendMessageRequest>(body)?.into())
            }
            (Method::CreateTaskPushNotificationConfig, Version::V0_3) => {
                // The proto's body is the config, which the JavaScript SDK sends. The Python SDK sends the whole request.
                let mut whole: proto::CreateTaskPushNotificationConfigRequest = json::parse(body)?;
                if whole.config == Default::default() {
                    whole = proto::CreateTaskPushNotificationConfigRequest {
                        config: json::parse(body)?,
                        ..json::parse(&query)?
                    };
                }
                Request::CreateTaskPushNotificationConfig(whole.into())
            }
            (
                Method::SendMessage
                | Method::SendStreamingMessage
                | Method::CancelTask
                | Method::CreateTaskPushNotificationConfig,
                _,
            ) => self.method.parse(body)?,
            _ => self.method.parse(&query)?,
        };
        match &mut request {
            Request::GetTask(v1::GetTaskRequest { id, .. })
            | Request::CancelTask(v1::CancelTaskRequest { id, .. })
            | Request::SubscribeToTask(v1::SubscribeToTaskRequest { id, .. })
            | Request::CreateTaskPushNotificationConfig(v1::TaskPushNotificationConfig { task_id: id, .. })
            | Request::ListTaskPushNotificationConfigs(v1::ListTaskPushNotificationConfigsRequest {
                task_id: id,
                ..
            }) => {
                *id = self.task;
            }
            Request::GetTaskPushNotificationConfig(which) | Request::DeleteTaskPushNotificationConfig(which) => {
                (which.task_id, which.id) = (self.task, self.webhook);
            }
            _ => {}
        }
        if !self.tenant.is_empty() {
            *request.tenant_mut() = self.tenant;
        }
        Ok(request)
    }
}

fn decode(segment: &str) -> Str {
    (*percent_encoding::percent_decode_str(segment).decode_utf8_lossy()).into()
}

/// The query as an object, with the few fields that are not strings given their types.
fn query_as_json(query: &str) -> String {
    const TYPED: [&str; 4] = ["historylength", "pagesize", "includeartifacts", "status"];
    let pairs = form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty());
    let fields = pairs.map(|(key, value)| {
        let typed = TYPED.contains(&&*key.replace('_', "").to_ascii_lowercase());
        let parsed = typed.then(|| value.to_ascii_lowercase().parse::<Value>().ok()).flatten();
        (key.into_owned(), parsed.unwrap_or_else(|| value.into()))
    });
    Value::Object(fields.collect()).to_string()
}

fn write_0_3(result: Response) -> Vec<u8> {
    let task = |task| proto::Task::from(Arc::unwrap_or_clone(task));
    match result {
        Response::Sent(sent) => json::to_vec(&proto::StreamResponse::new(sent.into(), true)),
        Response::Task(found) => json::to_vec(&task(found)),
        // The text of 0.3 has this one list, as a bare array.
        Response::Tasks(page) => json::to_vec(&page.tasks.into_iter().map(task).collect::<Vec<_>>()),
        Response::Webhook(config) => json::to_vec(&proto::TaskPushNotificationConfig::from(config)),
        Response::Webhooks(page) => json::to_vec(&proto::ListTaskPushNotificationConfigResponse::from(page)),
        Response::Deleted {} => b"{}".into(),
        Response::Card(card) => json::to_vec(&v0_3::AgentCard::from(*card)),
    }
}

#[derive(Clone, Copy)]
struct Events(Version);

impl Format for Events {
    fn event(&self, out: &mut Vec<u8>, event: &Event, last: bool) {
        out.extend_from_slice(match self.0 {
            Version::V1 => sse::json_1_0(event),
            Version::V0_3 => sse::json_0_3(event, last, ["rest 0.3", "rest 0.3, final"], proto::StreamResponse::new),
        });
    }

    fn error(&self, error: &Error) -> Vec<u8> {
        json::to_vec(&if self.0 == Version::V1 { error.to_rest() } else { error.to_rest_0_3() })
    }
}

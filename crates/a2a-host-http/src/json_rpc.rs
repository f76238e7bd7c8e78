//! The JSON-RPC binding (§9).

use std::sync::Arc;

use a2a_host_core::{Event, Reply};
use a2a_host_types::{Error, ErrorKind, Version, json, v0_3};
use axum::{
    body::Body,
    extract::{Request, State},
    http::{StatusCode, request::Parts},
    response::Response,
};

use crate::{
    body,
    envelope::{self, Opened},
    reply,
    site::{Site, named_version},
    sse::{self, Format},
    toolnexus,
};

pub(crate) async fn serve(State(site): State<Arc<Site>>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let mut id = String::new();
    call(&site, request, body, &mut id).await.unwrap_or_else(|error| {
        let mut response = reply::json(failure(if id.is_empty() { "null" } else { &id }, &error));
        // Errors of the protocol travel in a 200. Those that proxies and HTTP clients act on keep their status.
        if error.kind() == ErrorKind::ContentTypeNotSupported && id.is_empty() {
            *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        } else if matches!(error.kind().http_status(), 401 | 403 | 413 | 429 | 503) {
            response = reply::with_status(response, &error);
        }
        response
    })
}

/// Sets `id` as soon as it is known, so that an error can carry it.
async fn call(site: &Site, request: Parts, body: Body, id: &mut String) -> Result<Response, Error> {
    let caller = site.admit(&request).await?;
    let body = body::read(&request, body, site.options.body_limit).await?;
    let text = json::check_within(&body, site.options.nesting_limit)?;
    let Opened { version, operation, polls } = envelope::open(site, named_version(&request), text, id)?;
    drop(body);
    let mut call = site.call(&request, caller, version);
    call.needs_task = polls;
    let response = match site.handle(request, &call, operation).await? {
        Reply::Stream(events) => sse::respond(events, Events { id: std::mem::take(id), version }, site),
        Reply::One(mut result) => {
            if polls {
                toolnexus::adapt(&mut result);
            }
            let mut out = Vec::with_capacity(1024);
            begin(&mut out, id, "result");
            match version {
                Version::V1 => json::write(&mut out, &result),
                Version::V0_3 => json::write(&mut out, &v0_3::RpcResult(result)),
            }
            out.push(b'}');
            reply::json(out)
        }
    };
    Ok(reply::with_extensions(response, &call))
}

/// Writes a response up to its result or error, which a closing brace must follow.
fn begin(out: &mut Vec<u8>, id: &str, member: &str) {
    for piece in [r#"{"jsonrpc":"2.0","id":"#, id, ",\"", member, "\":"] {
        out.extend_from_slice(piece.as_bytes());
    }
}

fn failure(id: &str, error: &Error) -> Vec<u8> {
    let mut out = Vec::new();
    begin(&mut out, id, "error");
    json::write(&mut out, &error.to_json_rpc());
    out.push(b'}');
    out
}

struct Events {
    id: String,
    version: Version,
}

impl Format for Events {
    fn event(&self, out: &mut Vec<u8>, event: &Event, last: bool) {
        begin(out, &self.id, "result");
        out.extend_from_slice(match self.version {
            Version::V1 => sse::json_1_0(event),
            Version::V0_3 => sse::json_0_3(event, last, ["json 0.3", "json 0.3, final"], v0_3::Event::new),
        });
        out.push(b'}');
    }

    fn error(&self, error: &Error) -> Vec<u8> {
        failure(&self.id, error)
    }
}

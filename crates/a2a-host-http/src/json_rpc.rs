//! The JSON-RPC binding (§9).

use std::sync::Arc;

use a2a_host_core::{Event, Reply};
use a2a_host_types::{Error, ErrorKind, Method, Version, json, v0_3};
use axum::{
    body::Body,
    extract::{Request, State},
    http::{StatusCode, request::Parts},
    response::Response,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    body, reply,
    site::{Site, named_version},
    sse::{self, Format},
    toolnexus,
};

/// The id is repeated in every event of a stream.
const LONGEST_ID: usize = 1024;

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
}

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
    let (name, params) = open(json::check_within(&body, site.options.nesting_limit)?, id)?;
    let named = named_version(&request)?;
    let toolnexus = named.is_none().then(|| toolnexus::parse(&name, params)).flatten();
    let polls = toolnexus.is_some();
    let (version, operation) = match toolnexus {
        Some(operation) => (site.served(Version::V0_3)?, operation?),
        None => match dialect(site, named, &name)? {
            (method, Version::V1) => (Version::V1, method.parse(params)?),
            (method, Version::V0_3) => (Version::V0_3, v0_3::parse_params(method, params)?),
        },
    };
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

/// Reads the envelope, and returns the method's name and its parameters.
fn open<'a>(text: &'a str, id: &mut String) -> Result<(String, &'a str), Error> {
    let invalid = |why: &str| Error::new(ErrorKind::InvalidRequest, why);
    if !text.trim_ascii_start().starts_with('{') {
        json::parse::<&RawValue>(text)?;
        return Err(invalid("The request must be one JSON object; batches are not served"));
    }
    let envelope: Envelope = json::parse(text).map_err(|error| match error.kind() {
        ErrorKind::Parse => error,
        _ => invalid(error.message()),
    })?;
    let given = envelope.id.map_or("null", RawValue::get);
    if given.starts_with(['{', '[', 't', 'f']) || given.len() > LONGEST_ID {
        return Err(invalid(&format!("id: must be a number, or a string of up to {LONGEST_ID} bytes")).at("id"));
    }
    id.push_str(given);
    if envelope.jsonrpc.map(RawValue::get) != Some("\"2.0\"") {
        return Err(invalid("jsonrpc: must be \"2.0\"").at("jsonrpc"));
    }
    let name = envelope.method.and_then(|name| serde_json::from_str(name.get()).ok());
    let name = name.ok_or_else(|| invalid("method: must be a string").at("method"))?;
    Ok((name, envelope.params.map_or("{}", RawValue::get)))
}

/// Decides which operation a method's name means, and in which version.
fn dialect(site: &Site, named: Option<Version>, name: &str) -> Result<(Method, Version), Error> {
    let version = named.unwrap_or(Version::V0_3);
    if let Some(method) = Method::from_json_rpc(name, version) {
        return Ok((method, site.served(version)?));
    }
    let other = if version == Version::V1 { Version::V0_3 } else { Version::V1 };
    Err(match Method::from_json_rpc(name, other) {
        None => Error::new(ErrorKind::MethodNotFound, format!("Method not found: {name:.100}")),
        Some(_) => Error::new(
            if named.is_none() { ErrorKind::VersionNotSupported } else { ErrorKind::MethodNotFound },
            format!("{name} is a method of A2A {other}; send the header A2A-Version: {other}"),
        ),
    })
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

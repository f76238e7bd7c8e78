use a2a_host_core::Call;
use a2a_host_types::{Error, ErrorKind, json};
use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header},
    response::Response,
};

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub(crate) fn json(body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, JSON);
    response
}

/// Gives a response the error's HTTP status, and tells the client when to try again if that can help.
pub(crate) fn with_status(mut response: Response, error: &Error) -> Response {
    *response.status_mut() = StatusCode::from_u16(error.kind().http_status()).expect("the table holds statuses");
    if error.kind().is_retryable() {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    if error.kind() == ErrorKind::Unauthenticated {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// Tells the client which extensions were activated.
pub(crate) fn with_extensions(mut response: Response, call: &Call) -> Response {
    if let Some(Ok(list)) = call.activated().map(TryInto::try_into) {
        response.headers_mut().insert(call.version.extensions_header(), list);
    }
    response
}

/// An error outside JSON-RPC.
pub(crate) fn error(error: &Error) -> Response {
    with_status(json(json::to_vec(&error.to_rest())), error)
}

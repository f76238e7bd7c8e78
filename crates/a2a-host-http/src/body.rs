use std::time::Duration;

use a2a_host_types::{Error, ErrorKind};
use axum::{
    body::Body,
    http::{header, request::Parts},
};
use bytes::{Bytes, BytesMut};
use http_body::Body as _;
use http_body_util::BodyExt;

/// Reads a body that says that it is JSON, and is within the limit.
pub(crate) async fn read(request: &Parts, mut body: Body, limit: usize) -> Result<Bytes, Error> {
    let stated = request.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let essence = stated.split(';').next().unwrap_or_default().trim();
    if !["application/json", "application/a2a+json"].iter().any(|json| json.eq_ignore_ascii_case(essence)) {
        let why = format!("The Content-Type must be application/json, not {stated:.100?}");
        return Err(refuse(body, Error::new(ErrorKind::ContentTypeNotSupported, why)));
    }
    let mut whole = BytesMut::new();
    loop {
        let expected = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if whole.len().saturating_add(expected) > limit {
            let why = format!("The body is larger than the limit of {limit} bytes");
            return Err(refuse(body, Error::new(ErrorKind::TooLarge, why)));
        }
        let Some(frame) = body.frame().await else { return Ok(whole.freeze()) };
        let frame = frame.map_err(|error| Error::new(ErrorKind::Parse, format!("The body broke off: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        if whole.is_empty() && body.is_end_stream() && data.len() <= limit {
            return Ok(data);
        }
        whole.reserve(expected);
        whole.extend_from_slice(&data);
    }
}

/// Discards the rest of a body for a while. Closing at once would reset a client that is still sending, and it would
/// never read the error.
fn refuse(mut body: Body, error: Error) -> Error {
    let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(tokio::time::timeout(Duration::from_secs(5), discard));
    error
}

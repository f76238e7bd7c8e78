use a2a_host_types::json;
use reqwest::{RequestBuilder, Response, header::HeaderMap};
use url::Url;

use super::reply;
use crate::Error;

/// Where requests go, and what goes with each.
pub(crate) struct Http {
    pub client: reqwest::Client,
    pub url: Url,
    pub headers: HeaderMap,
    pub size_limit: usize,
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() { Self::Unreachable(error.into()) } else { Self::Interrupted(error.into()) }
    }
}

pub(super) fn with_json(request: RequestBuilder, body: Vec<u8>) -> RequestBuilder {
    request.header("content-type", "application/json").body(body)
}

pub(super) fn too_large(what: &str, limit: usize) -> Error {
    Error::invalid(format_args!("{what} is larger than the limit of {limit} bytes"))
}

impl Http {
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        Ok(request.headers(self.headers.clone()).send().await?)
    }

    /// The body of a success, or else the error that the response stands for.
    pub(crate) async fn success(&self, mut response: Response) -> Result<String, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.size_limit {
                return Err(too_large("it", self.size_limit));
            }
            body.extend_from_slice(&chunk);
        }
        if !response.status().is_success() {
            return Err(reply::error(&String::from_utf8_lossy(&body), Some(response.status().as_u16())));
        }
        json::check(&body).map_err(Error::invalid)?;
        String::from_utf8(body).map_err(Error::invalid)
    }
}

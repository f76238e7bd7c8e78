//! One request and its reply, on each binding.

#[cfg(feature = "grpc")]
mod grpc;
mod http;
mod json_rpc;
mod reply;
mod rest;
mod sse;

use a2a_host_types::{
    Request, Response, Version,
    v1::{AgentInterface, StreamResponse},
};
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

pub(crate) use self::{http::Http, reply::read_card};
use crate::Error;

/// Events as they come, each with its id if the binding has ids.
pub(crate) type RawEvents = BoxStream<'static, Result<(Option<String>, StreamResponse), Error>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binding {
    JsonRpc,
    Rest,
    Grpc,
}

impl Binding {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match &*name.to_ascii_uppercase() {
            AgentInterface::JSON_RPC => Some(Self::JsonRpc),
            AgentInterface::REST => Some(Self::Rest),
            AgentInterface::GRPC if cfg!(feature = "grpc") => Some(Self::Grpc),
            _ => None,
        }
    }
}

pub(crate) enum Transport {
    Json(Http, reply::Dialect),
    #[cfg(feature = "grpc")]
    Grpc(grpc::Grpc),
}

impl Transport {
    pub(crate) fn new(binding: Binding, version: Version, http: Http) -> Result<Self, Error> {
        match binding {
            #[cfg(feature = "grpc")]
            Binding::Grpc => grpc::Grpc::new(version, http).map(Self::Grpc),
            _ => Ok(Self::Json(http, reply::Dialect { version, enveloped: binding == Binding::JsonRpc })),
        }
    }

    pub(crate) async fn call(&self, request: Request) -> Result<Response, Error> {
        match self {
            Self::Json(http, dialect) => {
                let method = request.method();
                dialect.response(method, &http.success(send(http, *dialect, request, None).await?).await?)
            }
            #[cfg(feature = "grpc")]
            Self::Grpc(grpc) => grpc.call(request).await,
        }
    }

    /// Opens a stream and waits for its first event, so that a refusal in any form is this call's error.
    pub(crate) async fn stream(&self, request: Request, last_event: Option<&str>) -> Result<RawEvents, Error> {
        let mut events = match self {
            Self::Json(http, dialect) => {
                sse::events(http, send(http, *dialect, request, last_event).await?, *dialect).await?
            }
            #[cfg(feature = "grpc")]
            Self::Grpc(grpc) => grpc.stream(request).await?,
        };
        let first =
            events.next().await.ok_or_else(|| Error::Interrupted("the stream ended with no event".into()))??;
        Ok(stream::iter([Ok(first)]).chain(events).boxed())
    }
}

async fn send(
    http: &Http,
    dialect: reply::Dialect,
    request: Request,
    last_event: Option<&str>,
) -> Result<reqwest::Response, Error> {
    let accept = if request.method().is_streaming() { "text/event-stream" } else { "application/json" };
    let built = if dialect.enveloped { json_rpc::request } else { rest::request }(http, dialect.version, request)?;
    let built = last_event.into_iter().fold(built, |built, id| built.header("last-event-id", id));
    http.send(built.header("accept", accept)).await
}

//! One interface of the server under test. Requests and replies are plain JSON values in the form of 1.0, and none of
//! the product's types or codecs is used, so that a fault in those shows.

mod grpc;
mod http;
pub mod old;
pub mod shape;

use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream::BoxStream};
use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    JsonRpc,
    Rest,
    Grpc,
}

#[derive(Clone)]
pub struct Wire {
    pub binding: Binding,
    /// Whether the version is 0.3.
    pub old: bool,
    pub url: String,
    pub tenant: String,
    pub headers: HeaderMap,
    pub http: reqwest::Client,
    /// What was wrong with the form of any reply so far.
    pub problems: Arc<Mutex<Vec<String>>>,
}

/// An error as it came.
#[derive(Debug, Default)]
pub struct Refusal {
    /// The JSON-RPC code, the HTTP status or the gRPC code. `None` if the exchange itself failed.
    pub code: Option<i64>,
    /// From its `google.rpc.ErrorInfo`.
    pub reason: Option<String>,
    pub text: String,
}

impl Refusal {
    fn broken(cause: impl std::fmt::Debug) -> Self {
        Self { text: format!("{cause:?}"), ..Self::default() }
    }
}

pub type Replies = BoxStream<'static, Result<Value, Refusal>>;

impl Wire {
    pub fn name(&self) -> String {
        let binding = ["JSON-RPC", "REST", "gRPC"][self.binding as usize];
        format!("{binding} {}", if self.old { "0.3" } else { "1.0" })
    }

    /// The same interface with a header set, or without it.
    pub fn with_header(&self, name: &'static str, value: Option<&str>) -> Self {
        let mut wire = self.clone();
        wire.headers.remove(name);
        wire.headers.extend(
            value
                .and_then(|value| Some((name.try_into().ok()?, value.try_into().ok()?)))
                .map(|(name, value)| (Some(name), value)),
        );
        wire
    }

    pub fn extensions_header(&self) -> &'static str {
        if self.old { "x-a2a-extensions" } else { "a2a-extensions" }
    }

    /// The response's headers, and its one result or its events.
    pub async fn exchange(&self, method: &'static str, mut params: Value) -> Result<(HeaderMap, Replies), Refusal> {
        if !self.tenant.is_empty() && !self.old {
            params["tenant"] = self.tenant.clone().into();
        }
        let (headers, replies) = match self.binding {
            Binding::Grpc => grpc::exchange(self, method, params).await?,
            _ => http::exchange(self, method, params).await?,
        };
        let wire = self.clone();
        Ok((headers, replies.map(move |reply| reply.map(|reply| wire.read(method, reply))).boxed()))
    }

    pub async fn call(&self, method: &'static str, params: Value) -> Result<Value, Refusal> {
        self.exchange(method, params)
            .await?
            .1
            .next()
            .await
            .unwrap_or_else(|| Err(Refusal::broken("there was no reply")))
    }

    /// Checks a reply's form, and gives it the form of 1.0.
    fn read(&self, method: &str, mut reply: Value) -> Value {
        let mut problems = Vec::new();
        let is_old_card = self.old && method == "GetExtendedAgentCard";
        if self.old && self.binding == Binding::Rest && !is_old_card && !reply.is_null() {
            shape::check(&shape::method(method, true).output(), &reply, method, &mut problems);
        }
        if self.old {
            reply =
                old::Old { tagged: self.binding == Binding::JsonRpc, problems: &mut problems }.response(method, reply);
        }
        let mut checked = reply.clone();
        checked.as_object_mut().filter(|_| self.old).map(|event| event.remove("final"));
        let is_empty = reply.is_null() && method.starts_with("Delete");
        if !is_old_card && !is_empty {
            shape::check(&shape::method(method, false).output(), &checked, method, &mut problems);
        }
        self.note(problems);
        reply
    }

    fn note(&self, problems: impl IntoIterator<Item = String>) {
        self.problems.lock().expect("nothing panics with the lock").extend(problems);
    }
}

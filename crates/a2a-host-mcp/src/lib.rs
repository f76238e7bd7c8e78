//! A stateless [MCP](https://modelcontextprotocol.io) endpoint, whose tools are closures or the agent itself.
//!
//! ```
//! use a2a_host_mcp::Mcp;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Sum {
//!     a: i32,
//!     b: i32,
//! }
//!
//! let add = async |Sum { a, b }| Ok((i64::from(a) + i64::from(b)).to_string());
//! let router: axum::Router = Mcp::new("sums", "1.0.0").tool("add", "Adds two numbers", add).router(1 << 20);
//! ```

mod agent;
mod handler;

use std::{sync::Arc, time::Duration};

use a2a_host_core::{BoxError, Host};
use axum::Router;
use futures_util::{FutureExt, future::BoxFuture};
use rmcp::{
    RoleServer,
    handler::server::common::schema_for_input,
    model::{self, CallToolResult, ContentBlock, Implementation},
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

type Context = RequestContext<RoleServer>;
type Run = Box<dyn Fn(Value, Context) -> BoxFuture<'static, Result<CallToolResult, BoxError>> + Send + Sync>;
type Hook = Box<dyn Fn(&ToolCall) + Send + Sync>;

/// The tools to offer.
pub struct Mcp {
    about: Implementation,
    tools: Vec<(model::Tool, Run)>,
    only: Option<Vec<String>>,
    on_call: Option<Hook>,
}

/// A call of a tool that has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's name.
    pub name: String,
    /// How long it took.
    pub took: Duration,
    /// Whether the client was told of an error.
    pub is_error: bool,
}

impl Mcp {
    /// An endpoint with no tools, and the name and version that it gives clients.
    pub fn new(name: &str, version: &str) -> Self {
        Self { about: Implementation::new(name, version), tools: Vec::new(), only: None, on_call: None }
    }

    /// Adds a tool, or replaces the one of this name. The client gets its text, or its error's text marked as an error.
    ///
    /// # Panics
    ///
    /// If `Input` is not a JSON object, which MCP requires.
    pub fn tool<Input, Call>(
        self,
        name: &str,
        description: &str,
        call: impl Fn(Input) -> Call + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema + 'static,
        Call: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        let as_result = |text: String| CallToolResult::success(vec![ContentBlock::text(text)]);
        self.add(name, description, move |input, _| call(input).map(move |text| text.map(as_result)))
    }

    /// Adds the tool `ask`, which sends the host's agent a message.
    pub fn agent(self, host: &Host) -> Self {
        let (about, host) = (host.profile(), host.clone());
        let description = format!("Sends a message to {} and returns its answer. {}", about.name, about.description);
        self.add("ask", &description, move |input, context| agent::ask(host.clone(), input, context))
    }

    /// Offers only the tools with these names, whenever they are added.
    pub fn only(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { only: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Calls `hook` after each call of a tool that is offered. Its panic does not reach the client.
    pub fn on_call(self, hook: impl Fn(&ToolCall) + Send + Sync + 'static) -> Self {
        Self { on_call: Some(Box::new(hook)), ..self }
    }

    /// The route `/mcp`, for bodies of up to `body_limit` bytes. It checks neither `Host` nor `Origin`, so put it behind
    /// `a2a_host_http::Site::guard`. The agent's caller is the [`Caller`](a2a_host_core::Caller) in a request's extensions.
    pub fn router(mut self, body_limit: usize) -> Router {
        if let Some(only) = &self.only {
            self.tools.retain(|(tool, _)| only.iter().any(|name| *name == tool.name));
        }
        let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
        let config = config.disable_allowed_hosts().with_max_request_body_bytes(body_limit);
        let (handler, sessions) = (Arc::new(self), Arc::new(NeverSessionManager::default()));
        let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
        Router::new().route_service("/mcp", service.clone()).route_service("/mcp/", service)
    }

    fn add<Input, Call>(
        mut self,
        name: &str,
        description: &str,
        call: impl Fn(Input, Context) -> Call + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema + 'static,
        Call: Future<Output = Result<CallToolResult, BoxError>> + Send + 'static,
    {
        let schema = schema_for_input::<Input>().expect("a tool's input is an object");
        let run = move |arguments, context| match serde_json::from_value(arguments) {
            Ok(input) => call(input, context).boxed(),
            Err(error) => async move { Err(format!("Invalid arguments: {error}").into()) }.boxed(),
        };
        self.tools.retain(|(tool, _)| tool.name != name);
        self.tools.push((model::Tool::new(name.to_owned(), description.to_owned(), schema), Box::new(run)));
        self
    }
}

impl std::fmt::Debug for Mcp {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.tools.iter().map(|(tool, _)| &tool.name)).finish()
    }
}

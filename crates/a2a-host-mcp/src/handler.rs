//! Answers MCP's requests.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Instant,
};

use futures_util::FutureExt;
use rmcp::{
    ErrorData, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig,
    },
};

use crate::{Context, Mcp, ToolCall};

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(self.about.clone())
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|(tool, _)| tool.clone()).collect()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let (name, start) = (request.name.into_owned(), Instant::now());
        let Some((_, run)) = self.tools.iter().find(|(tool, _)| tool.name == name) else {
            return Err(ErrorData::invalid_params(format!("Unknown tool: {name:.100}"), None));
        };
        let call = async { run(request.arguments.unwrap_or_default().into(), context).await };
        let result =
            AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|_| Err("The tool failed unexpectedly.".into()));
        let result = result.unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error.to_string())]));
        let ended = ToolCall { name, took: start.elapsed(), is_error: result.is_error == Some(true) };
        if catch_unwind(AssertUnwindSafe(|| self.on_call.iter().for_each(|hook| hook(&ended)))).is_err() {
            tracing::error!(tool = ended.name, "the on_call hook panicked");
        }
        Ok(result.into())
    }
}

//! The few messages of ACP version 1 that the bridge reads. Every field is optional, because agents differ.

use a2a_host_types::{Blob, Json, Str};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

pub(super) const VERSION: u64 = 1;

/// A line from the agent. Its request ids overlap ours, so only `method` tells a request from a response.
#[derive(Deserialize)]
pub(super) struct Frame<'a> {
    pub id: Option<Value>,
    pub method: Option<std::borrow::Cow<'a, str>>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    pub result: Option<Json>,
    pub error: Option<Value>,
}

macro_rules! lenient {
    ($($item:item)*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $item
    )*};
}

lenient! {
    pub(super) struct Initialized {
        pub protocol_version: u64,
        pub agent_info: Option<AgentInfo>,
        pub agent_capabilities: Capabilities,
    }

    pub(super) struct AgentInfo {
        pub name: Str,
        pub title: Option<Str>,
        pub version: Option<Str>,
    }

    pub(super) struct Capabilities {
        pub load_session: bool,
        pub prompt_capabilities: PromptCapabilities,
        pub session_capabilities: SessionCapabilities,
    }

    #[derive(Clone, Copy)]
    pub(super) struct PromptCapabilities {
        pub image: bool,
        pub audio: bool,
        pub embedded_context: bool,
    }

    pub(super) struct SessionCapabilities {
        pub resume: Option<IgnoredAny>,
        pub close: Option<IgnoredAny>,
    }

    /// The result of `session/new`, `session/resume` and `session/load`.
    pub(super) struct Opened {
        pub session_id: Str,
        pub config_options: Option<Vec<ConfigOption>>,
    }

    pub(super) struct ConfigOption {
        pub id: String,
        pub category: Option<String>,
        pub current_value: Value,
    }

    pub(super) struct Finished {
        pub stop_reason: String,
        pub usage: Option<Usage>,
    }

    /// The parameters of everything that the agent sends about a session.
    pub(super) struct Notice {
        pub session_id: Str,
        pub update: Option<Box<Update>>,
        // Of a permission request.
        pub tool_call: Option<Box<Update>>,
        pub options: Vec<PermissionOption>,
        // Of the dsh plugin's notifications.
        pub kind: Str,
        pub text: String,
        pub message_id: Str,
        pub usage: Option<Box<Usage>>,
        pub outcome: Value,
    }

    pub(super) struct Update {
        pub session_update: Str,
        /// One block in a chunk, and a list in a tool call.
        pub content: Option<Json>,
        pub message_id: Option<Str>,
        pub tool_call_id: Str,
        pub name: Option<String>,
        pub title: Option<String>,
        pub status: Option<String>,
        pub raw_input: Option<Json>,
        pub raw_output: Option<Json>,
        pub entries: Option<Json>,
        #[serde(rename = "_meta")]
        pub meta: Value,
    }

    pub(super) struct PermissionOption {
        pub option_id: String,
        pub kind: String,
    }

    /// A content block, a resource inside one, or an item of a tool's output.
    pub(super) struct Block {
        pub text: Option<String>,
        #[serde(alias = "blob")]
        pub data: Option<Blob>,
        pub uri: Option<Str>,
        pub name: Option<Str>,
        pub mime_type: Option<Str>,
        #[serde(alias = "resource")]
        pub content: Option<Box<Block>>,
    }

    /// Tokens, under dsh's names, which clients get, or under ACP's.
    #[derive(Clone, Copy, Serialize)]
    pub(super) struct Usage {
        pub input_tokens: u64,
        pub output_tokens: u64,
        #[serde(alias = "cachedReadTokens", skip_serializing_if = "Option::is_none")]
        pub cache_read_tokens: Option<u64>,
        #[serde(alias = "cachedWriteTokens", skip_serializing_if = "Option::is_none")]
        pub cache_write_tokens: Option<u64>,
        #[serde(alias = "thoughtTokens", skip_serializing_if = "Option::is_none")]
        pub reasoning_tokens: Option<u64>,
    }
}

impl Usage {
    pub(super) fn plus(self, more: Self) -> Self {
        let add = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        Self {
            input_tokens: self.input_tokens.saturating_add(more.input_tokens),
            output_tokens: self.output_tokens.saturating_add(more.output_tokens),
            cache_read_tokens: add(self.cache_read_tokens, more.cache_read_tokens),
            cache_write_tokens: add(self.cache_write_tokens, more.cache_write_tokens),
            reasoning_tokens: add(self.reasoning_tokens, more.reasoning_tokens),
        }
    }
}

/// The text of a JSON-RPC error. Several agents say only "Internal error", and give the reason in `data.details`.
pub(super) fn error_text(error: &Value) -> String {
    let message = error["message"].as_str().unwrap_or("Error");
    match error["data"]["details"].as_str().or(error["data"].as_str()) {
        Some(details) if !message.contains(details) => format!("{message:.2000}: {details:.2000}"),
        _ => format!("{message:.2000}"),
    }
}

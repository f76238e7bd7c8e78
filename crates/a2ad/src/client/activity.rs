//! What a coding agent's progress and questions mean. Any other agent's are plain text.

use std::io;

use a2a_host::types::{
    Metadata,
    v1::{Message, Part},
};
use serde_json::{Value, json};

use super::screen::{BAD, DIM, Screen, TOOL, glimpse};

/// The kind of progress that an event's metadata names, in either style.
pub fn kind(metadata: Option<&Metadata>) -> String {
    let tag = metadata.and_then(|metadata| metadata.get::<Value>("activity").or_else(|| metadata.get("dshAgent")));
    tag.unwrap_or_default()["kind"].as_str().unwrap_or_default().to_owned()
}

fn data(message: &Message) -> Value {
    message.parts.iter().find_map(Part::as_data).and_then(|data| data.parse().ok()).unwrap_or_default()
}

pub fn show(screen: &mut Screen, kind: &str, message: &Message) -> io::Result<()> {
    let data = data(message);
    let brief = |value: &Value| glimpse(value.as_str().unwrap_or_default(), 200);
    match kind {
        "thought" => screen.aside(DIM, &message.text()),
        "tool-call" => screen.note(TOOL, &format!("> {} {}", brief(&data["name"]), brief(&data["arguments"]))),
        "tool-result" => {
            screen.note(if data["isError"] == true { BAD } else { DIM }, &format!("< {}", brief(&data["result"])))
        }
        "plan" => data["entries"].as_array().into_iter().flatten().try_for_each(|step| {
            let mark = if step["status"] == "completed" { 'x' } else { ' ' };
            screen.note(DIM, &format!("[{mark}] {}", brief(&step["content"])))
        }),
        _ if data.is_null() => screen.note(DIM, &message.text()),
        _ => screen.note(DIM, format!("{} {}", message.text(), glimpse(&data.to_string(), 200)).trim_start()),
    }
}

/// The tokens that a turn has used, for people.
pub fn usage(metadata: Option<&Metadata>) -> Option<String> {
    let usage = metadata?.get::<Value>("usage")?;
    Some(format!("{} tokens in, {} out", usage["inputTokens"].as_u64()?, usage["outputTokens"].as_u64()?))
}

/// A request for permission to use a tool.
pub struct Approval {
    id: Value,
    pub tool: String,
}

impl Approval {
    pub fn asked_in(message: &Message) -> Option<Self> {
        let mut data = data(message);
        Some(Self { tool: glimpse(data["toolName"].as_str()?, 60), id: data.get_mut("requestId")?.take() })
    }

    /// It names its request, so a late one cannot allow the next.
    pub fn reply(&self, allowed: bool) -> Part {
        Part::data(json!({"requestId": self.id, "outcome": if allowed { "allowed-once" } else { "rejected" }}))
    }
}

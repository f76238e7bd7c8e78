//! Permission requests. No reply can grant more than one use of one tool.

use std::str::FromStr;

use a2a_host_core::Turn;
use a2a_host_types::{
    Str, new_id,
    v1::{Message, Part},
};
use serde_json::{Value, json};

use super::{AcpOptions, connection::Connection, protocol::PermissionOption, translate::Tool};

/// What happens when an agent asks for permission to use a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approvals {
    /// The task goes `input-required`, and the client decides. Silence rejects.
    Ask,
    /// Every request is rejected.
    Deny,
    /// Every request is allowed.
    Allow,
}

impl FromStr for Approvals {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "ask" => Ok(Self::Ask),
            "deny" => Ok(Self::Deny),
            "allow" => Ok(Self::Allow),
            _ => Err("expected ask, deny or allow"),
        }
    }
}

pub(super) struct Request {
    pub id: Value,
    pub options: Vec<PermissionOption>,
    pub tool: Tool,
}

pub(super) struct Question {
    request_id: Str,
    parts: Vec<Part>,
}

impl Request {
    pub(super) fn question(&self) -> Question {
        let (request_id, Tool { id, name, title, input, .. }) = (new_id(), &self.tool);
        let given = input.as_ref().and_then(|input| input.parse::<Value>().ok()).unwrap_or_default();
        let reason = given["justification"].as_str().or(Some(title.as_str()).filter(|title| title != name));
        let mut data = json!({"requestId": request_id, "toolName": name});
        for (key, value) in [("reason", reason), ("callId", Some(id.as_str()))] {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                data[key] = value.into();
            }
        }
        // The arguments are shown whole: a person cannot approve what they cannot see.
        let arguments = input.as_ref().map_or(String::new(), |input| format!(" with {}", input.as_str()));
        let text = format!("The agent asks to use {name:?}{arguments}. Reply yes or no.");
        Question { request_id, parts: vec![Part::text(text), Part::data(data)] }
    }

    /// Picks the option by its kind, since ids differ between agents. `None` cancels the request.
    pub(super) async fn answer(self, connection: &Connection, allowed: Option<bool>) {
        let kind = allowed.map(|allowed| if allowed { "allow_once" } else { "reject_once" });
        let option = self.options.iter().find(|option| Some(&*option.kind) == kind);
        connection.permit(self.id, option.map(|option| &*option.option_id)).await;
    }
}

/// Whether the tool may be used. `None` if nobody said.
///
/// After a question has `lapsed`, a bare yes may be the late answer to that one, so it only asks again.
pub(super) async fn decide(question: Question, mut lapsed: bool, turn: &Turn, options: &AcpOptions) -> Option<bool> {
    let ask = async {
        loop {
            let message = Message { message_id: new_id(), parts: question.parts.clone(), ..Message::default() };
            let reply = turn.ask(message).await.ok()?;
            let unsure = std::mem::take(&mut lapsed) && reply.parts.iter().all(|part| part.as_data().is_none());
            if let Some(allowed) = verdict(&reply, &question.request_id).filter(|&allowed| !(allowed && unsure)) {
                return Some(allowed);
            }
        }
    };
    match options.approvals {
        Approvals::Ask => tokio::time::timeout(options.approval_timeout, ask).await.ok().flatten(),
        Approvals::Deny => Some(false),
        Approvals::Allow => Some(true),
    }
}

/// What a reply decides. A data part, which names its request, outranks text.
fn verdict(reply: &Message, request_id: &str) -> Option<bool> {
    let Some(data) = reply.parts.iter().find_map(Part::as_data) else {
        return ["no", "yes"].iter().position(|word| word.eq_ignore_ascii_case(reply.text().trim())).map(|at| at == 1);
    };
    let data = data.parse::<Value>().ok().filter(|data| data["requestId"] == request_id)?;
    ["rejected", "allowed-once"].iter().position(|outcome| data["outcome"] == *outcome).map(|at| at == 1)
}

//! What cases are written with.

use futures_util::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use crate::conformance::{
    target::Target,
    wire::{Binding, Refusal, Replies, Wire},
};

/// Declares a module's cases: `name: section level, what 0.3 says, where it runs => body`.
macro_rules! cases {
    ($($name:literal: $section:literal $level:ident, $old:expr, $on:expr => |$probe:ident| $body:block)*) => {
        pub(super) const CASES: &[super::Case] = &[$(super::Case {
            name: $name,
            section: $section,
            level: super::Level::$level,
            old: { use super::Old::*; $old },
            on: { use super::On::*; $on },
            run: |$probe| Box::pin(async move { $body; Ok(()) }),
        },)*];
    };
}

/// Fails the case unless the condition holds.
macro_rules! check {
    ($condition:expr, $($why:tt)*) => {
        if !$condition {
            return Err(super::Verdict::Fail(format!($($why)*)));
        }
    };
}

/// Skips the case unless the condition holds.
macro_rules! need {
    ($condition:expr, $($why:tt)*) => {
        if !$condition {
            return Err(super::Verdict::Skip(format!($($why)*)));
        }
    };
}

#[derive(Debug)]
pub enum Verdict {
    Fail(String),
    /// This server or its agent cannot be made to show it.
    Skip(String),
}

impl From<Refusal> for Verdict {
    fn from(refusal: Refusal) -> Self {
        Self::Fail(format!("refused: {}", refusal.text))
    }
}

impl From<reqwest::Error> for Verdict {
    fn from(error: reqwest::Error) -> Self {
        Self::Fail(format!("{error:?}"))
    }
}

/// An error's reason, and its code in JSON-RPC, REST and gRPC (§5.4).
pub struct Expected(pub &'static str, [i64; 3]);

pub const NOT_FOUND: Expected = Expected("TASK_NOT_FOUND", [-32001, 404, 5]);
pub const NOT_CANCELABLE: Expected = Expected("TASK_NOT_CANCELABLE", [-32002, 400, 9]);
pub const NO_PUSH: Expected = Expected("PUSH_NOTIFICATION_NOT_SUPPORTED", [-32003, 400, 9]);
pub const UNSUPPORTED: Expected = Expected("UNSUPPORTED_OPERATION", [-32004, 400, 9]);
pub const BAD_MEDIA_TYPE: Expected = Expected("CONTENT_TYPE_NOT_SUPPORTED", [-32005, 400, 3]);
pub const NEEDS_EXTENSION: Expected = Expected("EXTENSION_SUPPORT_REQUIRED", [-32008, 400, 9]);
pub const BAD_VERSION: Expected = Expected("VERSION_NOT_SUPPORTED", [-32009, 400, 9]);
pub const INVALID: Expected = Expected("", [-32602, 400, 3]);

pub struct Probe<'a> {
    pub target: &'a Target,
    pub wire: Wire,
}

pub fn unique() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The parameters of a send that names a scenario, by id and by text.
pub fn scenario(name: &str) -> Value {
    let message = json!({"messageId": format!("tck-{name}-{}", unique()), "role": "ROLE_USER", "parts": [{"text": format!("tck-{name}")}]});
    json!({"message": message})
}

/// `params` with the value at a dotted path set.
pub fn with(mut params: Value, path: &str, value: impl Into<Value>) -> Value {
    *path.split('.').fold(&mut params, |object, key| &mut object[key]) = value.into();
    params
}

pub fn to_task(name: &str, task: &Value) -> Value {
    with(scenario(name), "message.taskId", task["id"].clone())
}

pub fn at_once(params: Value) -> Value {
    with(params, "configuration.returnImmediately", true)
}

pub fn id(task: &Value) -> Value {
    json!({"id": task["id"]})
}

/// The state of a task or of an event, without its prefix. Empty if it has none.
pub fn state(value: &Value) -> &str {
    let statuses = [&value["status"], &value["task"]["status"], &value["statusUpdate"]["status"]];
    statuses
        .into_iter()
        .find_map(|status| status["state"].as_str())
        .unwrap_or_default()
        .trim_start_matches("TASK_STATE_")
}

pub fn is_terminal(state: &str) -> bool {
    matches!(state, "COMPLETED" | "FAILED" | "CANCELED" | "REJECTED")
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(artifact: &Value) -> String {
    list(&artifact["parts"]).iter().filter_map(|part| part["text"].as_str()).collect()
}

pub async fn first(events: &mut Replies) -> Result<Value, Verdict> {
    Ok(events.next().await.ok_or(Verdict::Fail("the stream ended early".into()))??)
}

pub async fn rest(events: Replies) -> Result<Vec<Value>, Verdict> {
    Ok(events.try_collect().await?)
}

impl Probe<'_> {
    pub fn with_header(&self, name: &'static str, value: Option<&str>) -> Self {
        Self { target: self.target, wire: self.wire.with_header(name, value) }
    }

    pub fn can(&self, capability: &str) -> bool {
        self.target.card["capabilities"][capability] == true
    }

    pub async fn call(&self, method: &'static str, params: Value) -> Result<Value, Verdict> {
        Ok(self.wire.call(method, params).await?)
    }

    pub async fn stream(&self, method: &'static str, params: Value) -> Result<Replies, Verdict> {
        need!(self.can("streaming"), "the card says that the agent does not stream");
        Ok(self.wire.exchange(method, params).await?.1)
    }

    pub async fn get(&self, task: &Value) -> Result<Value, Verdict> {
        // 0.3's proto cannot leave the length out, and some servers take its zero for no history.
        let proto = self.wire.old && self.wire.binding != Binding::JsonRpc;
        self.call("GetTask", if proto { with(id(task), "historyLength", 100) } else { id(task) }).await
    }

    /// The task that a send gives.
    pub async fn task(&self, params: Value) -> Result<Value, Verdict> {
        let sent = self.call("SendMessage", params).await?;
        check!(
            sent["task"].is_object() || sent["message"].is_object(),
            "a send gave neither a task nor a message: {sent}"
        );
        need!(sent["task"].is_object(), "the agent answers with a message, not a task");
        Ok(sent["task"].clone())
    }

    /// A task that a scenario leaves in a state.
    pub async fn task_in(&self, params: Value, wanted: &str) -> Result<Value, Verdict> {
        let task = self.task(params.clone()).await?;
        need!(
            state(&task) == wanted,
            "{} leaves the task {}, not {wanted}",
            params["message"]["parts"][0]["text"],
            state(&task)
        );
        Ok(task)
    }

    pub async fn completed(&self) -> Result<Value, Verdict> {
        self.task_in(scenario("complete-task"), "COMPLETED").await
    }

    pub async fn parked(&self) -> Result<Value, Verdict> {
        self.task_in(scenario("input-required"), "INPUT_REQUIRED").await
    }

    /// A task that works for a while.
    pub async fn running(&self) -> Result<Value, Verdict> {
        let task = self.task(at_once(scenario("delayed-complete"))).await?;
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        let now = self.get(&task).await?;
        need!(matches!(state(&now), "SUBMITTED" | "WORKING"), "tck-delayed-complete does not keep the task working");
        Ok(now)
    }

    /// Checks that a request gets an error. 0.3 defines codes for JSON-RPC alone.
    pub async fn refused(&self, method: &'static str, params: Value, expected: Expected) -> Result<Refusal, Verdict> {
        let refusal = match self.wire.call(method, params.clone()).await {
            Ok(_) => return Err(Verdict::Fail(format!("{method} was not refused: {params}"))),
            Err(refusal) => refusal,
        };
        let code = expected.1[self.wire.binding as usize];
        let defined = !self.wire.old || self.wire.binding == Binding::JsonRpc;
        check!(
            refusal.code == Some(code) || (!defined && refusal.code.is_some()),
            "{method}: expected {code}, got {:?}: {}",
            refusal.code,
            refusal.text
        );
        // In REST and gRPC several errors share a code, so there the reason is a MUST (§10.6, §11.6).
        let needs_reason = !self.wire.old && self.wire.binding != Binding::JsonRpc && !expected.0.is_empty();
        check!(
            !needs_reason || refusal.reason.as_deref() == Some(expected.0),
            "{method}: expected the reason {}: {}",
            expected.0,
            refusal.text
        );
        Ok(refusal)
    }
}

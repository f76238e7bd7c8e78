//! The forms in which the other servers stored a task.

use std::sync::Arc;

use a2a_host_core::BoxError;
use a2a_host_types::{Blob, v0_3, v1};
use serde_json::{Value, json};

/// `None` for a record that has been upgraded in place.
pub(super) fn read(bytes: &[u8]) -> Result<Option<v1::Task>, BoxError> {
    let mut value: Value = serde_json::from_slice(bytes)?;
    if value["format"].is_u64() && value["head"].is_object() {
        return Ok(None);
    }
    let task = match &value["status"]["state"] {
        Value::Number(_) => {
            from_memory_form(&mut value)?;
            serde_json::from_slice(&serde_json::to_vec(&value)?)?
        }
        Value::String(state) if state.starts_with("TASK_STATE_") => serde_json::from_slice(bytes)?,
        // toolnexus, and dsh-a2a's first revisions.
        Value::String(_) => match v0_3::Event::Task(serde_json::from_slice(bytes)?).into() {
            v1::StreamResponse::Task(task) => Arc::unwrap_or_clone(task),
            _ => unreachable!("a task stays a task"),
        },
        _ => return Err("it has no status.state".into()),
    };
    if task.id.is_empty() { Err("it has no id".into()) } else { Ok(Some(task)) }
}

/// Rewrites the JavaScript SDK's in-memory object as A2A 1.0.
fn from_memory_form(task: &mut Value) -> Result<(), BoxError> {
    let status = &mut task["status"];
    if status["state"] == -1 {
        status["state"] = 0.into();
    }
    rewrite_parts(&mut status["message"])?;
    for list in ["history", "artifacts"] {
        task[list].as_array_mut().into_iter().flatten().try_for_each(rewrite_parts)?;
    }
    Ok(())
}

fn rewrite_parts(holder: &mut Value) -> Result<(), BoxError> {
    for part in holder.get_mut("parts").and_then(Value::as_array_mut).into_iter().flatten() {
        let Some(Value::Object(mut content)) = part.get_mut("content").map(Value::take) else { continue };
        let mut value = content.remove("value").unwrap_or_default();
        let case = content.get("$case").and_then(Value::as_str).ok_or("a part has no $case")?;
        if case == "raw" && value.is_object() {
            value = json!(Blob(serde_json::from_value::<Vec<u8>>(value["data"].take())?.into()));
        }
        part[case] = value;
    }
    Ok(())
}

//! The agent as a tool. A call is an ordinary task of the caller's.

use a2a_host_core::{BoxError, Call, Caller, Host};
use a2a_host_types::v1::{Content, Message, Part, StreamResponse, Task};
use axum::http::request::Parts;
use futures_util::StreamExt;
use rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam, ResourceContents};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Context;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Ask {
    /// What to say to the agent.
    message: String,
    /// From an earlier result, to continue that conversation.
    context_id: Option<String>,
    /// From an earlier result whose state is input-required, to answer its question.
    task_id: Option<String>,
}

pub(crate) async fn ask(host: Host, input: Ask, context: Context) -> Result<CallToolResult, BoxError> {
    let request = context.extensions.get::<Parts>().ok_or("The call did not come over HTTP.")?;
    let mut call = Call::from(request.extensions.get::<Caller>().cloned().unwrap_or_default());
    host.read_headers(&mut call, |name| {
        request.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    });
    call.needs_task = true;
    let message = Message::user(input.message);
    let message = message.in_context(input.context_id.unwrap_or_default()).in_task(input.task_id.unwrap_or_default());
    let mut events = host.stream(&call, message.into()).await?;
    let (mut task, mut count, token) = (Task::default(), 0.0, context.meta.get_progress_token());
    loop {
        let event = tokio::select! {
            biased;
            // The task comes first, and a cancel needs its id.
            () = context.ct.cancelled(), if !task.id.is_empty() => {
                return Ok(result(&*host.cancel(&call, (&*task.id).into()).await?));
            }
            event = events.next() => event,
        };
        let Some(event) = event.transpose()? else { return Ok(result(&task)) };
        task.apply(&event.response);
        if let Some((token, news)) = token.clone().and_then(|token| Some((token, news(&event.response)?))) {
            count += 1.0;
            let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, count).with_message(news)).await;
        }
    }
}

fn news(event: &StreamResponse) -> Option<String> {
    let text = match event {
        // At once, so that the reply becomes a stream, which comments keep open.
        StreamResponse::Task(task) => task.status.state.to_string(),
        StreamResponse::ArtifactUpdate(update) => update.artifact.text(),
        StreamResponse::StatusUpdate(update) if !update.status.state.is_settled() => {
            update.status.message.as_ref()?.text()
        }
        _ => return None,
    };
    Some(text).filter(|text| !text.is_empty())
}

/// The block for a part that is not text.
fn block(part: &Part) -> Option<ContentBlock> {
    let media_type = &*part.media_type;
    Some(match &part.content {
        Content::Text(_) => return None,
        Content::Data(data) => ContentBlock::text(data.as_str()),
        Content::Url(url) => ContentBlock::text(&**url),
        Content::Raw(raw) => {
            let Value::String(encoded) = json!(raw) else { unreachable!("bytes are written as base64") };
            match media_type.split('/').next() {
                Some("image") => ContentBlock::image(encoded, media_type),
                Some("audio") => ContentBlock::audio(encoded, media_type),
                _ => ContentBlock::resource(
                    ResourceContents::blob(encoded, "attachment:file").with_mime_type(media_type),
                ),
            }
        }
    })
}

fn result(task: &Task) -> CallToolResult {
    let (state, (answer, parts)) = (task.status.state, task.answer());
    let mut facts = json!({"state": state.to_string(), "contextId": task.context_id, "taskId": task.id});
    // Some clients show a model only the content, and others only the structure.
    let others = parts.iter().filter_map(block);
    let content = [ContentBlock::text(&answer)]
        .into_iter()
        .chain(others)
        .chain([ContentBlock::text(facts.to_string())])
        .collect();
    let mut result =
        if state.is_unsuccessful() { CallToolResult::error(content) } else { CallToolResult::success(content) };
    facts["answer"] = answer.into();
    result.structured_content = Some(facts);
    result
}

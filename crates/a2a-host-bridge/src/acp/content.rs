//! Between A2A parts and ACP content blocks.

use a2a_host_core::Turn;
use a2a_host_types::{
    Error, Str,
    v1::{Content, Message, Part, Role, Task},
};
use serde_json::{Value, json};

use super::protocol::{Block, PromptCapabilities};

/// The media types that an agent with these capabilities takes.
pub(super) fn modes(takes: PromptCapabilities) -> Vec<Str> {
    let always = ["text/plain", "text/*", "application/json", "text/uri-list"].map(|mode| (true, mode));
    let modes = always.into_iter().chain([(takes.image, "image/*"), (takes.audio, "audio/*")]);
    let modes = modes.chain([(takes.embedded_context, "*/*")]);
    modes.filter(|(taken, _)| *taken).map(|(_, mode)| mode.into()).collect()
}

/// How a file's bytes reach the agent.
enum Form<'a> {
    Media(&'static str),
    Text(&'a str),
    Blob,
}

fn form<'a>(bytes: &'a [u8], media_type: &str, takes: PromptCapabilities) -> Option<Form<'a>> {
    match &*media_type.split('/').next().unwrap_or_default().to_ascii_lowercase() {
        "image" => takes.image.then_some(Form::Media("image")),
        "audio" => takes.audio.then_some(Form::Media("audio")),
        _ => match str::from_utf8(bytes).ok().filter(|text| !text.contains('\0') && media_type != "application/pdf") {
            Some(text) => Some(Form::Text(text)),
            None => takes.embedded_context.then_some(Form::Blob),
        },
    }
}

pub(super) fn accepts(part: &Part, takes: PromptCapabilities) -> bool {
    !matches!(&part.content, Content::Raw(raw) if form(&raw.0, &part.media_type, takes).is_none())
}

pub(super) fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// The block for a part that the agent [accepts].
pub(super) fn block(part: &Part, takes: PromptCapabilities) -> Option<Value> {
    let media_type = Some(&*part.media_type).filter(|media_type| !media_type.is_empty());
    let name = Some(&*part.filename).filter(|name| !name.is_empty());
    Some(match &part.content {
        Content::Text(content) => text(content),
        Content::Data(data) => text(data.as_str()),
        Content::Url(url) => {
            let mut link = json!({"type": "resource_link", "uri": url, "name": name.unwrap_or(url)});
            if let Some(media_type) = media_type {
                link["mimeType"] = media_type.into();
            }
            link
        }
        Content::Raw(raw) => {
            let name = name.unwrap_or("file");
            let (uri, media_type) = (format!("attachment:{name}"), media_type.unwrap_or("application/octet-stream"));
            match form(&raw.0, media_type, takes)? {
                Form::Media(kind) => json!({"type": kind, "mimeType": media_type, "data": raw}),
                Form::Text(content) if !takes.embedded_context => {
                    text(&format!("\nAttached file {name:?}:\n{content}"))
                }
                Form::Text(content) => {
                    json!({"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "text": content}})
                }
                Form::Blob => {
                    json!({"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "blob": raw}})
                }
            }
        }
    })
}

/// The part for a block that the agent sent.
pub(super) fn part(block: Block) -> Option<Part> {
    let part = match block {
        Block { content: Some(inner), .. } => return part(*inner),
        Block { text: Some(text), .. } => Part::text(text),
        Block { data: Some(data), .. } => Content::Raw(data).into(),
        Block { uri, .. } => Part::url(uri?),
    };
    Some(part.named(block.name.unwrap_or_default()).typed(block.mime_type.unwrap_or_default()))
}

/// The end of the context's stored conversation, for a session that has not seen it.
pub(super) async fn recap(turn: &Turn) -> Result<Option<String>, Error> {
    const TASKS: usize = 100;
    const BYTES: usize = 200_000;
    let mut said = String::new();
    // Tasks that are queued behind this one have not been said yet.
    for task in turn.other_tasks(TASKS).await?.iter().filter(|task| task.status.state.is_settled()) {
        retell(&mut said, &task.history, task);
    }
    retell(&mut said, turn.history(), turn.task());
    let said = &said[said.ceil_char_boundary(said.len().saturating_sub(BYTES))..];
    let intro = "This conversation began in an earlier session. What was said there:";
    Ok((!said.is_empty()).then(|| format!("{intro}\n\n{said}The user now says:\n\n")))
}

fn retell(out: &mut String, history: &[std::sync::Arc<Message>], task: &Task) {
    let messages = history.iter().map(|message| (message.role, message.text()));
    for (role, text) in messages.chain(task.artifacts.iter().map(|answer| (Role::Agent, answer.text()))) {
        if !text.is_empty() {
            out.extend([if role == Role::User { "User: " } else { "You: " }, &text, "\n\n"]);
        }
    }
}

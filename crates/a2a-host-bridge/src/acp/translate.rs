//! Turns an agent's updates into the answer, progress and usage of a turn.

use std::collections::{HashMap, HashSet};

use a2a_host_core::Turn;
use a2a_host_types::{
    Error, ErrorKind, Json, Metadata, Str, new_id,
    v1::{Message, Part},
};
use serde_json::json;

use super::{
    connection::Incoming,
    content,
    protocol::{Block, Finished, Update, Usage},
    style::{Ending, Look, Style},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Voice {
    Answer,
    Thought,
}

/// What is known of a tool call. Agents tell it in pieces.
#[derive(Clone, Default)]
pub(super) struct Tool {
    pub id: Str,
    pub name: String,
    pub title: String,
    pub input: Option<Json>,
    content: Option<Json>,
    output: Option<Json>,
    announced: bool,
}

pub(super) struct Translator<'a> {
    turn: &'a Turn,
    look: &'a Look,
    answer: String,
    /// In a conversation, the files that go with the answer.
    files: Vec<Part>,
    /// How much of the answer came from model calls that finished. The rest is dropped if the call is tried again.
    kept: usize,
    /// The voices that dsh's plugin has streamed for the message under way.
    streaming: HashSet<Voice>,
    /// The messages that were streamed, which ACP then repeats whole.
    streamed: HashSet<(Str, Voice)>,
    /// The id and the tag of each voice's messages.
    voices: [(Str, Metadata); 2],
    tools: HashMap<Str, Tool>,
    usage: Option<Usage>,
}

/// The host bounds artifacts, but not what is held here for a conversation's last message.
const MOST_BYTES: usize = 64 << 20;
const MOST_FILES: usize = 256;

impl<'a> Translator<'a> {
    pub(super) fn new(turn: &'a Turn, look: &'a Look) -> Self {
        let (answer, files, kept, streaming, streamed, tools, usage) = Default::default();
        let voices = ["text-content", "thought"].map(|kind| (new_id(), look.tag(kind)));
        Self { turn, look, answer, files, kept, streaming, streamed, voices, tools, usage }
    }

    pub(super) async fn take(&mut self, incoming: Incoming) -> Result<(), Error> {
        match incoming {
            Incoming::Update(notice) => return self.update(*notice.update.unwrap_or_default()).await,
            Incoming::Delta(delta) => {
                let voice = if delta.kind == "text" { Voice::Answer } else { Voice::Thought };
                self.streaming.insert(voice);
                return self.speak(voice, delta.text).await;
            }
            Incoming::MessageEnd(end) => {
                self.streamed.extend(self.streaming.drain().map(|voice| (end.message_id.clone(), voice)));
                self.kept = self.answer.len();
                if let Some(usage) = end.usage {
                    self.spend(*usage);
                }
            }
            Incoming::AttemptEnd(end) if end.outcome["eventType"] != "assistant/message" => {
                self.streaming.clear();
                return self.take_back().await;
            }
            _ => {}
        }
        Ok(())
    }

    async fn update(&mut self, update: Update) -> Result<(), Error> {
        match &*update.session_update {
            "agent_message_chunk" => self.chunk(Voice::Answer, update).await,
            "agent_thought_chunk" => self.chunk(Voice::Thought, update).await,
            "tool_call" | "tool_call_update" => self.tool(update).await,
            "plan" => self.report("plan", Metadata::of("entries", &update.entries.unwrap_or_default())).await,
            _ => Ok(()),
        }
    }

    async fn chunk(&mut self, voice: Voice, update: Update) -> Result<(), Error> {
        // Qwen Code reports usage on an empty chunk, and Gemini CLI marks the first chunk of a retry.
        if let Some(usage) = update.meta.get("usage").and_then(|usage| serde_json::from_value(usage.clone()).ok()) {
            self.spend(usage);
        }
        if update.meta["reset"] == true {
            self.take_back().await?;
        }
        match update.content.and_then(|content| content.parse::<Block>().ok()) {
            Some(Block { text: Some(_), .. })
                if self.streamed.contains(&(update.message_id.clone().unwrap_or_default(), voice)) =>
            {
                Ok(())
            }
            Some(Block { text: Some(text), .. }) => {
                self.speak(voice, text).await?;
                // With dsh's plugin, ACP's own chunks come only from calls that finished.
                if !self.streamed.is_empty() {
                    self.kept = self.answer.len();
                }
                Ok(())
            }
            Some(other) if voice == Voice::Answer => match content::part(other) {
                Some(file) if self.look.style == Style::Conversation => {
                    self.files.push(file);
                    self.check_size()
                }
                Some(file) => self.turn.artifact("attachment").finish([file]).await,
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    async fn speak(&mut self, voice: Voice, text: String) -> Result<(), Error> {
        if text.is_empty() {
            return Ok(());
        }
        if voice == Voice::Answer {
            self.answer.push_str(&text);
            match self.look.style {
                Style::Task => return self.turn.say(text).await,
                Style::Conversation => self.check_size()?,
            }
        }
        let (id, tag) = self.voices[voice as usize].clone();
        self.turn.report(Some(self.look.message(id, text)), Some(tag)).await
    }

    fn check_size(&self) -> Result<(), Error> {
        let why = || format!("The answer is past the limit of {MOST_BYTES} bytes and {MOST_FILES} files");
        let fits = self.answer.len() <= MOST_BYTES && self.files.len() <= MOST_FILES;
        fits.then_some(()).ok_or_else(|| Error::new(ErrorKind::TooLarge, why()))
    }

    /// Drops the text of a model call that broke off.
    async fn take_back(&mut self) -> Result<(), Error> {
        if self.answer.len() == self.kept {
            return Ok(());
        }
        self.answer.truncate(self.kept);
        match self.look.style {
            Style::Task => self.turn.answer().replace(&*self.answer).await,
            // The last message replaces the fragments.
            Style::Conversation => Ok(()),
        }
    }

    fn spend(&mut self, usage: Usage) {
        let total = *self.usage.insert(self.usage.map_or(usage, |before| before.plus(usage)));
        self.turn.annotate(Metadata::default().with("usage", json!(total)));
    }

    async fn report(&self, kind: &str, data: impl Into<Json>) -> Result<(), Error> {
        self.turn.report(Some(self.look.message(new_id(), Part::data(data))), Some(self.look.tag(kind))).await
    }

    fn merge(&mut self, update: Update) -> &mut Tool {
        self.kept = self.answer.len();
        let tool = self.tools.entry(update.tool_call_id.clone()).or_default();
        tool.id = update.tool_call_id;
        tool.title = update.title.unwrap_or_else(|| std::mem::take(&mut tool.title));
        // Without a name, the first title is the nearest thing: later ones describe the arguments.
        if let Some(name) = update.name.or_else(|| tool.name.is_empty().then(|| tool.title.clone())) {
            tool.name = name;
        }
        tool.input = update.raw_input.or(tool.input.take());
        tool.content = update.content.or(tool.content.take());
        tool.output = update.raw_output.or(tool.output.take());
        tool
    }

    /// Reports a call once. Its input may be partial until it runs or asks for permission.
    async fn announce(&mut self, id: &str) -> Result<(), Error> {
        let Some(tool) = self.tools.get_mut(id).filter(|tool| !tool.announced) else { return Ok(()) };
        tool.announced = true;
        let call =
            json!({"callId": id, "name": tool.name, "arguments": tool.input.as_ref().map_or("{}", Json::as_str)});
        self.report("tool-call", call).await
    }

    async fn tool(&mut self, mut update: Update) -> Result<(), Error> {
        let status = update.status.take().unwrap_or_default();
        let id = self.merge(update).id.clone();
        if matches!(&*status, "in_progress" | "completed" | "failed") {
            self.announce(&id).await?;
        }
        if matches!(&*status, "completed" | "failed")
            && let Some(tool) = self.tools.remove(&id)
        {
            let result =
                json!({"callId": id, "name": tool.name, "result": tool.result(), "isError": status == "failed"});
            self.report("tool-result", result).await?;
        }
        Ok(())
    }

    /// Returns all that is known of the call, and whether it could be reported.
    pub(super) async fn tool_awaits_permission(&mut self, update: Update) -> (Tool, Result<(), Error>) {
        let tool = self.merge(update).clone();
        let told = self.announce(&tool.id).await;
        (tool, told)
    }

    pub(super) fn finish(mut self, finished: Finished) -> Ending {
        if let Some(usage) = finished.usage.filter(|_| self.usage.is_none()) {
            self.spend(usage);
        }
        let has_answer = self.look.style == Style::Conversation && !(self.answer.is_empty() && self.files.is_empty());
        let text = has_answer.then(|| self.look.message(self.voices[Voice::Answer as usize].0.clone(), self.answer));
        let answer = text.map(|text| self.files.into_iter().fold(text, Message::and));
        Ending { stop_reason: (*finished.stop_reason).into(), answer }
    }
}

impl Tool {
    /// The output as one string: text as it is, and anything else as JSON.
    fn result(&self) -> String {
        let items = self.content.as_ref().and_then(|content| content.parse::<Vec<Json>>().ok()).unwrap_or_default();
        if items.is_empty() {
            let raw = |output: &Json| output.parse().unwrap_or_else(|_| output.as_str().to_owned());
            return self.output.as_ref().map(raw).unwrap_or_default();
        }
        let text = |item: &Json| item.parse::<Block>().ok()?.content?.text;
        items.iter().map(|item| text(item).unwrap_or_else(|| item.as_str().to_owned())).collect()
    }
}

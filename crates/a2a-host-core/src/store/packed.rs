//! An ended task in one allocation instead of about twelve, at a third of the size. It never leaves the process, so
//! its form has no version.

use std::sync::Arc;

use a2a_host_types::{
    Blob, Json, Metadata, Str, Timestamp, json,
    v1::{Artifact, Content, Message, Part, Role, Task, TaskState, TaskStatus},
};

use super::Record;

pub(super) struct Packed(Box<[u8]>);

impl Packed {
    /// Whether packing keeps all of the record, and is worth a copy of its content.
    pub(super) fn suits(record: &Record) -> bool {
        record.task.status.state.is_terminal() && !record.running && record.outbox.is_none() && record.size <= 16 << 10
    }

    pub(super) fn new(record: &Record) -> Self {
        let Record { task, seq, changed, direct, size, home, running: _, outbox: _ } = record;
        let Task { id: _, context_id, status: TaskStatus { state, message, timestamp }, artifacts, history, metadata } =
            &**task;
        let mut out = Writer { bytes: Vec::with_capacity(1024), task };
        [*seq, u64::from(*direct), *size as u64, changed.as_micros() as u64].into_iter().for_each(|it| out.number(it));
        out.text(home);
        out.text(context_id);
        out.number(*state as u64);
        out.each(message.as_slice(), Writer::message);
        out.each(timestamp.as_slice(), |out, time| out.number(time.as_micros() as u64));
        out.each(artifacts, Writer::artifact);
        out.each(history, Writer::message);
        out.metadata(metadata);
        Self(out.bytes[..].into())
    }

    pub(super) fn record(&self, id: &Str) -> Record {
        let mut from = Reader { bytes: &self.0, id, context: Str::default() };
        let (seq, direct, size, changed) = (from.number(), from.number() != 0, from.number() as usize, from.time());
        let home = from.name();
        from.context = from.name();
        let state = TaskState::ALL[from.number() as usize];
        let status = TaskStatus { state, message: from.maybe(Reader::message), timestamp: from.maybe(Reader::time) };
        let (artifacts, history, metadata) = (from.each(Reader::artifact), from.each(Reader::message), from.metadata());
        let task = Arc::new(Task { id: id.clone(), context_id: from.context, status, artifacts, history, metadata });
        Record { task, seq, changed, direct, size, home, running: false, outbox: None }
    }
}

struct Writer<'a> {
    bytes: Vec<u8>,
    task: &'a Task,
}

impl Writer<'_> {
    /// Seven bits a byte.
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    fn blob(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    fn text(&mut self, text: &str) {
        self.blob(text.as_bytes());
    }

    fn each<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }

    fn names(&mut self, names: &[Str]) {
        self.each(names, |out, name| out.text(name));
    }

    fn metadata(&mut self, metadata: &Option<Metadata>) {
        self.each(metadata.as_slice(), |out, metadata| out.text(metadata.as_str()));
    }

    fn part(&mut self, Part { content, metadata, filename, media_type }: &Part) {
        let (kind, bytes) = match content {
            Content::Text(text) => (0, text.as_bytes()),
            Content::Raw(raw) => (1, &*raw.0),
            Content::Url(url) => (2, url.as_bytes()),
            Content::Data(data) => (3, data.as_str().as_bytes()),
        };
        self.number(kind);
        self.blob(bytes);
        self.metadata(metadata);
        self.text(filename);
        self.text(media_type);
    }

    fn message(&mut self, message: &Arc<Message>) {
        let Message { message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids } =
            &**message;
        self.text(message_id);
        self.number(*role as u64);
        self.each(parts, Self::part);
        // Nearly always the task's own.
        for (id, own) in [(context_id, &self.task.context_id), (task_id, &self.task.id)] {
            self.each((id != own).then_some(id).as_slice(), |out, id| out.text(id));
        }
        self.metadata(metadata);
        self.names(extensions);
        self.names(reference_task_ids);
    }

    fn artifact(&mut self, Artifact { artifact_id, parts, name, description, metadata, extensions }: &Artifact) {
        self.text(artifact_id);
        self.each(parts, Self::part);
        self.text(name);
        self.text(description);
        self.metadata(metadata);
        self.names(extensions);
    }
}

/// Reads what [`Writer`] wrote, so it cannot fail.
struct Reader<'a> {
    bytes: &'a [u8],
    id: &'a Str,
    context: Str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        self.bytes.split_off(..count).expect("it was written")
    }

    fn number(&mut self) -> u64 {
        let bytes = self.take(1 + self.bytes.iter().take_while(|byte| **byte >= 0x80).count());
        bytes.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
    }

    fn time(&mut self) -> Timestamp {
        Timestamp::from_micros(self.number() as i64)
    }

    fn blob(&mut self) -> &'a [u8] {
        let length = self.number() as usize;
        self.take(length)
    }

    fn text(&mut self) -> &'a str {
        str::from_utf8(self.blob()).expect("it was text")
    }

    fn name(&mut self) -> Str {
        self.text().into()
    }

    fn json(&mut self) -> Json {
        json::parse(self.text()).expect("it was JSON")
    }

    fn each<T>(&mut self, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.number()).map(|_| read(self)).collect()
    }

    fn maybe<T>(&mut self, read: impl Fn(&mut Self) -> T) -> Option<T> {
        (self.number() > 0).then(|| read(self))
    }

    fn metadata(&mut self) -> Option<Metadata> {
        self.maybe(Self::json)?.try_into().ok()
    }

    fn part(&mut self) -> Part {
        let content = match self.number() {
            0 => Content::Text(self.text().into()),
            1 => Content::Raw(Blob(self.blob().to_vec().into())),
            2 => Content::Url(self.name()),
            _ => Content::Data(self.json()),
        };
        Part { content, metadata: self.metadata(), filename: self.name(), media_type: self.name() }
    }

    fn message(&mut self) -> Arc<Message> {
        Arc::new(Message {
            message_id: self.name(),
            role: Role::ALL[self.number() as usize],
            parts: self.each(Self::part),
            context_id: self.maybe(Self::name).unwrap_or_else(|| self.context.clone()),
            task_id: self.maybe(Self::name).unwrap_or_else(|| self.id.clone()),
            metadata: self.metadata(),
            extensions: self.each(Self::name),
            reference_task_ids: self.each(Self::name),
        })
    }

    fn artifact(&mut self) -> Artifact {
        Artifact {
            artifact_id: self.name(),
            parts: self.each(Self::part),
            name: self.name(),
            description: self.name(),
            metadata: self.metadata(),
            extensions: self.each(Self::name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_comes_back() {
        let parts = r#"[{"text": "é\n", "metadata": {"a": 1}, "filename": "f", "mediaType": "m"}, {"raw": "AP8="},
            {"url": "u"}, {"data": [12345678901234567890123]}, {"data": null}, {"text": ""}]"#;
        let message = format!(
            r#"{{"messageId": "m", "role": "ROLE_AGENT", "parts": {parts}, "contextId": "c", "taskId": "other",
            "metadata": {{}}, "extensions": ["e", ""], "referenceTaskIds": ["r"]}}"#
        );
        let full = format!(
            r#"{{"id": "t", "contextId": "c", "metadata": {{"b": 2}}, "history": [{message}, {{"taskId": "t"}}],
            "status": {{"state": "TASK_STATE_FAILED", "message": {message}, "timestamp": "1960-01-02T03:04:05.678Z"}},
            "artifacts": [{{"artifactId": "a", "parts": {parts}, "name": "n", "description": "{}", "metadata": {{}},
            "extensions": ["e"]}}, {{}}]}}"#,
            "d".repeat(300)
        );
        for task in [&*full, r#"{"id": "t", "status": {"state": "TASK_STATE_COMPLETED"}}"#] {
            let (task, changed) = (json::parse(task).unwrap(), Timestamp::from_micros(1 << 50));
            let record =
                Record { task, seq: u64::MAX, changed, direct: true, size: 128, home: "h".into(), ..Record::default() };
            assert!(Packed::suits(&record));
            assert_eq!(json::to_vec(&Packed::new(&record).record(&"t".into())), json::to_vec(&record));
        }
    }
}

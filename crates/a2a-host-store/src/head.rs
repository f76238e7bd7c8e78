use std::sync::Arc;

use a2a_host_core::{push::Outbox, store::Record};
use a2a_host_types::{Str, Timestamp, v1::Task};
use serde::{Deserialize, Serialize};

/// The stored form of a record less its history and artifacts, which can be large and are kept beside it. Its
/// fields are part of every store's format.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub seq: u64,
    changed: i64,
    running: bool,
    direct: bool,
    size: usize,
    /// How many messages the history has.
    pub messages: usize,
    task: Task,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    home: Str,
    #[serde(skip_serializing_if = "Option::is_none")]
    outbox: Option<Arc<Outbox>>,
}

impl From<&Record> for Head {
    fn from(record: &Record) -> Self {
        let Record { task, seq, changed, running, direct, size, home, outbox } = record.clone();
        let (changed, messages) = (changed.as_micros(), task.history.len());
        let task = Task {
            id: task.id.clone(),
            context_id: task.context_id.clone(),
            status: task.status.clone(),
            metadata: task.metadata.clone(),
            ..Task::default()
        };
        Self { seq, changed, running, direct, size, messages, task, home, outbox }
    }
}

impl From<Head> for Record {
    fn from(Head { seq, changed, running, direct, size, task, home, outbox, .. }: Head) -> Self {
        Self {
            task: Arc::new(task),
            seq,
            changed: Timestamp::from_micros(changed),
            running,
            direct,
            size,
            home,
            outbox,
        }
    }
}

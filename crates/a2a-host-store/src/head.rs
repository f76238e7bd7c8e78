use std::sync::Arc;

use a2a_host_core::{push::Outbox, store::Record};
use a2a_host_types::{Timestamp, v1::Task};
use serde::{Deserialize, Serialize};

/// The stored form of a record less its history and artifacts, which can be large and are kept beside it.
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
    #[serde(skip_serializing_if = "Option::is_none")]
    outbox: Option<Arc<Outbox>>,
}

impl From<&Record> for Head {
    fn from(Record { task, seq, changed, running, direct, size, outbox }: &Record) -> Self {
        let bare = Task {
            id: task.id.clone(),
            context_id: task.context_id.clone(),
            status: task.status.clone(),
            metadata: task.metadata.clone(),
            ..Task::default()
        };
        let (changed, messages) = (changed.as_micros(), task.history.len());
        Self {
            seq: *seq,
            changed,
            running: *running,
            direct: *direct,
            size: *size,
            messages,
            task: bare,
            outbox: outbox.clone(),
        }
    }
}

impl From<Head> for Record {
    fn from(Head { seq, changed, running, direct, size, task, outbox, .. }: Head) -> Self {
        Self { task: Arc::new(task), seq, changed: Timestamp::from_micros(changed), running, direct, size, outbox }
    }
}

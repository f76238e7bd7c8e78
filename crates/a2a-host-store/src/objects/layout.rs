//! The objects of format 1. A change to them needs a new format number and a migration.
//!
//! | Object, under the prefix | Holds |
//! |---|---|
//! | `TASK/metadata.json.gz` | A [`Stored`] task. An id that is unsafe in a path, or is taken, is replaced by a hash |
//! | `contexts/HASH.json` | A context's value |
//! | `index.json.gz` | A [`Summary`] of each task, so that a start reads only those that have changed since |
//! | `a2a-host.lock` | Who has the prefix |

use std::{
    io::{Read, Write},
    sync::Arc,
};

use a2a_host_core::{BoxError, Caller, store::Record};
use a2a_host_types::{
    Str, Timestamp, json,
    v1::{Artifact, Message, Task, TaskState, TaskStatus},
};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use object_store::path::Path;
use serde::{Deserialize, Serialize};

use super::bucket::digest;
use crate::head::Head;

pub(super) const FORMAT: u32 = 1;
pub(crate) const TASK_FILE: &str = "metadata.json.gz";
/// Far past the largest task, and short of what a damaged object could make of itself.
const LARGEST: u64 = 2 << 30;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    format: u32,
    caller: Caller,
    head: Head,
    history: Vec<Arc<Message>>,
    artifacts: Vec<Artifact>,
}

/// What an object under a task's name turned out to be.
pub(crate) enum Found {
    Task(Caller, Record),
    Newer(u32),
    /// dsh-a2a's, with this id.
    Foreign(Str),
    /// Damaged, or another program's.
    Other(BoxError),
}

pub(super) fn zip(value: &impl Serialize) -> Vec<u8> {
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(&json::to_vec(value)).and_then(|()| zipped.finish()).expect("memory takes any write")
}

pub(crate) fn unzip(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    GzDecoder::new(bytes).take(LARGEST).read_to_end(&mut plain).map(|_| plain)
}

pub(super) fn encode(caller: &Caller, record: &Record) -> Vec<u8> {
    let (history, artifacts) = (record.task.history.clone(), record.task.artifacts.clone());
    zip(&Stored { format: FORMAT, caller: caller.clone(), head: record.into(), history, artifacts })
}

pub(super) fn decode(bytes: &[u8]) -> Found {
    unzip(bytes).map_err(Into::into).and_then(|plain| decode_plain(&plain)).unwrap_or_else(Found::Other)
}

pub(crate) fn decode_plain(plain: &[u8]) -> Result<Found, BoxError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<u32>,
        id: Option<Str>,
    }
    let Stored { caller, head, history, artifacts, .. } = match serde_json::from_slice(plain)? {
        Versioned { format: Some(FORMAT), .. } => serde_json::from_slice(plain)?,
        Versioned { format: Some(newer), .. } => return Ok(Found::Newer(newer)),
        Versioned { id, .. } => return Ok(Found::Foreign(id.ok_or("it has no format")?)),
    };
    let mut record = Record::from(head);
    let task = Arc::make_mut(&mut record.task);
    (task.history, task.artifacts) = (history, artifacts);
    Ok(Found::Task(caller, record))
}

pub(super) fn task_path(folder: &str) -> Path {
    Path::from_iter([folder, TASK_FILE])
}

pub(super) fn context_path(caller: &Caller, context: &str) -> Path {
    Path::from_iter(["contexts", &format!("{}.json", digest(caller, context))])
}

pub(super) fn index_path() -> Path {
    "index.json.gz".into()
}

/// What lists, recovery and retention need to know of a task.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Summary {
    pub folder: Str,
    pub e_tag: Option<String>,
    pub caller: Caller,
    pub id: Str,
    pub context: Str,
    pub seq: u64,
    pub changed: i64,
    pub busy: bool,
    state: TaskState,
}

impl Summary {
    pub(super) fn new(folder: Str, e_tag: Option<String>, caller: &Caller, record: &Record) -> Self {
        let (id, context, changed) =
            (record.task.id.clone(), record.task.context_id.clone(), record.changed.as_micros());
        Self {
            folder,
            e_tag,
            caller: caller.clone(),
            id,
            context,
            seq: record.seq,
            changed,
            busy: record.is_busy(),
            state: record.listed_state(),
        }
    }

    /// A record with no content, which is listed where the task is.
    pub(super) fn stand_in(&self) -> Record {
        let status = TaskStatus { state: self.state, ..TaskStatus::default() };
        let task = Arc::new(Task { id: self.id.clone(), context_id: self.context.clone(), status, ..Task::default() });
        Record { task, seq: 1, changed: Timestamp::from_micros(self.changed), running: self.busy, ..Record::default() }
    }
}

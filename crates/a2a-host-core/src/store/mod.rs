//! Where tasks are kept.

mod memory;
mod packed;
#[cfg(feature = "store-suite")]
pub mod suite;

use std::{fmt, ops::Range, time::Duration};

use a2a_host_types::{Error, ErrorKind, Json, Str, Timestamp, v1::TaskState};
pub use async_trait::async_trait;

pub use self::memory::MemoryStore;
use crate::{BoxError, Caller};
pub use crate::{
    lifecycle::{Chunk, Record},
    replica::Replicas,
};

/// Keeps tasks, and a value for each context. The feature `store-suite` has the tests that a store must pass.
///
/// - **Isolation.** Everything belongs to a caller, and no call sees another caller's. Ids are any text.
/// - **Atomicity.** A write happens whole or not at all, indexes included, and only if the task's stored sequence
///   number is `expected`. Otherwise it returns [`StoreError::stale`].
/// - **Durability.** Once a write has returned `Ok`, every later read sees it, after a crash too if the store is
///   durable. A write that returns another error may or may not have happened.
/// - **Promptness.** A store that cannot work returns an error rather than wait.
///
/// The host has one write of a task under way at a time, and never drops it.
#[async_trait]
pub trait TaskStore: Send + Sync + 'static {
    /// Writes the whole task, after a state change. An `expected` of 0 means that it must not exist. The history only
    /// ever grows, so a store may skip the messages that it has.
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError>;

    /// Adds output to a running task, as [`Record::put`] does, and sets its sequence number to `seq`. The cost should
    /// not depend on the size of the task.
    async fn append(
        &self,
        caller: &Caller,
        id: &str,
        chunks: &[Chunk],
        expected: u64,
        seq: u64,
    ) -> Result<(), StoreError>;

    /// Reads a task.
    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError>;

    /// Reads a page of tasks, from an index.
    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError>;

    /// Every caller's tasks that [are busy](Record::is_busy).
    async fn busy(&self) -> Result<Vec<Busy>, StoreError>;

    /// Removes the tasks that are not busy and last changed before `before`.
    async fn expire(&self, before: Timestamp) -> Result<(), StoreError>;

    /// Reads a context's value.
    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError>;

    /// Writes the value of a context that has a task. It is removed with the context's last task.
    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError>;

    /// Whether the store works, as far as is known without waiting.
    fn is_healthy(&self) -> bool {
        true
    }

    /// How long tasks are kept if the host is not told. `None` is for ever.
    fn default_retention(&self) -> Option<Duration> {
        None
    }

    /// What lets several hosts share the store, if they can.
    fn replicas(&self) -> Option<&dyn Replicas> {
        None
    }

    /// Lets go of files and connections. Later calls may fail.
    async fn close(&self) {}
}

/// A task that [is busy](Record::is_busy).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Busy {
    /// Whose it is.
    pub caller: Caller,
    /// The task.
    pub id: Str,
    /// [`Record::home`]. A store without [`replicas`](TaskStore::replicas) may leave it empty.
    pub home: Str,
}

/// A task's place in lists, which run from the greatest position to the least.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// [`Record::changed`].
    pub changed: Timestamp,
    /// The task.
    pub id: Str,
}

impl From<&Record> for Position {
    fn from(record: &Record) -> Self {
        Self { changed: record.changed, id: record.task.id.clone() }
    }
}

/// Which tasks to list.
#[derive(Clone, Debug)]
pub struct Query {
    /// Only tasks of this context.
    pub context: Option<Str>,
    /// Only tasks with this [`Record::listed_state`].
    pub state: Option<TaskState>,
    /// Only tasks that changed at this time or later.
    pub since: Option<Timestamp>,
    /// Where the page before ended.
    pub before: Option<Position>,
    /// The most tasks on the page.
    pub limit: usize,
    /// How many of the latest messages are wanted. A store may return more.
    pub history: Option<usize>,
    /// Whether artifacts are wanted. A store may return them anyway.
    pub artifacts: bool,
}

impl Query {
    /// The latest tasks, whole.
    pub fn latest(limit: usize) -> Self {
        Self { context: None, state: None, since: None, before: None, limit, history: None, artifacts: true }
    }

    /// The states that match.
    pub fn states(&self) -> &[TaskState] {
        self.state.as_ref().map_or(&TaskState::ALL[1..], std::slice::from_ref)
    }

    /// The positions that the page is taken from. Those past its end count towards the total too.
    pub fn range(&self) -> Range<Position> {
        let at = |changed| Position { changed, id: Str::default() };
        let start = at(self.since.unwrap_or_default());
        let end = self.before.clone().unwrap_or_else(|| at(Timestamp::from_micros(i64::MAX)));
        start.clone()..end.max(start)
    }

    /// Cuts positions that match down to the page, in order, and returns where it ends if there are more. It needs
    /// only the greatest `limit + 1` of each index.
    pub fn cut<P: std::borrow::Borrow<Position>>(&self, found: &mut Vec<P>) -> Option<Position> {
        found.sort_by(|a, b| b.borrow().cmp(a.borrow()));
        let more = found.len() > self.limit;
        found.truncate(self.limit);
        found.last().filter(|_| more).map(|last| last.borrow().clone())
    }
}

/// A page of a list.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The tasks, greatest [`Position`] first.
    pub records: Vec<Record>,
    /// Where the page ends, if there is another.
    pub next: Option<Position>,
    /// How many tasks match, on all pages.
    pub total: usize,
}

/// Why a store did not do something. Its text reaches the log, and never a client.
#[derive(Debug)]
pub struct StoreError(Option<BoxError>);

impl StoreError {
    /// The task's sequence number is not the expected one.
    pub fn stale() -> Self {
        Self(None)
    }

    /// Any other failure.
    pub fn new(cause: impl Into<BoxError>) -> Self {
        Self(Some(cause.into()))
    }

    /// Whether this is [`stale`](Self::stale).
    pub fn is_stale(&self) -> bool {
        self.0.is_none()
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Some(cause) => cause.fmt(f),
            None => f.write_str("the task has changed since it was read"),
        }
    }
}

impl std::error::Error for StoreError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.as_ref()?.source()
    }
}

/// Logs the cause, and gives the client a neutral error.
impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "the task store failed");
        metrics::counter!("a2a_store_errors_total").increment(1);
        Self::new(ErrorKind::Unavailable, "The task store is unavailable; try again")
    }
}

//! The tables and keys of format 1. A change to them needs a new format number and a migration.
//!
//! Keys are plain bytes, so they do not depend on redb's encodings. Text is prefixed with its length, and numbers are
//! big-endian. Values are A2A 1.0 JSON.

use std::ops::Range;

use a2a_host_core::{Caller, store::Position};
use a2a_host_types::{Str, Timestamp, v1::TaskState};
use redb::TableDefinition;

pub(super) const FORMAT: u64 = 1;

pub(super) type Bytes = &'static [u8];
type Table<Value> = TableDefinition<'static, Bytes, Value>;

/// `format`, and its number.
pub(super) const META: TableDefinition<&str, u64> = TableDefinition::new("a2a-host");
/// Caller, task, [`Row`] and number. A task's rows are neighbours, and a write touches only those that change.
pub(super) const ROWS: Table<Bytes> = TableDefinition::new("rows");
/// Caller, state and position.
pub(super) const BY_STATE: Table<u8> = TableDefinition::new("by-state");
/// Caller, context and position, with the state as the value.
pub(super) const BY_CONTEXT: Table<u8> = TableDefinition::new("by-context");
/// Whether the task is busy, when it changed, caller and task.
pub(super) const BY_AGE: Table<()> = TableDefinition::new("by-age");
/// Caller and state, with the number of such tasks.
pub(super) const COUNTS: Table<u64> = TableDefinition::new("counts");
/// Caller and context, with the agent's value.
pub(super) const CONTEXTS: Table<Bytes> = TableDefinition::new("contexts");

#[derive(Clone, Copy)]
pub(super) enum Row {
    Head = 0,
    /// The artifacts as of the last state change.
    Artifacts = 1,
    /// A batch of later output, numbered by sequence number.
    Chunks = 2,
    /// A message of the history, numbered from 0.
    Message = 3,
}

fn texts(texts: &[&str]) -> Vec<u8> {
    let mut key = Vec::with_capacity(112);
    for text in texts {
        key.extend((text.len() as u32).to_be_bytes());
        key.extend(text.as_bytes());
    }
    key
}

/// The prefix of everything about one of a caller's tasks or contexts.
pub(super) fn scoped(caller: &Caller, id: &str) -> Vec<u8> {
    texts(&[&caller.tenant, &caller.name, id])
}

pub(super) fn unscoped(mut key: &[u8]) -> Option<(Caller, Str)> {
    let mut text = || {
        let length = u32::from_be_bytes(key.split_off(..4)?.try_into().ok()?);
        Some(Str::from(str::from_utf8(key.split_off(..length as usize)?).ok()?))
    };
    Some((Caller { tenant: text()?, name: text()? }, text()?))
}

pub(super) fn row(task: &[u8], kind: Row, number: u64) -> Vec<u8> {
    [task, &[kind as u8], &number.to_be_bytes()].concat()
}

pub(super) fn in_state(caller: &Caller, state: TaskState) -> Vec<u8> {
    let mut key = texts(&[&caller.tenant, &caller.name]);
    key.push(state as u8);
    key
}

fn time(time: Timestamp) -> [u8; 8] {
    (time.as_micros().max(0) as u64).to_be_bytes()
}

pub(super) fn at(prefix: &[u8], position: &Position) -> Vec<u8> {
    [prefix, &time(position.changed), position.id.as_bytes()].concat()
}

/// Undoes [`at`].
pub(super) fn position(prefix: &[u8], key: &[u8]) -> Option<Position> {
    let (time, id) = key.strip_prefix(prefix)?.split_first_chunk()?;
    Some(Position { changed: Timestamp::from_micros(i64::from_be_bytes(*time)), id: str::from_utf8(id).ok()?.into() })
}

pub(super) fn age(busy: bool, changed: Timestamp, task: &[u8]) -> Vec<u8> {
    [&[u8::from(busy)][..], &time(changed), task].concat()
}

/// The task in a key that [`age`] made.
pub(super) fn aged(key: &[u8]) -> &[u8] {
    key.get(9..).unwrap_or_default()
}

/// Every key that starts with `prefix`. No row kind or time starts with 0xFF.
pub(super) fn under(prefix: &[u8]) -> Range<Vec<u8>> {
    prefix.to_vec()..[prefix, &[0xFF]].concat()
}

pub(super) fn slices(range: &Range<Vec<u8>>) -> Range<&[u8]> {
    &range.start[..]..&range.end[..]
}

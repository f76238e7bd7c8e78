use std::sync::Arc;

use a2a_host_core::{
    BoxError, Caller,
    store::{Busy, Chunk, Page, Position, Query, Record},
};
use a2a_host_types::{Str, v1::TaskState};
use redb::{ReadTransaction, ReadableTable};
use serde::de::DeserializeOwned;

use super::layout::{self, Bytes, Row, row, slices};
use crate::head::Head;

pub(super) fn json<T: DeserializeOwned>(
    table: &impl ReadableTable<Bytes, Bytes>,
    key: &[u8],
) -> Result<Option<T>, BoxError> {
    Ok(table.get(key)?.map(|value| serde_json::from_slice(value.value())).transpose()?)
}

/// Reads a task with its latest `history` messages, and with its artifacts or none.
pub(super) fn record(
    rows: &impl ReadableTable<Bytes, Bytes>,
    task: &[u8],
    history: Option<usize>,
    artifacts: bool,
) -> Result<Option<Record>, BoxError> {
    let Some(head) = json::<Head>(rows, &row(task, Row::Head, 0))? else { return Ok(None) };
    let skip = history.map_or(0, |keep| head.messages.saturating_sub(keep)) as u64;
    let mut record = Record::from(head);
    let from = |kind, first| row(task, kind, first)..row(task, kind, u64::MAX);
    let whole = Arc::make_mut(&mut record.task);
    for message in rows.range(slices(&from(Row::Message, skip)))? {
        whole.history.push(serde_json::from_slice(message?.1.value())?);
    }
    if artifacts {
        whole.artifacts = json(rows, &row(task, Row::Artifacts, 0))?.unwrap_or_default();
        for batch in rows.range(slices(&from(Row::Chunks, 0)))? {
            serde_json::from_slice::<Vec<Chunk>>(batch?.1.value())?.iter().for_each(|chunk| record.put(chunk));
        }
    }
    Ok(Some(record))
}

pub(super) fn page(transaction: &ReadTransaction, caller: &Caller, query: &Query) -> Result<Page, BoxError> {
    let (mut found, mut total) = (Vec::new(), 0);
    if let Some(context) = &query.context {
        let (index, prefix) = (transaction.open_table(layout::BY_CONTEXT)?, layout::scoped(caller, context));
        latest(&index, &prefix, query, &mut found)?;
        total = count(&index, &prefix, query)?;
    } else {
        let (index, counts) = (transaction.open_table(layout::BY_STATE)?, transaction.open_table(layout::COUNTS)?);
        for &state in query.states() {
            let prefix = layout::in_state(caller, state);
            let Some(all) = counts.get(&*prefix)? else { continue };
            latest(&index, &prefix, query, &mut found)?;
            total += if query.since.is_some() { count(&index, &prefix, query)? } else { all.value() as usize };
        }
    }
    let next = query.cut(&mut found);
    let rows = transaction.open_table(layout::ROWS)?;
    let read = |Position { id, .. }| {
        let read = record(&rows, &layout::scoped(caller, &id), query.history, query.artifacts);
        read.inspect_err(|error| tracing::error!(task = %id, %error, "left an unreadable task out of a list")).ok()?
    };
    Ok(Page { records: found.into_iter().filter_map(read).collect(), next, total })
}

fn matches(query: &Query, state: u8) -> bool {
    TaskState::ALL.get(usize::from(state)).is_some_and(|state| query.states().contains(state))
}

/// Adds the greatest positions of one index that match, as many as [`Query::cut`] needs.
fn latest(
    index: &impl ReadableTable<Bytes, u8>,
    prefix: &[u8],
    query: &Query,
    found: &mut Vec<Position>,
) -> Result<(), BoxError> {
    let (range, enough) = (query.range(), found.len() + query.limit + 1);
    for entry in index.range(slices(&(layout::at(prefix, &range.start)..layout::at(prefix, &range.end))))?.rev() {
        let (key, state) = entry?;
        found.extend(layout::position(prefix, key.value()).filter(|_| matches(query, state.value())));
        if found.len() == enough {
            break;
        }
    }
    Ok(())
}

fn count(index: &impl ReadableTable<Bytes, u8>, prefix: &[u8], query: &Query) -> Result<usize, BoxError> {
    let range = layout::at(prefix, &query.range().start)..layout::under(prefix).end;
    index.range(slices(&range))?.map(|entry| Ok(usize::from(matches(query, entry?.1.value())))).sum()
}

pub(super) fn busy(transaction: &ReadTransaction) -> Result<Vec<Busy>, BoxError> {
    let (index, mut busy) = (transaction.open_table(layout::BY_AGE)?, Vec::new());
    for entry in index.range(slices(&layout::under(&[1])))? {
        let task = layout::unscoped(layout::aged(entry?.0.value()));
        busy.extend(task.map(|(caller, id)| Busy { caller, id, home: Str::default() }));
    }
    Ok(busy)
}

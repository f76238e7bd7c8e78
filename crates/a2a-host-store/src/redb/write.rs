//! The writer: every write that is waiting goes into one transaction.

use std::{
    collections::BTreeMap,
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use a2a_host_core::{
    BoxError, Caller,
    store::{Chunk, Position, Record, StoreError},
};
use a2a_host_types::{Json, Timestamp, json};
use redb::{ReadableTable, Table, WriteTransaction};
use tokio::sync::oneshot;

use super::{
    file::File,
    layout::{self, Bytes, Row, row, slices},
    read,
};
use crate::head::Head;

/// The most writes in a transaction, and the most tasks that one write expires.
const BATCH: usize = 1024;
/// How long after the last change the file is prepared for a crash.
const QUIET: Duration = Duration::from_secs(1);

pub(super) enum Write {
    Save { caller: Caller, record: Record, expected: u64 },
    Append { task: Vec<u8>, chunks: Vec<Chunk>, expected: u64, seq: u64 },
    Context { context: Vec<u8>, value: Json },
    Expire { before: Timestamp },
}

pub(super) struct Job {
    pub write: Write,
    /// Whether the write changed anything.
    pub done: oneshot::Sender<Result<bool, StoreError>>,
}

pub(super) fn serve(file: &File, queue: &Receiver<Job>) {
    let mut prepare_at = None::<Instant>;
    loop {
        let patience = prepare_at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        match queue.recv_timeout(patience) {
            Ok(first) => match commit(file, [first].into_iter().chain(queue.try_iter()).take(BATCH).collect()) {
                Ok(true) => prepare_at = Some(Instant::now() + QUIET),
                Ok(false) => {}
                Err(_) => prepare_at = None,
            },
            Err(RecvTimeoutError::Timeout) => {
                file.prepare_for_crash();
                prepare_at = None;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// Returns whether anything changed.
fn commit(file: &File, jobs: Vec<Job>) -> Result<bool, BoxError> {
    let mut results = Vec::with_capacity(jobs.len());
    let committed = file.write(|transaction| {
        let mut tables = Tables::open(transaction)?;
        for job in &jobs {
            match tables.apply(&job.write) {
                // An unreadable task is found before anything is written, and fails only its own write.
                Err(error) if !error.is::<serde_json::Error>() => return Err(error),
                result => results.push(result),
            }
        }
        tables.store_counts()?;
        Ok(results.iter().any(|result| matches!(result, Ok(true))))
    });
    if let Err(error) = &committed {
        results = jobs.iter().map(|_| Err(error.to_string().into())).collect();
    }
    for (Job { write, done }, result) in jobs.into_iter().zip(results) {
        // The host changes the task in place next, which is a copy while this still shares it.
        drop(write);
        let _ = done.send(result.map_err(StoreError::new));
    }
    committed
}

pub(super) struct Tables<'a> {
    rows: Table<'a, Bytes, Bytes>,
    by_state: Table<'a, Bytes, u8>,
    by_context: Table<'a, Bytes, u8>,
    by_age: Table<'a, Bytes, ()>,
    counts: Table<'a, Bytes, u64>,
    /// What is yet to be added to `counts`. A transaction's writes mostly change the same few.
    counted: BTreeMap<Vec<u8>, i64>,
    contexts: Table<'a, Bytes, Bytes>,
}

impl<'a> Tables<'a> {
    pub(super) fn open(transaction: &'a WriteTransaction) -> Result<Self, BoxError> {
        Ok(Self {
            rows: transaction.open_table(layout::ROWS)?,
            by_state: transaction.open_table(layout::BY_STATE)?,
            by_context: transaction.open_table(layout::BY_CONTEXT)?,
            by_age: transaction.open_table(layout::BY_AGE)?,
            counts: transaction.open_table(layout::COUNTS)?,
            counted: BTreeMap::new(),
            contexts: transaction.open_table(layout::CONTEXTS)?,
        })
    }

    fn apply(&mut self, write: &Write) -> Result<bool, BoxError> {
        match write {
            Write::Save { caller, record, expected } => self.save(caller, record, *expected),
            Write::Append { task, chunks, expected, seq } => {
                let Some(mut head) = self.head(task)?.filter(|head| head.seq == *expected) else { return Ok(false) };
                head.seq = *seq;
                self.put(task, Row::Head, 0, &head)?;
                self.put(task, Row::Chunks, *seq, chunks)?;
                Ok(true)
            }
            Write::Context { context, value } => {
                self.contexts.insert(&**context, value.as_str().as_bytes())?;
                Ok(true)
            }
            Write::Expire { before } => self.expire(*before),
        }
    }

    fn head(&self, task: &[u8]) -> Result<Option<Head>, BoxError> {
        read::json(&self.rows, &row(task, Row::Head, 0))
    }

    fn put(&mut self, task: &[u8], kind: Row, number: u64, value: &impl serde::Serialize) -> Result<(), BoxError> {
        self.rows.insert(&*row(task, kind, number), &*json::to_vec(value))?;
        Ok(())
    }

    fn save(&mut self, caller: &Caller, record: &Record, expected: u64) -> Result<bool, BoxError> {
        let task = layout::scoped(caller, &record.task.id);
        let old = self.head(&task)?;
        if old.as_ref().map_or(0, |old| old.seq) != expected {
            return Ok(false);
        }
        let known = old.as_ref().map_or(0, |old| old.messages);
        if let Some(old) = old {
            self.index(caller, &task, &old.into(), false)?;
            let chunks = row(&task, Row::Chunks, 0)..row(&task, Row::Message, 0);
            self.rows.retain_in(slices(&chunks), |_, _| false)?;
        }
        self.put(&task, Row::Head, 0, &Head::from(record))?;
        if !record.task.artifacts.is_empty() {
            self.put(&task, Row::Artifacts, 0, &record.task.artifacts)?;
        }
        for (number, message) in record.task.history.iter().enumerate().skip(known) {
            self.put(&task, Row::Message, number as u64, message)?;
        }
        self.index(caller, &task, record, true)?;
        Ok(true)
    }

    /// Adds a task to every index, or takes it out.
    fn index(&mut self, caller: &Caller, task: &[u8], record: &Record, add: bool) -> Result<(), BoxError> {
        let (state, position) = (record.listed_state(), Position::from(record));
        let in_state = layout::in_state(caller, state);
        let by_state = layout::at(&in_state, &position);
        let by_context = layout::at(&layout::scoped(caller, &record.task.context_id), &position);
        let by_age = layout::age(record.is_busy(), record.changed, task);
        if add {
            self.by_state.insert(&*by_state, state as u8)?;
            self.by_context.insert(&*by_context, state as u8)?;
            self.by_age.insert(&*by_age, ())?;
        } else {
            self.by_state.remove(&*by_state)?;
            self.by_context.remove(&*by_context)?;
            self.by_age.remove(&*by_age)?;
        }
        *self.counted.entry(in_state).or_default() += if add { 1 } else { -1 };
        Ok(())
    }

    fn store_counts(mut self) -> Result<(), BoxError> {
        for (in_state, change) in self.counted {
            let count = self.counts.get(&*in_state)?.map_or(0, |count| count.value());
            match count.saturating_add_signed(change) {
                0 => self.counts.remove(&*in_state)?,
                count => self.counts.insert(&*in_state, count)?,
            };
        }
        Ok(())
    }

    fn expire(&mut self, before: Timestamp) -> Result<bool, BoxError> {
        let old = vec![0]..layout::age(false, before, &[]);
        let keys = self.by_age.range(slices(&old))?.take(BATCH).map(|entry| entry.map(|(key, _)| key.value().to_vec()));
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        for key in &keys {
            let task = layout::aged(key);
            self.by_age.remove(&**key)?;
            if let (Some((caller, _)), Ok(Some(head))) = (layout::unscoped(task), self.head(task)) {
                let record = Record::from(head);
                self.index(&caller, task, &record, false)?;
                let context = layout::scoped(&caller, &record.task.context_id);
                if self.by_context.range(slices(&layout::under(&context)))?.next().is_none() {
                    self.contexts.remove(&*context)?;
                }
            }
            self.rows.retain_in(slices(&layout::under(task)), |_, _| false)?;
        }
        Ok(!keys.is_empty())
    }
}

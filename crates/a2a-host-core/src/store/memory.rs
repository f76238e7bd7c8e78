use std::{
    borrow::Cow,
    collections::{BTreeSet, VecDeque, hash_map::Entry},
};

use a2a_host_types::{Json, Str, Timestamp, v1::TaskState};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Busy, Chunk, Page, Position, Query, Record, StoreError, TaskStore, async_trait, packed::Packed};
use crate::{Caller, call::Key};

/// Keeps tasks until the process ends. When it is full it drops the longest-idle tasks, never a running one.
pub struct MemoryStore {
    capacity: usize,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    shelves: HashMap<Caller, Shelf>,
    /// The tasks that are not busy, oldest first.
    idle: BTreeSet<(Position, Caller)>,
    /// The tasks that have ended lately, and will be packed.
    recent: VecDeque<Key>,
    bytes: usize,
}

/// More than a page, since the latest tasks are those that are polled and listed.
const RECENT: usize = 128;

enum Kept {
    Whole(Box<Record>),
    Packed(Packed),
}

impl Kept {
    fn record(&self, id: &Str) -> Cow<'_, Record> {
        match self {
            Self::Whole(record) => Cow::Borrowed(record),
            Self::Packed(packed) => Cow::Owned(packed.record(id)),
        }
    }

    fn whole(&mut self, id: &Str) -> &mut Record {
        if let Self::Packed(packed) = self {
            *self = Self::Whole(Box::new(packed.record(id)));
        }
        let Self::Whole(record) = self else { unreachable!("it was just unpacked") };
        record
    }
}

/// One caller's tasks.
#[derive(Default)]
struct Shelf {
    tasks: HashMap<Str, Kept>,
    by_state: Box<[BTreeSet<Position>; TaskState::ALL.len()]>,
    contexts: HashMap<Str, Context>,
}

#[derive(Default)]
struct Context {
    /// In order. Most contexts have one task, and changes come at the end, so a tree would be waste.
    tasks: Vec<(Position, TaskState)>,
    value: Option<Json>,
}

impl MemoryStore {
    /// A store that holds about this many bytes. The default is 1 GiB.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { capacity, inner: Mutex::default() }
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::with_capacity(1 << 30)
    }
}

impl Context {
    fn find(&self, position: &Position) -> usize {
        self.tasks.partition_point(|(other, _)| other < position)
    }

    fn insert(&mut self, position: Position, state: TaskState) {
        self.tasks.reserve_exact(usize::from(self.tasks.is_empty()));
        self.tasks.insert(self.find(&position), (position, state));
    }
}

impl Inner {
    /// Removes the task that has been idle longest, if it changed before `before`.
    fn drop_oldest(&mut self, before: Timestamp) -> Option<()> {
        self.idle.first().filter(|(position, _)| position.changed < before)?;
        let (position, caller) = self.idle.pop_first()?;
        let shelf = self.shelves.get_mut(&caller)?;
        let kept = shelf.tasks.remove(&position.id)?;
        let record = kept.record(&position.id);
        self.bytes -= record.size;
        shelf.by_state[record.listed_state() as usize].remove(&position);
        let context = shelf.contexts.get_mut(&record.task.context_id)?;
        context.tasks.remove(context.find(&position));
        if context.tasks.is_empty() {
            shelf.contexts.remove(&record.task.context_id);
        }
        if shelf.tasks.is_empty() {
            self.shelves.remove(&caller);
        }
        Some(())
    }

    /// Returns whether there is room for `more` bytes.
    fn make_room(&mut self, more: usize, capacity: usize) -> bool {
        while self.bytes + more > capacity && self.drop_oldest(Timestamp::from_micros(i64::MAX)).is_some() {}
        self.bytes + more <= capacity
    }

    fn kept(&mut self, caller: &Caller, id: &str) -> Option<&mut Kept> {
        self.shelves.get_mut(caller)?.tasks.get_mut(id)
    }

    /// Notes that a task has ended, and packs the one that this makes old.
    fn ended(&mut self, task: Key) {
        self.recent.push_back(task);
        if self.recent.len() > RECENT
            && let Some((caller, id)) = self.recent.pop_front()
            && let Some(kept) = self.kept(&caller, &id)
            && let Kept::Whole(record) = kept
            && Packed::suits(record)
        {
            *kept = Kept::Packed(Packed::new(record));
        }
    }

    fn context(&mut self, caller: &Caller, id: &str) -> Option<&mut Context> {
        self.shelves.get_mut(caller)?.contexts.get_mut(id)
    }
}

#[async_trait]
impl TaskStore for MemoryStore {
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        let (inner, id) = (&mut *self.inner.lock(), &record.task.id);
        // Only a new task is refused: one that runs must be able to end.
        if expected == 0
            && inner.bytes + record.size > self.capacity
            && inner.kept(caller, id).is_none()
            && (record.size > self.capacity || !inner.make_room(record.size, self.capacity))
        {
            return Err(StoreError::new("the memory store is full of running tasks"));
        }
        let shelf = match inner.shelves.get_mut(caller) {
            Some(shelf) => shelf,
            None if expected == 0 => inner.shelves.entry(caller.clone()).or_default(),
            None => return Err(StoreError::stale()),
        };
        let old = match shelf.tasks.entry(id.clone()) {
            Entry::Occupied(kept) if kept.get().record(id).seq == expected => {
                Some(std::mem::replace(kept.into_mut().whole(id), record.clone()))
            }
            Entry::Vacant(place) if expected == 0 => {
                place.insert(Kept::Whole(Box::new(record.clone())));
                None
            }
            _ => return Err(StoreError::stale()),
        };
        let context = shelf.contexts.entry(record.task.context_id.clone()).or_default();
        if let Some(old) = old {
            let position = Position::from(&old);
            inner.bytes -= old.size;
            context.tasks.remove(context.find(&position));
            shelf.by_state[old.listed_state() as usize].remove(&position);
            if !old.is_busy() {
                inner.idle.remove(&(position, caller.clone()));
            }
        }
        let position = Position::from(record);
        context.insert(position.clone(), record.listed_state());
        shelf.by_state[record.listed_state() as usize].insert(position.clone());
        inner.bytes += record.size;
        inner.make_room(0, self.capacity);
        if !record.is_busy() {
            inner.idle.insert((position, caller.clone()));
        }
        if Packed::suits(record) {
            inner.ended((caller.clone(), id.clone()));
        }
        Ok(())
    }

    async fn append(
        &self,
        caller: &Caller,
        id: &str,
        chunks: &[Chunk],
        expected: u64,
        seq: u64,
    ) -> Result<(), StoreError> {
        let mut inner = self.inner.lock();
        let record = inner.kept(caller, id).map(|kept| kept.whole(&id.into()));
        let record = record.filter(|record| record.seq == expected).ok_or_else(StoreError::stale)?;
        let before = record.size;
        chunks.iter().for_each(|chunk| record.put(chunk));
        record.seq = seq;
        let after = record.size;
        inner.bytes = inner.bytes + after - before;
        inner.make_room(0, self.capacity);
        Ok(())
    }

    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        let inner = self.inner.lock();
        let found = inner.shelves.get(caller).and_then(|shelf| shelf.tasks.get_key_value(id));
        Ok(found.map(|(id, kept)| kept.record(id).into_owned()))
    }

    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError> {
        let inner = self.inner.lock();
        let Some(shelf) = inner.shelves.get(caller) else { return Ok(Page::default()) };
        let (range, mut found, mut total) = (query.range(), Vec::with_capacity(query.limit + 1), 0);
        if let Some(context) = &query.context {
            let Some(context) = shelf.contexts.get(context) else { return Ok(Page::default()) };
            let matching = |tasks: std::ops::Range<usize>| {
                context.tasks[tasks].iter().filter(|(_, state)| query.states().contains(state)).map(|(at, _)| at)
            };
            let start = context.find(&range.start);
            total = matching(start..context.tasks.len()).count();
            found.extend(matching(start..context.find(&range.end)).rev().take(query.limit + 1));
        } else {
            for index in query.states().iter().map(|&state| &shelf.by_state[state as usize]) {
                total += if query.since.is_some() { index.range(&range.start..).count() } else { index.len() };
                found.extend(index.range(&range.start..&range.end).rev().take(query.limit + 1));
            }
        }
        let next = query.cut(&mut found);
        Ok(Page {
            records: found.iter().map(|at| shelf.tasks[&at.id].record(&at.id).into_owned()).collect(),
            next,
            total,
        })
    }

    async fn busy(&self) -> Result<Vec<Busy>, StoreError> {
        let inner = self.inner.lock();
        let all = inner.shelves.iter().flat_map(|(caller, shelf)| shelf.tasks.values().map(move |task| (caller, task)));
        let busy = all.filter_map(|(caller, kept)| match kept {
            Kept::Whole(record) if record.is_busy() => Some((caller, record)),
            _ => None,
        });
        Ok(busy
            .map(|(caller, it)| Busy { caller: caller.clone(), id: it.task.id.clone(), home: it.home.clone() })
            .collect())
    }

    async fn expire(&self, before: Timestamp) -> Result<(), StoreError> {
        while self.inner.lock().drop_oldest(before).is_some() {
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError> {
        Ok(self.inner.lock().context(caller, context).and_then(|context| context.value.clone()))
    }

    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError> {
        if let Some(context) = self.inner.lock().context(caller, context) {
            context.value = Some(value.clone());
        }
        Ok(())
    }
}

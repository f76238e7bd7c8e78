//! A store of your own, checked by the suite that the built-in ones pass.
//!
//! A map of JSON rows under one lock stands in for a table and its transactions. A real store would also index the rows
//! by caller, state, context and position, and keep output in rows of its own.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use a2a_host::{
    BoxError, Call, Caller, Demo, Host,
    store::{Busy, Chunk, Page, Position, Query, Record, StoreError, TaskStore, async_trait, suite},
    types::{Json, Str, Timestamp},
};

type Key = (Caller, Str);

#[derive(Default)]
struct Tables {
    tasks: HashMap<Key, Json>,
    contexts: HashMap<Key, Json>,
}

impl Tables {
    fn read(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        self.tasks.get(&(caller.clone(), id.into())).map(Json::parse).transpose().map_err(StoreError::new)
    }

    fn all(&self) -> Result<Vec<(Caller, Record)>, StoreError> {
        let rows = self.tasks.iter().map(|((caller, _), row)| row.parse().map(|record| (caller.clone(), record)));
        rows.collect::<Result<_, _>>().map_err(StoreError::new)
    }

    /// Writes only over the version that the host expects.
    fn write(&mut self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        if self.read(caller, &record.task.id)?.map_or(0, |stored| stored.seq) != expected {
            return Err(StoreError::stale());
        }
        self.tasks.insert((caller.clone(), record.task.id.clone()), Json::new(record).map_err(StoreError::new)?);
        Ok(())
    }
}

#[derive(Default)]
struct MyStore(Mutex<Tables>);

impl MyStore {
    fn transaction(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().expect("nothing panics under the lock")
    }
}

#[async_trait]
impl TaskStore for MyStore {
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        self.transaction().write(caller, record, expected)
    }

    async fn append(
        &self,
        caller: &Caller,
        id: &str,
        chunks: &[Chunk],
        expected: u64,
        seq: u64,
    ) -> Result<(), StoreError> {
        let mut tables = self.transaction();
        let mut record = tables.read(caller, id)?.ok_or_else(StoreError::stale)?;
        chunks.iter().for_each(|chunk| record.put(chunk));
        tables.write(caller, &Record { seq, ..record }, expected)
    }

    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        self.transaction().read(caller, id)
    }

    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError> {
        let (tables, range) = (self.transaction(), query.range());
        let matches = |(owner, record): &(Caller, Record)| {
            owner == caller
                && query.states().contains(&record.listed_state())
                && query.context.as_ref().is_none_or(|context| *context == record.task.context_id)
        };
        let mut found: Vec<_> =
            tables.all()?.iter().filter(|row| matches(row)).map(|(_, it)| Position::from(it)).collect();
        let total = found.iter().filter(|position| **position >= range.start).count();
        found.retain(|position| range.contains(position));
        let next = query.cut(&mut found);
        let records = found.iter().filter_map(|position| tables.read(caller, &position.id).transpose());
        Ok(Page { records: records.collect::<Result<_, _>>()?, next, total })
    }

    async fn busy(&self) -> Result<Vec<Busy>, StoreError> {
        let busy = self.transaction().all()?.into_iter().filter(|(_, record)| record.is_busy());
        Ok(busy.map(|(caller, record)| Busy { caller, id: record.task.id.clone(), home: record.home }).collect())
    }

    async fn expire(&self, before: Timestamp) -> Result<(), StoreError> {
        let mut tables = self.transaction();
        let mut contexts = HashMap::new();
        for (caller, record) in tables.all()? {
            if !record.is_busy() && record.changed < before {
                tables.tasks.remove(&(caller, record.task.id.clone()));
            } else {
                contexts.extend(tables.contexts.remove_entry(&(caller, record.task.context_id.clone())));
            }
        }
        tables.contexts = contexts;
        Ok(())
    }

    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError> {
        Ok(self.transaction().contexts.get(&(caller.clone(), context.into())).cloned())
    }

    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError> {
        self.transaction().contexts.insert((caller.clone(), context.into()), value.clone());
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    suite::run(&MyStore::default()).await;
    println!("the store passes the suite");

    // `Server::store` takes it in the same way.
    let host = Host::builder(Demo).store(Arc::new(MyStore::default())).start().await?;
    host.send(&Call::default(), "hello".into()).await?;
    assert_eq!(host.list(&Call::default(), Default::default()).await?.total_size, 1);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

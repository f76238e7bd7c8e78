use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use a2a_host_core::{
    Caller,
    store::{Busy, Chunk, Page, Position, Query, Record, Replicas, StoreError, TaskStore, async_trait},
};
use a2a_host_types::{Json, Timestamp, json, v1::TaskState};
use futures_util::future::{join_all, try_join_all};

use super::{RedisStore, layout};
use crate::head::Head;

/// The tasks that one script expires, during which Redis serves nobody else.
const EXPIRE_BATCH: usize = 200;

/// A task as the script gives it: its number, its head, its artifacts, its messages and its later output.
type Stored = (u64, Vec<u8>, Vec<u8>, Vec<Vec<u8>>, Vec<Vec<u8>>);

fn assemble((seq, head, artifacts, messages, batches): Stored) -> serde_json::Result<Record> {
    let mut record = Record { seq, ..serde_json::from_slice::<Head>(&head)?.into() };
    let task = Arc::make_mut(&mut record.task);
    task.artifacts = serde_json::from_slice(&artifacts)?;
    task.history = messages.iter().map(|message| serde_json::from_slice(message)).collect::<Result<_, _>>()?;
    for batch in batches {
        serde_json::from_slice::<Vec<Chunk>>(&batch)?.iter().for_each(|chunk| record.put(chunk));
    }
    Ok(record)
}

impl RedisStore {
    async fn read(
        &self,
        caller: &Caller,
        id: &str,
        history: Option<usize>,
        artifacts: bool,
    ) -> Result<Option<Record>, StoreError> {
        let history = history.map(|count| count.to_string()).unwrap_or_default();
        let stored: Option<Stored> = self.step("load", &self.keys.task(caller, id), (history, artifacts)).await?;
        stored.map(assemble).transpose().map_err(StoreError::new)
    }

    /// How many tasks match, and the greatest positions of every bucket's lists.
    async fn find(
        &self,
        caller: &Caller,
        query: &Query,
        states: &[TaskState],
    ) -> Result<(usize, Vec<Position>), StoreError> {
        let (lists, range) = (layout::lists(caller, query.context.as_deref().unwrap_or_default()), query.range());
        let states: Vec<_> = states.iter().map(|&state| (state as u8).to_string()).collect();
        let args = (layout::member(&range.start), layout::member(&range.end), query.limit + 1, states);
        let ask = async |bucket: String| self.step::<(usize, Vec<String>)>("list", &(bucket + &lists), &args).await;
        let pages = try_join_all(self.keys.all_buckets().map(ask)).await?;
        let found = pages.iter().flat_map(|(_, members)| members).filter_map(|member| layout::position(member));
        Ok((pages.iter().map(|(total, _)| total).sum(), found.collect()))
    }

    /// A context's tasks are in many buckets, so it goes only if nothing has written to it while they were counted.
    async fn drop_context_if_empty(&self, list: &str) -> Result<(), StoreError> {
        let Some((caller, id)) = list.rsplit_once(':').and_then(|(context, _state)| layout::unscoped(context)) else {
            return Ok(());
        };
        let key = self.keys.context(&caller, &id);
        let Some(rev) = self.command::<Option<String>>("HGET", (&key, "rev")).await? else { return Ok(()) };
        if self.find(&caller, &Query { context: Some(id), ..Query::latest(0) }, TaskState::ALL).await?.0 == 0 {
            self.step::<()>("drop_context", &key, rev).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl TaskStore for RedisStore {
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        let (task, state) = (&record.task, record.listed_state() as u8);
        let (key, bucket) = (self.keys.task(caller, &task.id), self.keys.bucket_of(&task.id));
        let [list, context_list] =
            ["", &task.context_id].map(|context| format!("{}{state}", layout::lists(caller, context)));
        let content = (bucket, expected, record.seq, json::to_vec(&Head::from(record)), json::to_vec(&task.artifacts));
        let place = (
            list,
            context_list,
            layout::member(&record.into()),
            record.changed.as_micros(),
            record.is_busy(),
            &*record.home,
        );
        // A state change adds one message at most, so the rest are sent only if the script asks.
        let mut first = if expected == 0 { 0 } else { task.history.len().saturating_sub(1) };
        loop {
            let messages: Vec<_> = task.history[first..].iter().map(json::to_vec).collect();
            match self.step::<i64>("save", &key, (&content, &place, first, messages)).await? {
                -1 => return Err(StoreError::stale()),
                ..0 => return Ok(()),
                known => first = known as usize,
            }
        }
    }

    async fn append(
        &self,
        caller: &Caller,
        id: &str,
        chunks: &[Chunk],
        expected: u64,
        seq: u64,
    ) -> Result<(), StoreError> {
        let appended = self.step("append", &self.keys.task(caller, id), (expected, seq, json::to_vec(&chunks))).await?;
        if appended { Ok(()) } else { Err(StoreError::stale()) }
    }

    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        self.read(caller, id, None, true).await
    }

    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError> {
        let (total, mut found) = self.find(caller, query, query.states()).await?;
        let (next, mut records) = (query.cut(&mut found), Vec::new());
        let read = found.iter().map(|at| self.read(caller, &at.id, query.history, query.artifacts));
        for (at, record) in found.iter().zip(join_all(read).await) {
            match record {
                // One that has changed since the index was read belongs elsewhere in the list.
                Ok(record) => records.extend(record.filter(|record| record.changed == at.changed)),
                Err(error) => {
                    // Unless it is the store that has failed.
                    self.command::<()>("EXISTS", self.keys.task(caller, &at.id)).await?;
                    tracing::error!(task = %at.id, %error, "left an unreadable task out of a list");
                }
            }
        }
        Ok(Page { records, next, total })
    }

    async fn busy(&self) -> Result<Vec<Busy>, StoreError> {
        let read =
            self.keys.all_buckets().map(|bucket| self.command::<Vec<(String, String)>>("HGETALL", bucket + "busy"));
        let busy = |(key, home): (String, String)| {
            layout::unscoped(&key).map(|(caller, id)| Busy { caller, id, home: home.into() })
        };
        Ok(try_join_all(read).await?.into_iter().flatten().filter_map(busy).collect())
    }

    async fn expire(&self, before: Timestamp) -> Result<(), StoreError> {
        for bucket in self.keys.all_buckets() {
            loop {
                let lists: Vec<String> = self.step("expire", &bucket, (before.as_micros(), EXPIRE_BATCH)).await?;
                try_join_all(BTreeSet::from_iter(&lists).into_iter().map(|list| self.drop_context_if_empty(list)))
                    .await?;
                if lists.len() < EXPIRE_BATCH {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError> {
        let value: Option<String> = self.command("HGET", (self.keys.context(caller, context), "value")).await?;
        value.map(|value| serde_json::from_str(&value)).transpose().map_err(StoreError::new)
    }

    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError> {
        self.step("set_context", &self.keys.context(caller, context), value.as_str()).await
    }

    fn is_healthy(&self) -> bool {
        self.healthy.load(Relaxed)
    }

    fn default_retention(&self) -> Option<Duration> {
        Some(Duration::from_secs(24 * 3600))
    }

    fn replicas(&self) -> Option<&dyn Replicas> {
        Some(self)
    }
}

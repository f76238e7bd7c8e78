use std::{collections::HashSet, sync::atomic::Ordering::Relaxed};

use a2a_host_core::{
    Caller,
    store::{Busy, Chunk, Page, Query, Record, StoreError, TaskStore, async_trait},
};
use a2a_host_types::{Json, Str, Timestamp};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{Attribute, ObjectStoreExt, PutMode, PutOptions};

use super::{
    AT_ONCE, Entry, ObjectStore, Slot,
    bucket::{digest, is_conflict},
    layout::{self, Found, Summary},
};

/// The error of an object that was fetched but cannot be read, as opposed to one that was not fetched.
#[derive(Debug)]
struct Unreadable(String);

impl ObjectStore {
    fn check_lock(&self) -> Result<(), StoreError> {
        if self.lock.is_held() {
            Ok(())
        } else {
            Err(StoreError::new(format!("the lock on {} has run out", self.bucket.name)))
        }
    }

    /// The task's id if that is safe in a path, on file systems that ignore case too, and is free.
    fn choose_folder(&self, caller: &Caller, id: &Str) -> Str {
        let safe = id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
            && (1..200).contains(&id.len());
        let mut folders = self.folders.lock();
        let folder = if safe && !folders.contains(id) { id.clone() } else { digest(caller, id).into() };
        folders.insert(folder.clone());
        folder
    }

    /// Reads the task's object, and brings its entry up to date.
    async fn fetch(&self, entry: &mut Entry) -> Result<Result<Option<Record>, Unreadable>, StoreError> {
        let found = self.bucket.get(&layout::task_path(&entry.folder)).await.map_err(StoreError::new)?;
        let Some((bytes, version)) = found else {
            (entry.summary, entry.version, entry.running) = (None, None, None);
            return Ok(Ok(None));
        };
        let (caller, record) =
            match tokio::task::spawn_blocking(move || layout::decode(&bytes)).await.map_err(StoreError::new)? {
                Found::Task(caller, record) => (caller, record),
                Found::Newer(format) => return Ok(Err(Unreadable(format!("it has format {format}")))),
                Found::Foreign(_) => return Ok(Err(Unreadable("it is dsh-a2a's".into()))),
                Found::Other(error) => return Ok(Err(Unreadable(error.to_string()))),
            };
        self.note(entry, Summary::new(entry.folder.clone(), version.e_tag.clone(), &caller, &record)).await?;
        (entry.version, entry.running) = (Some(version), Some(record.clone()).filter(|record| record.running));
        Ok(Ok(Some(record)))
    }

    async fn read(&self, caller: &Caller, id: &str) -> Result<Result<Option<Record>, Unreadable>, StoreError> {
        let Some(slot) = self.existing(caller, id) else { return Ok(Ok(None)) };
        let mut entry = slot.lock().await;
        if entry.running.is_some() || entry.folder.is_empty() {
            Ok(Ok(entry.running.clone()))
        } else {
            self.fetch(&mut entry).await
        }
    }

    async fn write(&self, entry: &mut Entry, caller: &Caller, record: &Record) -> Result<(), StoreError> {
        if entry.folder.is_empty() {
            let id = &record.task.id;
            entry.version = self.upgradable.lock().remove(id);
            entry.folder = if entry.version.is_some() { id.clone() } else { self.choose_folder(caller, id) };
        }
        let mut options = PutOptions::from(entry.version.clone().map_or(PutMode::Create, PutMode::Update));
        match &self.bucket.folder {
            // A folder has neither of these, and needs no fence, since its lock cannot run out.
            Some(_) => options.mode = PutMode::Overwrite,
            None => drop(options.attributes.insert(Attribute::ContentType, "application/gzip".into())),
        }
        let copy = (caller.clone(), record.clone());
        let bytes =
            tokio::task::spawn_blocking(move || layout::encode(&copy.0, &copy.1)).await.map_err(StoreError::new)?;
        match self.bucket.objects.put_opts(&layout::task_path(&entry.folder), bytes.into(), options).await {
            Ok(written) => {
                self.note(entry, Summary::new(entry.folder.clone(), written.e_tag.clone(), caller, record)).await?;
                (entry.version, entry.running) =
                    (Some(written.into()), Some(record.clone()).filter(|record| record.running));
                Ok(())
            }
            // The client tries again by itself, so the other version may be this very write.
            Err(error) if is_conflict(&error) => match self.fetch(entry).await? {
                Ok(Some(found)) if (found.seq, found.changed) == (record.seq, record.changed) => Ok(()),
                _ => Err(StoreError::stale()),
            },
            Err(error) => Err(StoreError::new(error)),
        }
    }

    /// Returns the task's context if it removed the task.
    async fn remove_if_older(&self, slot: Slot, before: Timestamp) -> Result<Option<(Caller, Str)>, StoreError> {
        let mut entry = slot.lock().await;
        let Some(summary) = entry.summary.clone().filter(|it| !it.busy && it.changed < before.as_micros()) else {
            return Ok(None);
        };
        self.bucket.delete(&layout::task_path(&entry.folder)).await.map_err(StoreError::new)?;
        self.folders.lock().remove(&entry.folder);
        *entry = Entry::default();
        self.entries.lock().remove(&(summary.caller.clone(), summary.id));
        Ok(Some((summary.caller, summary.context)))
    }
}

fn seq(entry: &Entry) -> u64 {
    entry.running.as_ref().map(|record| record.seq).or(entry.summary.as_ref().map(|summary| summary.seq)).unwrap_or(0)
}

#[async_trait]
impl TaskStore for ObjectStore {
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        self.check_lock()?;
        let slot = if expected == 0 {
            Some(self.slot(caller, &record.task.id))
        } else {
            self.existing(caller, &record.task.id)
        };
        let slot = slot.ok_or_else(StoreError::stale)?;
        let mut entry = slot.lock().await;
        if entry.summary.is_some() && entry.version.is_none() {
            self.fetch(&mut entry).await?.map_err(|Unreadable(why)| StoreError::new(why))?;
        }
        if seq(&entry) != expected {
            return Err(StoreError::stale());
        }
        self.write(&mut entry, caller, record).await?;
        drop(entry);
        // The index costs as much as the store is large, so it is stored less often as that grows.
        if self.unindexed.fetch_add(1, Relaxed) > 1000.max(self.entries.lock().len() / 4) {
            self.unindexed.store(0, Relaxed);
            self.store_index().await;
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
        let slot = self.existing(caller, id).ok_or_else(StoreError::stale)?;
        let mut entry = slot.lock().await;
        let record = entry.running.as_mut().filter(|record| record.seq == expected).ok_or_else(StoreError::stale)?;
        chunks.iter().for_each(|chunk| record.put(chunk));
        record.seq = seq;
        Ok(())
    }

    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        self.check_lock()?;
        self.read(caller, id)
            .await?
            .map_err(|Unreadable(why)| StoreError::new(format!("task {id} is unreadable: {why}")))
    }

    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError> {
        self.check_lock()?;
        let page = self.index.list(caller, query).await?;
        let read = async |stand_in: Record| {
            let id = &stand_in.task.id;
            let read = self.read(caller, id).await?;
            let read = read.inspect_err(
                |Unreadable(why)| tracing::error!(task = %id, why, "left an unreadable task out of a list"),
            );
            Ok(read.ok().flatten().filter(|record| record.changed == stand_in.changed))
        };
        let records = stream::iter(page.records)
            .map(read)
            .buffered(AT_ONCE)
            .try_filter_map(async |found| Ok::<_, StoreError>(found));
        Ok(Page { records: records.try_collect().await?, ..page })
    }

    async fn busy(&self) -> Result<Vec<Busy>, StoreError> {
        self.index.busy().await
    }

    async fn expire(&self, before: Timestamp) -> Result<(), StoreError> {
        self.check_lock()?;
        let old = |slot: &&Slot| {
            slot.try_lock().ok().is_none_or(|it| it.summary.as_ref().is_some_and(|it| it.changed < before.as_micros()))
        };
        let slots: Vec<_> = self.entries.lock().values().filter(old).cloned().collect();
        let removed = stream::iter(slots).map(|slot| self.remove_if_older(slot, before)).buffer_unordered(AT_ONCE);
        let contexts: HashSet<_> = removed.try_collect().await?;
        self.index.expire(before).await?;
        let drop_if_empty = async |(caller, context): (Caller, Str)| {
            if self.index.list(&caller, &Query { context: Some(context.clone()), ..Query::latest(0) }).await?.total == 0
            {
                self.bucket.delete(&layout::context_path(&caller, &context)).await.map_err(StoreError::new)?;
            }
            Ok(())
        };
        stream::iter(contexts.into_iter().flatten().collect::<Vec<_>>())
            .map(Ok)
            .try_for_each_concurrent(AT_ONCE, drop_if_empty)
            .await
    }

    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError> {
        let found = self.bucket.get(&layout::context_path(caller, context)).await.map_err(StoreError::new)?;
        found.map(|(bytes, _)| serde_json::from_slice(&bytes)).transpose().map_err(StoreError::new)
    }

    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError> {
        self.check_lock()?;
        let path = layout::context_path(caller, context);
        self.bucket.objects.put(&path, value.as_str().to_owned().into()).await.map(drop).map_err(StoreError::new)
    }

    fn is_healthy(&self) -> bool {
        self.lock.was_renewed()
    }

    async fn close(&self) {
        if self.lock.is_held() && self.unindexed.swap(0, Relaxed) > 0 {
            self.store_index().await;
        }
        self.lock.release().await;
    }
}

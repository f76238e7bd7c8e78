//! The embedded store.

mod file;
mod layout;
mod read;
mod readers;
mod write;

use std::{
    path::Path,
    sync::{Arc, mpsc},
};

use a2a_host_core::{
    BoxError, Caller,
    store::{Busy, Chunk, Page, Query, Record, StoreError, TaskStore, async_trait},
};
use a2a_host_types::{Json, Timestamp};
use redb::ReadTransaction;
use tokio::sync::oneshot;

use self::{
    file::File,
    readers::Readers,
    write::{Job, Write},
};

/// Keeps tasks in one file, which one process may have open.
///
/// A write returns once it is on the disk. One thread commits all the writes that are waiting in one transaction, so
/// they share a sync.
pub struct RedbStore {
    file: Arc<File>,
    /// Every job has a request or a turn that waits for it, which bounds the queue.
    jobs: mpsc::Sender<Job>,
    readers: Readers,
}

impl RedbStore {
    /// Opens the file, or creates it and its folders so that only this user can read them.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref().to_owned();
        let file = Arc::new(blocking(|| File::open(path)).await?);
        let (jobs, queue) = mpsc::channel();
        let writer = file.clone();
        let thread = std::thread::Builder::new().name("redb-writer".into());
        thread.spawn(move || write::serve(&writer, &queue)).map_err(StoreError::new)?;
        Ok(Self { file, jobs, readers: Readers::start().map_err(StoreError::new)? })
    }

    /// Returns whether the write applied.
    async fn write(&self, write: Write) -> Result<bool, StoreError> {
        let (done, result) = oneshot::channel();
        // A job that cannot be queued is dropped, and its sender with it.
        let _ = self.jobs.send(Job { write, done });
        result.await.map_err(|_| StoreError::new("the store's writer has stopped"))?
    }

    async fn write_unless_stale(&self, write: Write) -> Result<(), StoreError> {
        if self.write(write).await? { Ok(()) } else { Err(StoreError::stale()) }
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&ReadTransaction) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let file = self.file.clone();
        let result = self.readers.run(move || file.read(read)).await;
        result.map_err(|_| StoreError::new("a read panicked"))?.map_err(StoreError::new)
    }
}

/// The file is free again at once, though the threads may take a moment to end.
impl Drop for RedbStore {
    fn drop(&mut self) {
        self.file.close();
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, BoxError> + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work).await.map_err(StoreError::new)?.map_err(StoreError::new)
}

#[async_trait]
impl TaskStore for RedbStore {
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        self.write_unless_stale(Write::Save { caller: caller.clone(), record: record.clone(), expected }).await
    }

    async fn append(
        &self,
        caller: &Caller,
        id: &str,
        chunks: &[Chunk],
        expected: u64,
        seq: u64,
    ) -> Result<(), StoreError> {
        let task = layout::scoped(caller, id);
        self.write_unless_stale(Write::Append { task, chunks: chunks.to_vec(), expected, seq }).await
    }

    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        let task = layout::scoped(caller, id);
        self.read(move |tx| read::record(&tx.open_table(layout::ROWS)?, &task, None, true)).await
    }

    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError> {
        let (caller, query) = (caller.clone(), query.clone());
        self.read(move |tx| read::page(tx, &caller, &query)).await
    }

    async fn busy(&self) -> Result<Vec<Busy>, StoreError> {
        self.read(read::busy).await
    }

    async fn expire(&self, before: Timestamp) -> Result<(), StoreError> {
        while self.write(Write::Expire { before }).await? {}
        Ok(())
    }

    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError> {
        let context = layout::scoped(caller, context);
        self.read(move |tx| read::json(&tx.open_table(layout::CONTEXTS)?, &context)).await
    }

    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError> {
        self.write(Write::Context { context: layout::scoped(caller, context), value: value.clone() }).await.map(drop)
    }

    fn is_healthy(&self) -> bool {
        self.file.is_healthy()
    }

    async fn close(&self) {
        let file = self.file.clone();
        let _ = tokio::task::spawn_blocking(move || file.close()).await;
    }
}

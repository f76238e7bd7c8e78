//! The store on object storage.

pub(crate) mod bucket;
pub(crate) mod layout;
mod lock;
mod tasks;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, atomic::AtomicUsize},
};

use a2a_host_core::{
    BoxError, Caller,
    store::{MemoryStore, Record, StoreError, TaskStore},
};
use a2a_host_types::Str;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, UpdateVersion};
use parking_lot::Mutex;

pub use self::bucket::Bucket;
use self::{
    layout::{Found, Summary},
    lock::Lock,
};

/// Requests to the bucket that one operation has under way at once.
const AT_ONCE: usize = 32;

/// Keeps each task as one object, which is written at its state changes. Output in between is held in memory, so a
/// crash loses that of running turns.
///
/// Lists come from an index in memory, so only one server may use a prefix. A second is refused.
pub struct ObjectStore {
    bucket: Bucket,
    lock: Lock,
    /// The stand-ins of the tasks, for their order and their filters.
    index: MemoryStore,
    entries: Mutex<HashMap<(Caller, Str), Slot>>,
    /// The folders that are taken, by tasks or by anything else.
    folders: Mutex<HashSet<Str>>,
    /// The tasks that dsh-a2a left, by id. Importing one replaces its object.
    upgradable: Mutex<HashMap<Str, UpdateVersion>>,
    /// Writes since the index was stored.
    unindexed: AtomicUsize,
}

/// Locked for as long as the task is being written.
type Slot = Arc<tokio::sync::Mutex<Entry>>;

#[derive(Default)]
struct Entry {
    folder: Str,
    /// `None` if the object does not exist.
    summary: Option<Summary>,
    /// Known once the object has been read or written. GCS does not give it in a listing.
    version: Option<UpdateVersion>,
    /// The whole task while it runs, with the output that the object lacks.
    running: Option<Record>,
}

impl ObjectStore {
    /// Takes the prefix, and builds the index. After a crash, that waits ten seconds for the old lock to run out.
    pub async fn open(bucket: Bucket) -> Result<Self, StoreError> {
        let name = bucket.name.clone();
        Self::start(bucket).await.map_err(|error| StoreError::new(format!("cannot use {name}: {error}")))
    }

    async fn start(bucket: Bucket) -> Result<Self, BoxError> {
        let (lock, index) = (Lock::take(&bucket).await?, MemoryStore::with_capacity(usize::MAX / 2));
        let (entries, folders, upgradable, unindexed) = Default::default();
        let store = Self { bucket, lock, index, entries, folders, upgradable, unindexed };
        if let Err(error) = store.scan().await {
            store.lock.release().await;
            return Err(error);
        }
        Ok(store)
    }

    async fn scan(&self) -> Result<(), BoxError> {
        let stored = self.bucket.get(&layout::index_path()).await?;
        let stored =
            stored.and_then(|(bytes, _)| serde_json::from_slice::<Vec<Summary>>(&layout::unzip(&bytes).ok()?).ok());
        let mut known: HashMap<_, _> =
            stored.into_iter().flatten().map(|summary| (summary.folder.clone(), summary)).collect();
        let (mut listing, mut changed) = (self.bucket.objects.list(None), Vec::new());
        while let Some(object) = listing.try_next().await? {
            let Some((folder, layout::TASK_FILE)) = object.location.as_ref().split_once('/') else { continue };
            self.folders.lock().insert(folder.into());
            // Listings and reads do not always quote a tag alike.
            let tag = |tag: &Option<String>| tag.as_ref().map(|tag| tag.trim_matches('"').to_owned());
            match known
                .remove(folder)
                .filter(|summary| summary.e_tag.is_some() && tag(&summary.e_tag) == tag(&object.e_tag))
            {
                Some(summary) => self.enter(summary).await?,
                None => changed.push(Str::from(folder)),
            }
        }
        let read = async |folder: Str| {
            let Some((bytes, version)) = self.bucket.get(&layout::task_path(&folder)).await? else { return Ok(()) };
            match layout::decode(&bytes) {
                Found::Task(caller, record) => {
                    self.enter(Summary::new(folder, version.e_tag, &caller, &record)).await?
                }
                Found::Newer(format) => Err(format!(
                    "it has format {format}, and this version reads up to {}; upgrade a2a-host",
                    layout::FORMAT
                ))?,
                Found::Foreign(id) if id == folder => drop(self.upgradable.lock().insert(id, version)),
                Found::Foreign(_) => {}
                Found::Other(error) => {
                    tracing::warn!(%folder, %error, "left alone an object that is not a readable task")
                }
            }
            Ok::<_, BoxError>(())
        };
        let stale = !changed.is_empty();
        stream::iter(changed).map(Ok).try_for_each_concurrent(AT_ONCE, read).await?;
        if stale {
            self.store_index().await;
        }
        Ok(())
    }

    async fn enter(&self, summary: Summary) -> Result<(), StoreError> {
        let slot = self.slot(&summary.caller, &summary.id);
        let mut entry = slot.lock().await;
        entry.folder = summary.folder.clone();
        self.note(&mut entry, summary).await
    }

    fn slot(&self, caller: &Caller, id: &str) -> Slot {
        self.entries.lock().entry((caller.clone(), id.into())).or_default().clone()
    }

    fn existing(&self, caller: &Caller, id: &str) -> Option<Slot> {
        self.entries.lock().get(&(caller.clone(), id.into())).cloned()
    }

    /// Puts a task's new summary in its entry and in the index.
    async fn note(&self, entry: &mut Entry, summary: Summary) -> Result<(), StoreError> {
        let indexed = self.index.load(&summary.caller, &summary.id).await?.is_some();
        self.index.save(&summary.caller, &summary.stand_in(), indexed.into()).await?;
        entry.summary = Some(summary);
        Ok(())
    }

    /// It only saves time, so a failure is no loss.
    async fn store_index(&self) {
        let settled = |slot: &Slot| slot.try_lock().ok()?.summary.clone();
        let summaries: Vec<_> = self.entries.lock().values().filter_map(settled).collect();
        let Ok(bytes) = tokio::task::spawn_blocking(move || layout::zip(&summaries)).await else { return };
        if let Err(error) = self.bucket.objects.put(&layout::index_path(), bytes.into()).await {
            tracing::warn!(%error, "cannot store the index");
        }
    }
}

impl std::fmt::Debug for ObjectStore {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("ObjectStore").field(&self.bucket).finish()
    }
}

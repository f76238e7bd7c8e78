//! A directory for each caller's context.

mod archive;
mod tarball;

use std::{
    collections::HashMap,
    io,
    path::PathBuf,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use a2a_host_core::{Agent, BoxError, Outcome, Profile, Turn};
use a2a_host_types::v1::Part;
use parking_lot::Mutex;
use tokio::{
    fs,
    sync::{OwnedMutexGuard, oneshot},
};

use self::archive::Archive;
use crate::{Bucket, objects::bucket::digest, private};

/// Gives each caller's context a directory of its own under a root, named by a hash. The agent finds it in
/// [`Turn::workspace`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Workspaces {
    /// Where the directories are.
    pub root: PathBuf,
    /// Where each is saved after each turn, and restored from wherever its context next runs.
    pub archive: Option<Bucket>,
    /// The most bytes in an archived directory, counting 4 kB at least for each entry. 4 GiB.
    pub size_limit: u64,
    /// How long a directory that is safely archived stays after its last turn. One hour.
    pub idle_timeout: Duration,
}

impl Workspaces {
    /// Directories under `root`, with no archive.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), archive: None, size_limit: 4 << 30, idle_timeout: Duration::from_secs(3600) }
    }

    /// Makes each of the agent's turns run in its context's directory.
    pub fn around<A: Agent>(self, agent: A) -> io::Result<InWorkspace<A>> {
        private::folder(&self.root.join(NOTES))?;
        let archive = self.archive.map(|bucket| Archive { bucket, size_limit: self.size_limit });
        let shared = Arc::new(Shared { root: self.root.canonicalize()?, archive, locks: Mutex::default() });
        if shared.archive.is_some() {
            tokio::spawn(remove_idle(Arc::downgrade(&shared), self.idle_timeout));
        }
        Ok(InWorkspace { agent, shared })
    }
}

/// An agent whose turns run in [`Workspaces`].
pub struct InWorkspace<A> {
    agent: A,
    shared: Arc<Shared>,
}

/// Holds a note for each directory: the stamp of the archive that it came from, then `+` if it may have changed since.
const NOTES: &str = ".a2a-host";

struct Shared {
    root: PathBuf,
    archive: Option<Archive>,
    /// The directories that are in use or being saved.
    locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Shared {
    async fn lock(&self, name: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock();
            if locks.len() == locks.capacity() {
                locks.retain(|_, lock| lock.strong_count() > 0);
            }
            let lock = locks.get(name).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(name.into(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    fn note(&self, name: &str) -> PathBuf {
        self.root.join(NOTES).join(name)
    }

    /// Brings the directory up to date, and returns the stamp for its next archive.
    async fn prepare(&self, name: &str) -> Result<u64, BoxError> {
        let folder = self.root.join(name);
        let Some(archive) = &self.archive else { return Ok(private::folder(&folder).map(|()| 0)?) };
        let latest = archive.stamps(name).await?.into_iter().max().unwrap_or(0);
        let note = fs::read_to_string(self.note(name)).await.unwrap_or_default();
        // What a turn left here and could not save is newer than the archive that it started from.
        let is_current = folder.is_dir() && note.trim_end_matches('+').parse().unwrap_or(0) >= latest;
        if latest > 0 && !is_current {
            archive.restore(name, latest, self.note(name).with_extension("draft"), &folder).await?;
        }
        private::folder(&folder)?;
        fs::write(self.note(name), format!("{latest}+")).await?;
        Ok((SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as u64).max(latest + 1))
    }

    async fn save(&self, name: &str, stamp: u64) -> Result<(), BoxError> {
        let Some(archive) = &self.archive else { return Ok(()) };
        archive.save(name, stamp, self.root.join(name)).await?;
        Ok(fs::write(self.note(name), stamp.to_string()).await?)
    }

    async fn remove_if_idle(&self, name: &str, idle: Duration) -> Result<(), BoxError> {
        let is_idle = async || Ok::<_, BoxError>(fs::metadata(self.note(name)).await?.modified()?.elapsed()? >= idle);
        let Some(archive) = self.archive.as_ref().filter(|_| !name.contains('.')) else { return Ok(()) };
        if !is_idle().await? {
            return Ok(());
        }
        let _lock = self.lock(name).await;
        let Ok(saved) = fs::read_to_string(self.note(name)).await?.parse::<u64>() else { return Ok(()) };
        if is_idle().await? && archive.stamps(name).await?.iter().any(|&stamp| stamp >= saved) {
            // The note goes first, so that a directory that is half removed is never taken for current.
            fs::remove_file(self.note(name)).await?;
            let folder = self.root.join(name);
            tokio::task::spawn_blocking(move || tarball::remove(&folder)).await??;
        }
        Ok(())
    }
}

async fn remove_idle(shared: Weak<Shared>, idle: Duration) {
    loop {
        tokio::time::sleep((idle / 4).clamp(Duration::from_millis(100), Duration::from_secs(60))).await;
        let Some(shared) = shared.upgrade() else { return };
        let Ok(mut notes) = fs::read_dir(shared.root.join(NOTES)).await else { continue };
        while let Ok(Some(note)) = notes.next_entry().await {
            if let Err(error) = shared.remove_if_idle(&note.file_name().to_string_lossy(), idle).await {
                tracing::warn!(%error, "cannot remove an idle workspace");
            }
        }
    }
}

/// Logs the cause, and tells the client only what it can act on.
fn failure(doing: &str, error: BoxError) -> BoxError {
    tracing::error!(%error, "cannot {doing} a workspace");
    let too_large = error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::QuotaExceeded);
    format!(
        "The server could not {doing} the workspace{}.",
        if too_large { format!(": {error}") } else { String::new() }
    )
    .into()
}

impl<A: Agent> Agent for InWorkspace<A> {
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let (shared, name) = (self.shared.clone(), digest(turn.caller(), &turn.task().context_id));
        let folder = shared.root.join(&name);
        let ((prepared, is_prepared), (running, has_run)) = (oneshot::channel(), oneshot::channel::<()>());
        // A task of its own, so that the work of a turn that is canceled and dropped is saved too.
        let keeper = tokio::spawn(async move {
            let _lock = shared.lock(&name).await;
            let stamp = shared.prepare(&name).await.map_err(|error| failure("restore", error))?;
            let _ = (prepared.send(()), has_run.await);
            shared.save(&name, stamp).await.map_err(|error| failure("save", error))
        });
        let outcome = match is_prepared.await {
            Ok(()) if !turn.is_over() => self.agent.run(turn.in_workspace(&folder)).await,
            _ => Ok(Outcome::DONE),
        };
        drop(running);
        // The turn is not reported as done until its files are safe.
        let saved = keeper.await?;
        outcome.and_then(|outcome| saved.map(|()| outcome))
    }

    fn profile(&self) -> Profile {
        Profile { per_context: true, ..self.agent.profile() }
    }

    fn accepts(&self, part: &Part) -> bool {
        self.agent.accepts(part)
    }

    async fn stop(&self) {
        self.agent.stop().await;
        let saving: Vec<_> = self.shared.locks.lock().values().filter_map(Weak::upgrade).collect();
        let saved = futures_util::future::join_all(saving.iter().map(|lock| async { drop(lock.lock().await) }));
        let _ = tokio::time::timeout(Duration::from_secs(5), saved).await;
    }
}

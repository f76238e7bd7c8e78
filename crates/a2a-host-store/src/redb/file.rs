//! Opening, checking and reopening the file.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use a2a_host_core::BoxError;
use parking_lot::{Mutex, RwLock, RwLockWriteGuard};
use redb::{Database, DatabaseError, ReadTransaction, ReadableDatabase, ReadableTable, TableError, WriteTransaction};

use super::{layout, write::Tables};
use crate::private;

/// redb's default of 1 GiB would mostly repeat the operating system's cache.
const CACHE_BYTES: usize = 32 << 20;

pub(super) struct File {
    path: PathBuf,
    state: RwLock<State>,
    /// When a write last failed, if none has worked since.
    failed: Mutex<Option<Instant>>,
}

enum State {
    Open(Database),
    /// After an I/O error, such as a full disk, redb refuses everything until the file is opened again.
    Broken,
    Closed,
}

impl File {
    pub(super) fn open(path: PathBuf) -> Result<Self, BoxError> {
        let database = create(&path).map_err(|error| format!("cannot open {}: {error}", path.display()))?;
        Ok(Self { path, state: RwLock::new(State::Open(database)), failed: Mutex::default() })
    }

    /// A failure is forgotten after a while, since a server that is not ready gets no write to prove it well again.
    pub(super) fn is_healthy(&self) -> bool {
        self.failed.lock().is_none_or(|failed| failed.elapsed() > Duration::from_secs(5))
    }

    pub(super) fn close(&self) {
        *self.state.write() = State::Closed;
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&ReadTransaction) -> Result<T, BoxError>) -> Result<T, BoxError> {
        self.with(|database| read(&database.begin_read()?))
    }

    /// Commits what `write` does, if it says that it changed something, and returns what it says.
    pub(super) fn write(
        &self,
        write: impl FnOnce(&mut WriteTransaction) -> Result<bool, BoxError>,
    ) -> Result<bool, BoxError> {
        let written = self.with(|database| {
            let mut transaction = database.begin_write()?;
            let changed = write(&mut transaction)?;
            if changed {
                transaction.commit()?;
            }
            Ok(changed)
        });
        *self.failed.lock() = written.is_err().then(Instant::now);
        if written.is_err()
            && let state @ State::Open(_) = &mut *self.state.write()
        {
            *state = State::Broken;
        }
        written
    }

    /// Spares a start after a crash the check of the whole file, until the next write. Done with every write, it would
    /// double the syncs.
    pub(super) fn prepare_for_crash(&self) {
        let prepared = self.write(|transaction| {
            transaction.set_quick_repair(true);
            Ok(true)
        });
        if let Err(error) = prepared
            && !matches!(*self.state.read(), State::Closed)
        {
            tracing::warn!(%error, "cannot write to the store's file");
        }
    }

    fn with<T>(&self, work: impl FnOnce(&Database) -> Result<T, BoxError>) -> Result<T, BoxError> {
        let mut state = self.state.read();
        if matches!(*state, State::Broken) {
            drop(state);
            let mut broken = self.state.write();
            if matches!(*broken, State::Broken) {
                *broken = State::Open(Database::builder().set_cache_size(CACHE_BYTES).open(&self.path)?);
            }
            state = RwLockWriteGuard::downgrade(broken);
        }
        match &*state {
            State::Open(database) => work(database),
            _ => Err("the store is closed".into()),
        }
    }
}

fn create(path: &Path) -> Result<Database, BoxError> {
    private::folder(path.parent().unwrap_or(path))?;
    private::file(path)?;
    let database = match Database::builder().set_cache_size(CACHE_BYTES).create(path) {
        Err(DatabaseError::DatabaseAlreadyOpen) => Err("another process has it open; give each server its own store")?,
        opened => opened?,
    };
    let transaction = database.begin_read()?;
    let format = match transaction.open_table(layout::META) {
        Ok(meta) => meta.get("format")?.map(|format| format.value()),
        Err(TableError::TableDoesNotExist(_)) if transaction.list_tables()?.next().is_none() => {
            let transaction = database.begin_write()?;
            transaction.open_table(layout::META)?.insert("format", layout::FORMAT)?;
            Tables::open(&transaction)?;
            transaction.commit()?;
            Some(layout::FORMAT)
        }
        Err(_) => None,
    };
    match format {
        Some(layout::FORMAT) => Ok(database),
        Some(newer) => {
            Err(format!("it has format {newer}, and this version reads up to {}; upgrade a2a-host", layout::FORMAT))?
        }
        None => Err("it is some other program's database")?,
    }
}

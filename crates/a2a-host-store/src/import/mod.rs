//! Copies the tasks of dsh-a2a and toolnexus into a store.
//!
//! The source is left as it is, except that an [`ObjectStore`](crate::ObjectStore) on dsh-a2a's own bucket and prefix
//! upgrades each record in place. A task that the store already has is skipped, so an import can be run again.

mod record;
mod source;

use std::path::Path;

use a2a_host_core::{
    BoxError, Caller,
    store::{Record, TaskStore},
};
use a2a_host_types::{Json, Str, Timestamp};
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};

use self::source::Item;
use crate::objects::layout::{self, Found};

/// What an import has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many tasks were copied.
    pub copied: usize,
    /// How many the store already had.
    pub present: usize,
    /// The name of each record that could not be read, and why.
    pub unreadable: Vec<(String, String)>,
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} copied, {} already there, {} unreadable", self.copied, self.present, self.unreadable.len())
    }
}

/// An import into one store.
pub struct Import<'a> {
    /// Where the tasks go.
    pub store: &'a dyn TaskStore,
    /// Whose they become.
    pub owner: Caller,
    /// Called after each record.
    pub progress: &'a (dyn Fn(&Report) + Sync),
}

/// Records under way at once, which lets a store group its writes.
const AT_ONCE: usize = 32;

impl Import<'_> {
    /// Copies from `redis://HOST?prefix=KEY_PREFIX`, from `gs://BUCKET/PREFIX`, or from a `file://` folder.
    pub async fn dsh_a2a(&self, url: &str) -> Result<Report, BoxError> {
        self.copy(if is_redis(url) { source::redis(url).await? } else { source::bucket(url)? }).await
    }

    /// [`dsh_a2a`](Self::dsh_a2a), unless this has been done for the store. Doing it at every start would cost time, and
    /// bring back tasks that have expired.
    pub async fn dsh_a2a_once(&self, url: &str) -> Result<Option<Report>, BoxError> {
        // No client can name a context with a control character, and a context with no tasks never expires.
        let (nobody, mark) = (Caller::default(), "\u{1}imported from dsh-a2a");
        if self.store.load_context(&nobody, mark).await?.is_some() {
            return Ok(None);
        }
        let report = self.dsh_a2a(url).await?;
        // Looking again is cheap in Redis, but in a bucket it reads every task.
        if report.copied + report.present > 0 || !is_redis(url) {
            self.store.save_context(&nobody, mark, &Json::new(&true)?).await?;
        }
        Ok(Some(report))
    }

    /// Copies from the folder of toolnexus's `file:` store.
    pub async fn toolnexus(&self, folder: &Path) -> Result<Report, BoxError> {
        self.copy(source::folder(folder)?).await
    }

    fn read(&self, bytes: &[u8], scope: Option<Str>, changed: Timestamp) -> Result<(Caller, Record), BoxError> {
        let Some(task) = record::read(bytes)? else {
            // It has been upgraded in place, and keeps its owner if it has one.
            let Found::Task(caller, record) = layout::decode_plain(bytes)? else {
                return Err("it has a later format".into());
            };
            return Ok((if caller == Caller::default() { self.owner.clone() } else { caller }, record));
        };
        // Another scope is another tenant's or user's, whose tasks must stay apart.
        let owner = match scope {
            None => self.owner.clone(),
            Some(tenant) if self.owner.tenant.is_empty() => Caller { tenant, ..self.owner.clone() },
            Some(_) => return Err("it is in another scope, which only an owner with no tenant can have".into()),
        };
        Ok((owner, Record::imported(task, changed)))
    }

    async fn copy(&self, items: BoxStream<'static, source::Pending>) -> Result<Report, BoxError> {
        let one = async |pending: source::Pending| {
            let Some(Item { name, scope, changed, bytes }) = pending.await? else { return Ok(Fate::NoRecord) };
            let (owner, record) =
                match bytes.map_err(BoxError::from).and_then(|bytes| self.read(&bytes, scope, changed)) {
                    Ok(read) => read,
                    // serde's own text would quote the record.
                    Err(why) if why.is::<serde_json::Error>() => {
                        return Ok(Fate::Unreadable(name, "it is not a task in JSON".into()));
                    }
                    Err(why) => return Ok(Fate::Unreadable(name, why.to_string())),
                };
            match self.store.save(&owner, &record, 0).await {
                Ok(()) => Ok(Fate::Copied),
                Err(error) if error.is_stale() => Ok(Fate::Present),
                Err(error) => Err(BoxError::from(error)),
            }
        };
        let (mut results, mut report) = (items.map(one).buffer_unordered(AT_ONCE), Report::default());
        while let Some(result) = results.try_next().await? {
            match result {
                Fate::NoRecord => continue,
                Fate::Copied => report.copied += 1,
                Fate::Present => report.present += 1,
                Fate::Unreadable(name, why) => report.unreadable.push((name, why)),
            }
            (self.progress)(&report);
        }
        report.unreadable.sort();
        Ok(report)
    }
}

/// What became of one thing in the source.
enum Fate {
    NoRecord,
    Copied,
    Present,
    Unreadable(String, String),
}

fn is_redis(url: &str) -> bool {
    url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("redis"))
}

//! One server for each prefix, since the index is in its memory.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use a2a_host_core::BoxError;
use a2a_host_types::{Str, new_id};
use object_store::{PutMode, UpdateVersion, path::Path};
use tokio::time::{Instant, sleep, timeout};

use super::bucket::{Bucket, is_conflict};
use crate::private;

const RENEW: Duration = Duration::from_secs(2);
/// A lock that stands unchanged for this long is a dead server's. No clocks are compared.
const LEASE: Duration = Duration::from_secs(10);
const IN_USE: &str = "another server is using it; give each server its own prefix, or use Redis for replicas";

pub(super) enum Lock {
    /// A local folder's, which ends with the process.
    File(std::fs::File),
    Lease(Arc<Lease>),
}

pub(super) struct Lease {
    bucket: Bucket,
    owner: Str,
    /// The object's version, until the lease is released or lost.
    version: tokio::sync::Mutex<Option<UpdateVersion>>,
    sure_until: parking_lot::Mutex<Instant>,
}

fn path() -> Path {
    "a2a-host.lock".into()
}

impl Lock {
    pub(super) async fn take(bucket: &Bucket) -> Result<Self, BoxError> {
        if let Some(folder) = &bucket.folder {
            let file = private::file(&folder.join(path().as_ref()))?;
            return file.try_lock().map(|()| Self::File(file)).map_err(|_| IN_USE.into());
        }
        let found = bucket.get(&path()).await?;
        if found.as_ref().is_some_and(|(holder, _)| !holder.is_empty()) {
            tracing::info!("{} is locked; waiting to see whether its server still runs", bucket.name);
            let start = Instant::now();
            while start.elapsed() < LEASE {
                sleep(RENEW / 4).await;
                match bucket.get(&path()).await? {
                    now if now == found => {}
                    Some((holder, _)) if !holder.is_empty() => return Err(IN_USE.into()),
                    _ => return Box::pin(Self::take(bucket)).await,
                }
            }
        }
        let (bucket, sure_until) = (bucket.clone(), Instant::now().into());
        let lease = Arc::new(Lease { bucket, owner: new_id(), version: None.into(), sure_until });
        let written = lease.write(found.map_or(PutMode::Create, |(_, version)| PutMode::Update(version))).await;
        *lease.version.lock().await =
            Some(written.map_err(|error| if is_conflict(&error) { IN_USE.into() } else { BoxError::from(error) })?);
        tokio::spawn(keep_renewing(Arc::downgrade(&lease)));
        Ok(Self::Lease(lease))
    }

    /// Whether no other server can have taken the prefix.
    pub(super) fn is_held(&self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Lease(lease) => Instant::now() < *lease.sure_until.lock(),
        }
    }

    /// Whether the last renewal worked, which tells of an outage sooner than the lease does.
    pub(super) fn was_renewed(&self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Lease(lease) => *lease.sure_until.lock() > Instant::now() + LEASE - RENEW * 3,
        }
    }

    pub(super) async fn release(&self) {
        match self {
            Self::File(file) => drop(file.unlock()),
            Self::Lease(lease) => {
                let Some(version) = lease.version.lock().await.take() else { return };
                *lease.sure_until.lock() = Instant::now();
                let _ =
                    lease.bucket.objects.put_opts(&path(), Default::default(), PutMode::Update(version).into()).await;
            }
        }
    }
}

impl Lease {
    async fn write(&self, mode: PutMode) -> object_store::Result<UpdateVersion> {
        // It must differ each time, since some stores' versions are hashes of the content.
        let (start, content) = (Instant::now(), format!("{} {}", self.owner, new_id()));
        let written = self.bucket.objects.put_opts(&path(), content.into(), mode.into()).await?;
        *self.sure_until.lock() = start + LEASE - RENEW;
        Ok(written.into())
    }

    async fn renew(&self, version: &mut Option<UpdateVersion>) -> object_store::Result<()> {
        let Some(held) = version.clone() else { return Ok(()) };
        match self.write(PutMode::Update(held)).await {
            Ok(written) => *version = Some(written),
            // It may be this server's own renewal, whose reply was lost.
            Err(error) if is_conflict(&error) => {
                let ours =
                    self.bucket.get(&path()).await?.filter(|(holder, _)| holder.starts_with(self.owner.as_bytes()));
                *version = ours.map(|(_, version)| version);
                if version.is_none() {
                    tracing::error!("another server has taken {}; this one can no longer use it", self.bucket.name);
                }
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

async fn keep_renewing(lease: Weak<Lease>) {
    loop {
        sleep(RENEW).await;
        let Some(lease) = lease.upgrade() else { return };
        let mut version = lease.version.lock().await;
        if let Ok(Err(error)) = timeout(LEASE / 2, lease.renew(&mut version)).await {
            tracing::warn!(%error, "cannot renew the lock");
        }
    }
}

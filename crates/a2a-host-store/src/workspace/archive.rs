//! Archives, format 1: `CONTEXT/STAMP/workspace.tar.gz` under the prefix, where the context is a hash.
//!
//! The greatest stamp is the workspace. A stamp is taken as its turn begins, so a replica that was paused and uploads late
//! cannot hide the work of the one that took over.

use std::path::{Path, PathBuf};

use a2a_host_core::BoxError;
use futures_util::TryStreamExt;
use object_store::{ObjectStoreExt, buffered::BufWriter};
use tokio::{io::AsyncWriteExt, task::spawn_blocking};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::tarball;
use crate::{Bucket, private};

const FILE: &str = "workspace.tar.gz";
/// S3 wants parts of 5 MiB at least. An upload holds about three.
const PART: usize = 6 << 20;

pub(super) struct Archive {
    pub bucket: Bucket,
    pub size_limit: u64,
}

fn path(context: &str, stamp: u64) -> object_store::path::Path {
    object_store::path::Path::from_iter([context, &format!("{stamp:020}"), FILE])
}

impl Archive {
    pub(super) async fn stamps(&self, context: &str) -> Result<Vec<u64>, BoxError> {
        let found: Vec<_> = self.bucket.objects.list(Some(&context.into())).try_collect().await?;
        let stamp = |path: &str| path.strip_suffix(FILE)?.split('/').nth(1)?.parse().ok();
        Ok(found.iter().filter_map(|object| stamp(object.location.as_ref())).collect())
    }

    /// Uploads the directory, and then removes the older archives.
    pub(super) async fn save(&self, context: &str, stamp: u64, folder: PathBuf) -> Result<(), BoxError> {
        let upload =
            BufWriter::with_capacity(self.bucket.objects.clone(), path(context, stamp), PART).with_max_concurrency(2);
        let (mut out, limit) = (SyncIoBridge::new(upload), self.size_limit);
        let (packed, out) = spawn_blocking(move || (tarball::pack(&folder, &mut out, limit).map(drop), out)).await?;
        let mut upload = out.into_inner();
        if let Err(error) = packed {
            // An upload that is left open is stored, and billed, with no object to show for it.
            let _ = upload.abort().await;
            return Err(error.into());
        }
        upload.shutdown().await?;
        for older in self.stamps(context).await.unwrap_or_default().into_iter().filter(|&other| other < stamp) {
            let _ = self.bucket.delete(&path(context, older)).await;
        }
        Ok(())
    }

    /// Replaces the directory, but only once the whole archive is in `draft`.
    pub(super) async fn restore(
        &self,
        context: &str,
        stamp: u64,
        draft: PathBuf,
        folder: &Path,
    ) -> Result<(), BoxError> {
        let download =
            self.bucket.objects.get(&path(context, stamp)).await?.into_stream().map_err(std::io::Error::other);
        let (from, folder, limit) =
            (SyncIoBridge::new(StreamReader::new(download)), folder.to_owned(), self.size_limit);
        let restore = move || {
            tarball::remove(&draft)?;
            private::folder(&draft)?;
            tarball::unpack(from, &draft, limit).inspect_err(|_| drop(tarball::remove(&draft)))?;
            tarball::remove(&folder)?;
            std::fs::rename(&draft, &folder)
        };
        Ok(spawn_blocking(restore).await??)
    }
}

//! Where tasks are kept.

use std::sync::Arc;

pub use a2a_host_core::store::*;
#[cfg(any(feature = "redb", feature = "redis", feature = "objects"))]
pub use a2a_host_store::*;

use crate::BoxError;

/// Opens the store at `url`: `memory`, `redb:PATH`, `redis://`, `rediss://`, `gs://`, `s3://`, `az://` or `file://`.
pub async fn open(url: &str) -> Result<Arc<dyn TaskStore>, BoxError> {
    let (scheme, place) = url.split_once(':').unwrap_or((url, ""));
    match &*scheme.to_ascii_lowercase() {
        "memory" if place.is_empty() => Ok(Arc::new(MemoryStore::default())),
        #[cfg(feature = "redb")]
        "redb" if !place.is_empty() => Ok(Arc::new(RedbStore::open(place).await?)),
        #[cfg(feature = "redis")]
        "redis" | "rediss" => Ok(Arc::new(RedisStore::open(url).await?)),
        #[cfg(feature = "objects")]
        "gs" | "s3" | "az" | "file" => Ok(Arc::new(ObjectStore::open(Bucket::open(url)?).await?)),
        // The rest of the URL may hold a password.
        _ => Err(format!("the store {scheme:?} is not known, or its feature is off; use memory, redb:PATH, redis://, gs://, s3://, az:// or file://").into()),
    }
}

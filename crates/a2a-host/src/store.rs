//! Where tasks are kept.

use std::sync::Arc;

pub use a2a_host_core::store::*;
#[cfg(feature = "redb")]
pub use a2a_host_store::*;

use crate::BoxError;

/// Opens the store at `url`: `memory`, or `redb:PATH`.
pub async fn open(url: &str) -> Result<Arc<dyn TaskStore>, BoxError> {
    let (scheme, place) = url.split_once(':').unwrap_or((url, ""));
    match &*scheme.to_ascii_lowercase() {
        "memory" if place.is_empty() => Ok(Arc::new(MemoryStore::default())),
        #[cfg(feature = "redb")]
        "redb" if !place.is_empty() => Ok(Arc::new(RedbStore::open(place).await?)),
        #[cfg(not(feature = "redb"))]
        "redb" => Err("the store redb needs the feature of that name".into()),
        // The rest of the URL may hold a password.
        _ => Err(format!("the store {scheme:?} is not known; use memory or redb:PATH").into()),
    }
}

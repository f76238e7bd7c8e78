//! What the targets share. A panic anywhere, in a spawned task too, is a find.

use std::sync::{Arc, LazyLock};

use a2a_host_core::{Agent, Host, store::MemoryStore};
use tokio::runtime::{Builder, Runtime};

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

/// A host that forgets, so that a long run stays small.
pub fn host(agent: impl Agent) -> Host {
    RUNTIME.block_on(Host::builder(agent).store(Arc::new(MemoryStore::with_capacity(1 << 20))).start()).unwrap()
}

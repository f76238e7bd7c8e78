//! Durable [task stores](a2a_host_core::store::TaskStore), one feature each.
//!
//! | Feature | Store |
//! |---|---|
//! | `redb` | `RedbStore`: one file, for one process |

#[cfg(feature = "redb")]
mod head;
#[cfg(feature = "redb")]
mod redb;

#[cfg(feature = "redb")]
pub use self::redb::RedbStore;

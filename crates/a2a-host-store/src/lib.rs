//! Durable [task stores](a2a_host_core::store::TaskStore), and workspaces. Each is a feature.
//!
//! | Feature | Adds |
//! |---|---|
//! | `redb` | `RedbStore`: one file, for one process |
//! | `redis` | `RedisStore`: Redis, Redis Cluster or Valkey, for any number of replicas |
//! | `objects` | `ObjectStore`: GCS, S3, Azure or a folder, for one server |
//! | `import` | `import`: copies the tasks of dsh-a2a and toolnexus |
//! | `workspaces` | `Workspaces`: a directory for each context, archived in an object store |

#[cfg(any(feature = "redb", feature = "redis", feature = "objects"))]
mod head;
#[cfg(feature = "import")]
pub mod import;
#[cfg(feature = "objects")]
mod objects;
#[cfg(any(feature = "redb", feature = "objects"))]
mod private;
#[cfg(feature = "redb")]
mod redb;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "workspaces")]
mod workspace;

#[cfg(feature = "objects")]
pub use self::objects::{Bucket, ObjectStore};
#[cfg(feature = "redb")]
pub use self::redb::RedbStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
#[cfg(feature = "workspaces")]
pub use self::workspace::{InWorkspace, Workspaces};

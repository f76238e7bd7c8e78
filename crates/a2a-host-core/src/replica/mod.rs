//! Several hosts on one store.
//!
//! A task has a home: the replica that last ran it, for as long as that lives. So has a context whose agent keeps state.
//! Any replica reads a task from the store, but whatever changes or watches it is forwarded home. There it is an
//! ordinary request, so a replica runs the same code as a lone host. When a home dies, the next replica to need the
//! task takes it, with a write that makes the old home's later ones stale.

mod forward;
mod lease;
mod letter;
mod serve;

use std::time::Duration;

use a2a_host_types::{Error, Str};
use async_trait::async_trait;

pub(crate) use self::{forward::route, lease::Peers};
use crate::{Caller, store::StoreError};

/// What a store offers if several hosts can share it: leases, the homes of contexts, and an inbox for each replica.
#[async_trait]
pub trait Replicas: Send + Sync {
    /// Extends a replica's lease, or grants its first if `join`. Returns the replicas that are alive. One whose lease has
    /// run out is dead for good, and cannot extend it; but time during which nobody could reach the store does not count.
    async fn beat(&self, replica: &str, join: bool, lease: Duration) -> Result<Vec<Str>, StoreError>;

    /// Ends a replica's lease now.
    async fn leave(&self, replica: &str) -> Result<(), StoreError>;

    /// Makes `new` the context's home if it has none or has `old`. Returns its home. Empty means none.
    async fn claim(&self, caller: &Caller, context: &str, old: &str, new: &str) -> Result<Str, StoreError>;

    /// Adds a letter to the end of a replica's inbox.
    async fn post(&self, replica: &str, letter: &[u8]) -> Result<(), StoreError>;

    /// Takes the letters in a replica's own inbox, in order, waiting about a second if there are none.
    async fn receive(&self, replica: &str) -> Result<Vec<Vec<u8>>, StoreError>;
}

/// Why a request was not carried out here.
#[derive(Debug)]
pub(crate) enum Detour {
    Refused(Error),
    /// Its task or context is at home on this other replica.
    To(Str),
    /// This replica is stopping, and has let go of the task or context, so any other can have it.
    Released,
}

impl From<Error> for Detour {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<StoreError> for Detour {
    fn from(error: StoreError) -> Self {
        Self::Refused(error.into())
    }
}

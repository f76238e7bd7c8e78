//! Bounds the turns that a child or its copies work on at once. The rest wait in line.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use a2a_host_core::Turn;
use a2a_host_types::Str;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many turns an agent works on at once.
#[derive(Clone, Copy, Debug)]
pub struct AtOnce {
    /// Overall. 256.
    pub overall: usize,
    /// For one named caller, whose further turns wait without holding up anyone else's. 128.
    pub per_caller: usize,
}

impl Default for AtOnce {
    fn default() -> Self {
        Self { overall: 256, per_caller: 128 }
    }
}

#[derive(Debug)]
pub(crate) struct Seats {
    all: Arc<Semaphore>,
    per_caller: usize,
    by_name: Mutex<HashMap<Str, Weak<Semaphore>>>,
}

fn semaphore(seats: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(seats.clamp(1, Semaphore::MAX_PERMITS)))
}

impl Seats {
    pub(crate) fn new(AtOnce { overall, per_caller }: AtOnce) -> Self {
        Self { all: semaphore(overall), per_caller, by_name: Mutex::default() }
    }

    fn of(&self, name: &Str) -> Arc<Semaphore> {
        let mut by_name = self.by_name.lock();
        if by_name.len() == by_name.capacity() {
            by_name.retain(|_, seats| seats.strong_count() > 0);
        }
        let seats = by_name.get(name).and_then(Weak::upgrade).unwrap_or_else(|| semaphore(self.per_caller));
        by_name.insert(name.clone(), Arc::downgrade(&seats));
        seats
    }

    /// Waits for a seat. `None` if the turn is over first.
    pub(crate) async fn take(&self, turn: &Turn) -> Option<(Option<OwnedSemaphorePermit>, OwnedSemaphorePermit)> {
        let wait = async {
            let name = &turn.caller().name;
            let own = if name.is_empty() { None } else { self.of(name).acquire_owned().await.ok() };
            Some((own, self.all.clone().acquire_owned().await.ok()?))
        };
        tokio::select! {
            biased;
            () = turn.over() => None,
            seat = wait => seat,
        }
    }
}

//! What the tasks of one context share: a queue of turns, and the questions that they wait on.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use a2a_host_types::{Error, ErrorKind, Str};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::call::Key;

#[derive(Default)]
pub(crate) struct Lanes {
    queues: Mutex<HashMap<Key, VecDeque<Arc<Notify>>>>,
    /// Each context, with its tasks that wait on a mid-turn question.
    asking: Mutex<BTreeSet<(Key, Str)>>,
}

impl Lanes {
    /// Joins the end of the context's queue.
    pub(crate) fn join(self: &Arc<Self>, context: Key, limit: usize) -> Result<Place, Error> {
        let mut queues = self.queues.lock();
        let queue = queues.entry(context.clone()).or_default();
        if queue.len() >= limit.max(1) {
            let why = format!("The context already has its limit of {limit} turns running or queued");
            return Err(Error::new(ErrorKind::Overloaded, why));
        }
        let (called, first) = (Arc::new(Notify::new()), queue.is_empty());
        queue.push_back(called.clone());
        Ok(Place { lanes: self.clone(), context, called, first })
    }

    /// Whether the context has no turn here.
    pub(crate) fn is_free(&self, context: &Key) -> bool {
        !self.queues.lock().contains_key(context) && self.asking(context).is_none()
    }

    /// Notes that a task waits on a question, until the result is dropped.
    pub(crate) fn ask(self: &Arc<Self>, context: Key, task: Str) -> Asking {
        let entry = (context, task);
        self.asking.lock().insert(entry.clone());
        Asking { lanes: self.clone(), entry }
    }

    /// A task of the context that waits on a question.
    pub(crate) fn asking(&self, context: &Key) -> Option<Str> {
        let asking = self.asking.lock();
        let (found, task) = asking.range((context.clone(), Str::default())..).next()?;
        (found == context).then(|| task.clone())
    }
}

/// A turn's place in its context's queue. Dropping it lets the next turn run.
pub(crate) struct Place {
    lanes: Arc<Lanes>,
    context: Key,
    called: Arc<Notify>,
    /// Whether the queue was empty.
    pub first: bool,
}

impl Place {
    /// For a place that was not first.
    pub(crate) async fn reached(&self) {
        self.called.notified().await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut queues = self.lanes.queues.lock();
        let Some(queue) = queues.get_mut(&self.context) else { return };
        queue.retain(|place| !Arc::ptr_eq(place, &self.called));
        match queue.front() {
            Some(next) => next.notify_one(),
            None => drop(queues.remove(&self.context)),
        }
    }
}

pub(crate) struct Asking {
    lanes: Arc<Lanes>,
    entry: (Key, Str),
}

impl Drop for Asking {
    fn drop(&mut self) {
        self.lanes.asking.lock().remove(&self.entry);
    }
}

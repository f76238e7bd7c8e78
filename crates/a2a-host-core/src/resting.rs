//! Keeps long tasks loaded between their turns. Otherwise each turn would read the whole history from the store.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;

use crate::live::Live;

/// A shorter history is read as fast as it is kept.
const LONG: usize = 16;
const MOST_TASKS: usize = 64;
const MOST_BYTES: usize = 64 << 20;

/// The tasks with their sizes, longest rested first. They hold the host's state, so that must not hold this.
#[derive(Default)]
pub(crate) struct Resting(Mutex<VecDeque<(Arc<Live>, usize)>>);

impl Resting {
    pub(crate) fn turn_ended(&self, live: &Arc<Live>) {
        let (waits, size) = {
            let record = &live.state.lock().record;
            (record.task.status.state.is_interrupted() && record.task.history.len() >= LONG, record.size)
        };
        let mut tasks = self.0.lock();
        tasks.retain(|(other, _)| !Arc::ptr_eq(other, live));
        tasks.extend(waits.then(|| (live.clone(), size)));
        while tasks.len() > MOST_TASKS || tasks.iter().map(|(_, size)| size).sum::<usize>() > MOST_BYTES {
            tasks.pop_front();
        }
    }
}

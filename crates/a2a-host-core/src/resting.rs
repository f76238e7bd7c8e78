//! Keeps long tasks loaded between their turns. Otherwise each turn would read the whole history from the store.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;

use crate::live::Live;

/// A shorter history is read as fast as it is kept.
const LONG: usize = 16;
const MOST_TASKS: usize = 64;
const MOST_BYTES: usize = 64 << 20;

/// The tasks, longest rested first. They hold the host's state, so that must not hold this.
#[derive(Default)]
pub(crate) struct Resting(Mutex<VecDeque<Arc<Live>>>);

impl Resting {
    pub(crate) fn turn_ended(&self, live: &Arc<Live>) {
        if live.state.lock().record.task.history.len() < LONG {
            return;
        }
        let mut tasks = self.0.lock();
        tasks.retain(|other| !Arc::ptr_eq(other, live));
        tasks.push_back(live.clone());
        if tasks.len() > MOST_TASKS {
            tasks.pop_front();
        }
    }

    /// Lets go of the tasks that have ended or expired, and of the oldest if they are too large together.
    pub(crate) fn tidy(&self) {
        let (mut tasks, mut bytes) = (self.0.lock(), 0);
        let mut keeps = |live: &Arc<Live>| {
            let state = live.state.lock();
            bytes += state.record.size;
            state.stored > 0 && !state.record.task.status.state.is_terminal() && bytes <= MOST_BYTES
        };
        for at in (0..tasks.len()).rev() {
            if !keeps(&tasks[at]) {
                tasks.remove(at);
            }
        }
    }
}

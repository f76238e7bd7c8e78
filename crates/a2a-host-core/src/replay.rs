use std::{collections::VecDeque, sync::Arc};

use a2a_host_types::v1::Task;

use crate::{Event, lifecycle::Record};

/// A task's latest events, and the task as it was before them, for subscribers who come back.
pub(crate) struct Replay {
    base: Arc<Task>,
    base_seq: u64,
    events: VecDeque<Arc<Event>>,
    bytes: usize,
}

impl Replay {
    pub(crate) fn new(now: &Record) -> Self {
        Self { base: now.task.clone(), base_seq: now.seq, events: VecDeque::new(), bytes: 0 }
    }

    pub(crate) fn push(&mut self, event: Arc<Event>, limit: usize) {
        self.bytes += event.weight;
        self.events.push_back(event);
        while self.bytes > limit
            && let Some(oldest) = self.events.pop_front()
        {
            Arc::make_mut(&mut self.base).apply(&oldest.response);
            (self.base_seq, self.bytes) = (oldest.seq, self.bytes - oldest.weight);
        }
    }

    /// The task as it was at event `seen`, and the events since.
    pub(crate) fn since(&self, seen: u64, now: &Record) -> Option<(Task, Vec<Arc<Event>>)> {
        if !(self.base_seq..=now.seq).contains(&seen) {
            return None;
        }
        let split = self.events.partition_point(|event| event.seq <= seen);
        // Events do not carry the history, so the subscriber gets today's.
        let mut then = Task { history: now.task.history.clone(), ..(*self.base).clone() };
        self.events.range(..split).for_each(|event| then.apply(&event.response));
        Some((then, self.events.range(split..).cloned().collect()))
    }
}

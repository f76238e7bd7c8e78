//! Fan-out of a task's events. Each reader has a queue of its own, so a writer never waits for one.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use a2a_host_types::{
    Error, ErrorKind,
    v1::{StreamResponse, Task, TaskState},
};
use futures_util::Stream;
use slab::Slab;
use tokio::sync::mpsc;

use crate::{Event, Limits, lifecycle::Record, live::Live, quota::Share, replay::Replay};

/// When a stream ends.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Until {
    /// At a terminal or interrupted state, as a send's does.
    Settled,
    /// At a terminal state, as a subscription's does.
    Terminal,
}

impl Until {
    pub(crate) fn reached(self, response: &StreamResponse) -> bool {
        let last = match self {
            Self::Settled => TaskState::is_settled,
            Self::Terminal => TaskState::is_terminal,
        };
        response.state().map_or(matches!(response, StreamResponse::Message(_)), last)
    }
}

#[derive(Default)]
pub(crate) struct Feed {
    readers: Slab<Reader>,
    /// Kept from the first reader on, since nobody else has an event to come back to.
    replay: Option<Box<Replay>>,
}

struct Reader {
    until: Until,
    queue: VecDeque<Arc<Event>>,
    backlog: usize,
    /// Ticks of the host's upkeep since it last took an event, less the time to send what it took.
    stalled: i64,
    waker: Option<Waker>,
    /// How its stream ends after the queue. Nothing more is queued once this is set.
    end: Option<Result<(), Error>>,
}

impl Reader {
    fn wake(&mut self) {
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    fn push(&mut self, event: &Arc<Event>) {
        self.backlog += event.weight;
        self.queue.push_back(event.clone());
        self.end = self.until.reached(&event.response).then_some(Ok(()));
        self.wake();
    }

    fn cut_off(&mut self, limit: usize) {
        let why = format!("The stream was read too slowly and fell over {limit} bytes behind; subscribe again");
        (self.queue, self.backlog) = (VecDeque::new(), 0);
        self.end = Some(Err(Error::new(ErrorKind::Overloaded, why)));
        self.wake();
    }
}

/// The ticks that it takes to send this much at 64 kB a second.
fn head_start(bytes: usize) -> i64 {
    -((bytes >> 14) as i64)
}

impl Feed {
    pub(crate) fn publish(&mut self, seq: u64, response: StreamResponse, limits: &Limits) {
        if !self.has_readers() && self.replay.is_none() {
            return;
        }
        let (event, limit) = (Arc::new(Event::new(seq, response)), limits.reader_backlog);
        for (_, reader) in self.readers.iter_mut().filter(|(_, reader)| reader.end.is_none()) {
            if reader.backlog > limit { reader.cut_off(limit) } else { reader.push(&event) }
        }
        if let Some(replay) = &mut self.replay {
            replay.push(event, limits.replay_bytes);
        }
    }

    pub(crate) fn has_readers(&self) -> bool {
        !self.readers.is_empty()
    }

    /// Ends every open stream with an error, after what it has queued.
    pub(crate) fn fail(&mut self, error: &Error) {
        self.replay = None;
        for (_, reader) in &mut self.readers {
            reader.end.get_or_insert_with(|| Err(error.clone()));
            reader.wake();
        }
    }

    /// Cuts off readers that have taken nothing for `patience` calls and have more than `limit` bytes waiting.
    /// Being behind is not enough: an agent's burst can put a healthy reader far behind.
    pub(crate) fn cut_off_stalled(&mut self, patience: i64, limit: usize) {
        for (_, reader) in self.readers.iter_mut().filter(|(_, reader)| reader.backlog > limit) {
            reader.stalled += 1;
            if reader.stalled > patience {
                reader.cut_off(limit);
            }
        }
    }

    /// Adds a reader, whose stream is `first`, which shows `now`, and then every event published from now on.
    pub(crate) fn subscribe(&mut self, live: &Arc<Live>, now: &Record, first: Arc<Task>, until: Until) -> Subscription {
        self.replay.get_or_insert_with(|| Box::new(Replay::new(now)));
        self.add(live, now.size, Event::new(now.seq, StreamResponse::Task(first)), until)
    }

    /// Adds a reader that starts with the task as it was at event `seen`, if all the later events are still held.
    pub(crate) fn resume(&mut self, live: &Arc<Live>, now: &Record, seen: u64) -> Option<Subscription> {
        let (then, missed) = self.replay.as_ref()?.since(seen, now)?;
        let subscription =
            self.add(live, now.size, Event::new(seen, StreamResponse::Task(Arc::new(then))), Until::Terminal);
        if let Some((_, reader)) = subscription.source {
            missed.iter().for_each(|event| self.readers[reader].push(event));
        }
        Some(subscription)
    }

    fn add(&mut self, live: &Arc<Live>, size: usize, first: Event, until: Until) -> Subscription {
        if until.reached(&first.response) {
            return Subscription::of(first);
        }
        let reader =
            Reader { until, queue: VecDeque::new(), backlog: 0, stalled: head_start(size), waker: None, end: None };
        let source = Some((live.clone(), self.readers.insert(reader)));
        Subscription { until, source, taken: [Arc::new(first)].into(), relayed: None, share: None }
    }

    /// Moves a reader's next events to `into`. Returns how its stream ends if there are none and will be none.
    fn take(&mut self, reader: usize, into: &mut VecDeque<Arc<Event>>, waker: &Waker) -> Option<Result<(), Error>> {
        /// Enough to fill a write, and little enough that a stalled reader's backlog stays where it is counted.
        const BATCH: usize = 128 << 10;
        let reader = &mut self.readers[reader];
        let (before, leave) = (reader.backlog, reader.backlog.saturating_sub(BATCH));
        while reader.backlog > leave
            && let Some(event) = reader.queue.pop_front()
        {
            reader.backlog -= event.weight;
            into.push_back(event);
        }
        reader.stalled = head_start(before - reader.backlog);
        if !into.is_empty() {
            return None;
        }
        reader.waker = Some(waker.clone());
        reader.end.clone()
    }
}

/// A stream of one task's events: the task, then exactly what happens to it. It has no gaps, and if it cannot go on
/// to its proper end, its last item is an error. Dropping it does nothing to the task.
pub struct Subscription {
    until: Until,
    source: Option<(Arc<Live>, usize)>,
    taken: VecDeque<Arc<Event>>,
    /// In place of a source, if the task is at home on another replica.
    relayed: Option<mpsc::Receiver<Relayed>>,
    /// Its place among the host's open streams.
    pub(crate) share: Option<Share>,
}

type Relayed = Result<Arc<Event>, Error>;

impl Subscription {
    /// A stream of one event.
    pub(crate) fn of(only: Event) -> Self {
        Self { until: Until::Settled, source: None, taken: [Arc::new(only)].into(), relayed: None, share: None }
    }

    /// A stream of what is sent to it.
    pub(crate) fn relayed(until: Until) -> (mpsc::Sender<Relayed>, Self) {
        let (sender, receiver) = mpsc::channel(256);
        (sender, Self { until, source: None, taken: VecDeque::new(), relayed: Some(receiver), share: None })
    }

    /// Whether this stream ends with `event`.
    pub fn ends_with(&self, event: &Event) -> bool {
        self.until.reached(&event.response)
    }

    fn leave(&mut self) {
        if let Some((live, reader)) = self.source.take() {
            live.state.lock().feed.readers.remove(reader);
        }
    }
}

impl Stream for Subscription {
    type Item = Result<Arc<Event>, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if let Some(relayed) = &mut this.relayed {
            return relayed.poll_recv(cx);
        }
        if this.taken.is_empty() {
            let Some((live, reader)) = &this.source else { return Poll::Ready(None) };
            let end = live.state.lock().feed.take(*reader, &mut this.taken, cx.waker());
            if let Some(end) = end {
                this.leave();
                return Poll::Ready(end.err().map(Err));
            }
        }
        this.taken.pop_front().map_or(Poll::Pending, |event| Poll::Ready(Some(Ok(event))))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.leave();
    }
}

impl std::fmt::Debug for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}

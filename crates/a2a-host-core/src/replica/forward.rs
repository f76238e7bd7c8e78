//! The asker's side of a forwarded request.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use a2a_host_types::{
    Error, ErrorKind, Request, Response, Str, Timestamp, is_uuid,
    v1::{StreamResponse, SubscribeToTaskRequest, Task, TaskState, TaskStatusUpdateEvent},
};
use foldhash::HashMap;
use futures_util::{StreamExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};

use super::{
    Detour,
    lease::BEAT,
    letter::{Answer, Body, Forwarded, WINDOW},
};
use crate::{
    Call, Event, Reply, Subscription,
    feed::Until,
    host::{ATTEMPTS, Shared, contended, stopping},
    lifecycle::weigh,
};

/// An answer with its number, or word that there will be none.
type Delivery = Option<(u64, Answer)>;

/// The requests that wait for another replica.
#[derive(Default)]
pub(super) struct Calls {
    last: AtomicU64,
    waiting: Mutex<HashMap<u64, mpsc::Sender<Delivery>>>,
}

impl Calls {
    /// The home keeps within its window, so only repeats overflow.
    pub(super) fn deliver(&self, call: u64, delivery: Delivery) {
        self.waiting.lock().get(&call).map(|waiting| waiting.try_send(delivery));
    }
}

/// Carries out a request here or, if its task or context is at home elsewhere, there.
pub(crate) fn route<'a>(
    host: &'a Arc<Shared>,
    call: &'a Call,
    request: Request,
) -> BoxFuture<'a, Result<Reply, Error>> {
    Box::pin(async move {
        let send = if let Request::SendMessage(send) | Request::SendStreamingMessage(send) = &request {
            Some(send)
        } else {
            None
        };
        let mut next = None;
        for _ in 0..ATTEMPTS {
            let result = match next.take() {
                None => host.here(call, request.clone()).await,
                Some(home) => match forward(host, home, call, &request).await? {
                    Some(result) => result,
                    // The home may have started the turn, and only a UUID lets its successor know.
                    None if send.is_some_and(|send| !is_uuid(&send.message.message_id)) => return Err(lost()),
                    None => continue,
                },
            };
            match result {
                Ok(reply) => return Ok(reply),
                Err(Detour::Refused(error)) => return Err(error),
                Err(Detour::Released) if host.is_stopping() => return Err(stopping()),
                Err(Detour::Released) => {}
                Err(Detour::To(home)) => next = Some(home).filter(|home| *home != host.replica()),
            }
        }
        Err(contended())
    })
}

fn lost() -> Error {
    Error::new(ErrorKind::Unavailable, "The replica that had the task cannot be reached; try again")
}

/// `None` if the home died, or forgot the request, before it answered.
async fn forward(
    host: &Arc<Shared>,
    home: Str,
    call: &Call,
    request: &Request,
) -> Result<Option<Result<Reply, Detour>>, Error> {
    // A stopping replica waits for the sends that it relays, as for its own turns.
    let (until, slot) = match request {
        Request::SubscribeToTask(_) => (Until::Terminal, None),
        _ => (Until::Settled, Some(host.slot())),
    };
    let mut line = Line::open(host, home, Forwarded::new(call, request)).await?;
    let first = match line.next().await? {
        None => return Ok(None),
        Some(Answer::Events(first)) => first,
        Some(answer) => return Ok(Some(Response::try_from(answer).map(Reply::One))),
    };
    let (events, subscription) = Subscription::relayed(until);
    let tenant = request.clone().tenant_mut().clone();
    let mut relay = Relay { host: host.clone(), call: call.clone(), tenant, until, events, seen: Seen::default() };
    tokio::spawn(async move {
        let (_slot, client) = (slot, relay.events.clone());
        tokio::select! {
            () = client.closed() => {}
            result = relay.run(first, line) => if let Err(error) = result {
                let _ = client.send(Err(error)).await;
            },
        }
    });
    Ok(Some(Ok(Reply::Stream(subscription))))
}

/// One request to another replica. Dropping it hangs up.
struct Line {
    host: Arc<Shared>,
    me: Str,
    home: Str,
    call: u64,
    deliveries: mpsc::Receiver<Delivery>,
    taken: u64,
    /// When the home last heard from here, and how many answers had been taken then.
    told: (Instant, u64),
    ended: bool,
}

impl Line {
    async fn open(host: &Arc<Shared>, home: Str, request: Box<Forwarded>) -> Result<Self, Error> {
        let calls = &host.peers.as_ref().expect("only replicas forward").calls;
        let (call, (sender, deliveries)) = (calls.last.fetch_add(1, Relaxed), mpsc::channel(WINDOW as usize * 2));
        calls.waiting.lock().insert(call, sender);
        let (me, told) = (host.replica(), (Instant::now(), 0));
        let line = Self { host: host.clone(), me, home, call, deliveries, taken: 0, told, ended: false };
        host.post(&line.home, &host.letter(call, Body::Ask(request))).await?;
        Ok(line)
    }

    /// The next answer. `None` if there will be none.
    async fn next(&mut self) -> Result<Option<Answer>, Error> {
        loop {
            if self.told.0.elapsed() >= BEAT * 5 || self.taken >= self.told.1 + WINDOW / 2 {
                self.host.post(&self.home, &self.host.letter(self.call, Body::Taken(self.taken))).await?;
                self.told = (Instant::now(), self.taken);
            }
            match timeout(BEAT / 2, self.deliveries.recv()).await.map(Option::flatten) {
                Ok(Some((number, _))) if number < self.taken => {}
                Ok(Some((number, answer))) if number == self.taken => {
                    (self.taken, self.ended) = (number + 1, !matches!(answer, Answer::Events(_)));
                    return Ok(Some(answer));
                }
                Ok(_) => return Ok(None),
                Err(_) if self.host.is_closed() => return Err(stopping()),
                Err(_) if self.host.replica() != self.me || !self.host.is_alive(&self.home).await? => return Ok(None),
                Err(_) => {}
            }
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if let Some(peers) = &self.host.peers {
            peers.calls.waiting.lock().remove(&self.call);
        }
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| !self.ended) {
            let (host, home, letter) =
                (self.host.clone(), self.home.clone(), self.host.letter(self.call, Body::HangUp));
            runtime.spawn(async move { host.post(&home, &letter).await });
        }
    }
}

/// Passes a home's events to a client, and follows the task to its next home.
struct Relay {
    host: Arc<Shared>,
    call: Call,
    tenant: Str,
    until: Until,
    events: mpsc::Sender<Result<Arc<Event>, Error>>,
    seen: Seen,
}

/// Enough of what the client has seen to tell whether a snapshot holds anything more.
#[derive(Default)]
struct Seen {
    task: Str,
    seq: u64,
    state: TaskState,
    time: Option<Timestamp>,
    output: usize,
    replaced: bool,
    ended: bool,
}

fn output(task: &Task) -> usize {
    task.artifacts.iter().map(|artifact| weigh(&artifact.parts)).sum()
}

impl Relay {
    async fn run(&mut self, mut batch: Vec<(u64, StreamResponse)>, mut line: Line) -> Result<(), Error> {
        loop {
            for (seq, response) in batch {
                self.pass(Arc::new(Event::new(seq, response))).await;
            }
            if self.seen.ended {
                line.ended = true;
                return Ok(());
            }
            batch = match line.next().await? {
                Some(Answer::Events(batch)) => batch,
                // Whatever went wrong there, subscribing again either mends it or gives the error.
                _ => return self.follow().await,
            };
        }
    }

    async fn pass(&mut self, event: Arc<Event>) {
        let seen = &mut self.seen;
        match &event.response {
            StreamResponse::Task(task) => {
                (seen.task, seen.output) = (task.id.clone(), output(task));
                (seen.state, seen.time) = (task.status.state, task.status.timestamp);
            }
            StreamResponse::StatusUpdate(update) => {
                (seen.state, seen.time) = (update.status.state, update.status.timestamp)
            }
            StreamResponse::ArtifactUpdate(update) => {
                seen.replaced |= !update.append && seen.output > 0;
                seen.output += weigh(&update.artifact.parts);
            }
            StreamResponse::Message(_) => {}
        }
        (seen.seq, seen.ended) = (event.seq, self.until.reached(&event.response));
        let _ = self.events.send(Ok(event)).await;
    }

    /// Subscribes again, wherever the task is now. It goes on only if it is sure that the client misses nothing.
    async fn follow(&mut self) -> Result<(), Error> {
        self.call.last_event = Some(self.seen.seq);
        let request = SubscribeToTaskRequest { tenant: self.tenant.clone(), id: self.seen.task.clone() };
        let Reply::Stream(mut events) = route(&self.host, &self.call, Request::SubscribeToTask(request)).await? else {
            return Err(lost());
        };
        let first = events.next().await.ok_or_else(lost)??;
        if let StreamResponse::Task(now) = &first.response
            && first.seq != self.seen.seq
        {
            let whole = output(now) <= self.seen.output && !self.seen.replaced;
            if whole && now.status.state == TaskState::Failed {
                let (task_id, context_id, status) = (now.id.clone(), now.context_id.clone(), now.status.clone());
                let failed = TaskStatusUpdateEvent { task_id, context_id, status, metadata: None };
                self.pass(Arc::new(Event::new(first.seq, StreamResponse::StatusUpdate(failed)))).await;
            } else if !self.seen.state.is_interrupted()
                || (now.status.state, now.status.timestamp) != (self.seen.state, self.seen.time)
            {
                return Err(lost());
            }
        }
        while !self.seen.ended {
            self.pass(events.next().await.ok_or_else(lost)??).await;
        }
        Ok(())
    }
}

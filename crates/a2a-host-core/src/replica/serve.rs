//! The home's side of a forwarded request, and the inbox.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use a2a_host_types::Str;
use foldhash::HashMap;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    Detour,
    lease::BEAT,
    letter::{Answer, Body, Forwarded, Letter, WINDOW},
};
use crate::{Reply, Subscription, host::Shared};

/// The requests being worked on, by asker and number, with how many answers the asker has taken.
pub(super) type Served = Mutex<HashMap<(Str, u64), watch::Sender<u64>>>;

/// An asker that says nothing for this long is gone, or has a client that does not read.
const SILENCE: Duration = Duration::from_secs(30);
const BATCH_BYTES: usize = 256 << 10;

pub(super) async fn read_inbox(host: Weak<Shared>) {
    while let Some(host) = host.upgrade().filter(|host| !host.is_closed()) {
        let Some((peers, replicas)) = host.cluster() else { return };
        let me = peers.id();
        let Ok(letters) = replicas.receive(&me).await else {
            sleep(BEAT / 4).await;
            continue;
        };
        // Requests that waited out a pause have since been sent elsewhere.
        if host.confirm_lease().await.is_ok() && peers.id() != me {
            continue;
        }
        for letter in letters {
            let Ok(Letter { from, call, body }) = a2a_host_types::json::parse(&String::from_utf8_lossy(&letter)) else {
                tracing::warn!("dropped an unreadable letter from another replica");
                continue;
            };
            let (mut served, key) = (peers.served.lock(), (from, call));
            match body {
                Body::Ask(_) if served.contains_key(&key) => {}
                Body::Ask(request) => {
                    let (sender, taken) = watch::channel(0);
                    served.insert(key.clone(), sender);
                    tokio::spawn(serve(Asker { host: host.clone(), key, sent: 0 }, request, taken));
                }
                Body::Taken(count) if served.contains_key(&key) => drop(served[&key].send_replace(count)),
                Body::Taken(_) => {
                    let host = host.clone();
                    tokio::spawn(async move { host.post(&key.0, &host.letter(call, Body::Unknown)).await });
                }
                Body::HangUp => drop(served.remove(&key)),
                Body::Answer(number, answer) => peers.calls.deliver(call, Some((number, answer))),
                Body::Unknown => peers.calls.deliver(call, None),
            }
        }
    }
}

struct Asker {
    host: Arc<Shared>,
    key: (Str, u64),
    sent: u64,
}

impl Asker {
    /// Tries until the store takes it. The asker drops a letter that comes twice.
    async fn tell(&mut self, answer: Answer) {
        let letter = self.host.letter(self.key.1, Body::Answer(self.sent, answer));
        while self.host.post(&self.key.0, &letter).await.is_err() {
            sleep(BEAT / 4).await;
        }
        self.sent += 1;
    }

    /// Sends events as they come, and together when several are ready. Returns the last answer.
    async fn relay(&mut self, mut events: Subscription, mut taken: watch::Receiver<u64>) -> Answer {
        loop {
            let _ = taken.wait_for(|taken| self.sent < taken + WINDOW).await;
            let (mut next, mut batch, mut bytes) = (Some(events.next().await), Vec::new(), 0);
            while let Some(Some(Ok(event))) = &next {
                bytes += event.weight;
                batch.push((event.seq, event.response.clone()));
                next = if bytes < BATCH_BYTES { events.next().now_or_never() } else { None };
            }
            if !batch.is_empty() {
                self.tell(Answer::Events(batch)).await;
            }
            match next {
                Some(Some(Err(error))) => return Detour::from(error).into(),
                Some(None) => return Answer::End,
                _ => {}
            }
        }
    }
}

async fn serve(mut asker: Asker, request: Box<Forwarded>, taken: watch::Receiver<u64>) {
    let (host, key, mut heard) = (asker.host.clone(), asker.key.clone(), taken.clone());
    let work = async {
        let reply = async {
            let (call, request) = request.open()?;
            host.here(&call, request).await
        };
        let last = match reply.await {
            Ok(Reply::One(response)) => response.into(),
            Ok(Reply::Stream(events)) => asker.relay(events, taken).await,
            Err(detour) => detour.into(),
        };
        asker.tell(last).await;
    };
    tokio::select! {
        () = work => {}
        () = async { while let Ok(Ok(())) = timeout(SILENCE, heard.changed()).await {} } => {}
    }
    if let Some(peers) = &host.peers {
        peers.served.lock().remove(&key);
    }
}

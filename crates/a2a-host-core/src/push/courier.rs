//! Delivery. Each webhook with something pending has a task of its own, so a slow one holds up nothing else.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use a2a_host_types::{Str, v1::StreamResponse};
use tokio::time::{Instant, sleep};

use super::{Notifier, Undelivered};
use crate::live::{Live, State};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Starts a courier for each webhook that needs one.
pub(crate) fn dispatch(live: &Arc<Live>, state: &mut State) {
    // A task that is just being created may yet turn out to be a direct message.
    let creating = state.record.running && state.turn.is_none();
    if state.record.outbox.is_none() || live.host.notifier.is_none() || creating || !live.host.is_home(&state.record) {
        return;
    }
    for webhook in state.record.webhooks().iter().filter(|webhook| !webhook.pending.is_empty()) {
        if !state.couriers.contains(&webhook.config.id) {
            state.couriers.push(webhook.config.id.clone());
            live.host.couriers.fetch_add(1, SeqCst);
            tokio::spawn(deliver(live.clone(), webhook.config.id.clone()));
        }
    }
}

async fn deliver(live: Arc<Live>, id: Str) {
    // The last state change that was told, and the last that the store knows was.
    let (mut told, mut recorded) = (0, 0);
    while let Some(notifier) = live.host.notifier.as_deref().filter(|_| !live.host.is_closed()) {
        let next = {
            let mut state = live.state.lock();
            let pending = |state: &State| {
                let webhook = state.record.webhook(&id)?;
                let change = webhook.pending.iter().find(|change| change.seq > told)?;
                Some((change.seq, change.status.timestamp, state.record.notifications(change, webhook.version)))
            };
            // Either the task is shown from here on, or the agent's direct message is about to replace its news.
            let shown = state.show() || state.record.direct;
            let next = pending(&state).filter(|_| shown && live.host.is_home(&state.record));
            if next.is_none() && told == recorded {
                state.couriers.retain(|courier| *courier != id);
                break;
            }
            next
        };
        if let Some((seq, time, events)) = next {
            let age = live.host.now().as_micros() - time.unwrap_or_default().as_micros();
            let patience = live.host.limits.push_patience.saturating_sub(Duration::from_micros(age.max(0) as u64));
            let deadline = Instant::now() + patience;
            for event in &events {
                tell(&live, notifier, &id, event, deadline).await;
            }
            told = seq;
        }
        if !live.host.is_closed() {
            let acknowledge = |record: &mut crate::lifecycle::Record| {
                record.acknowledge(&id, told);
                Ok(())
            };
            let gate = live.gate().await;
            let ours = live.read(|state| state.stored > 0 && live.host.is_home(&state.record));
            if !ours || gate.edit(acknowledge).await == Ok(Some(())) {
                recorded = told;
            } else {
                drop(gate);
                sleep(FIRST_PAUSE).await;
            }
        }
    }
    live.host.couriers.fetch_sub(1, SeqCst);
}

/// Tries until the webhook takes the event, is deleted, or has had its time.
async fn tell(live: &Live, notifier: &dyn Notifier, id: &str, event: &StreamResponse, deadline: Instant) {
    let mut pause = FIRST_PAUSE;
    while !live.host.is_closed() {
        let webhook = live.read(|state| {
            state
                .record
                .webhook(id)
                .filter(|_| live.host.is_home(&state.record))
                .map(|it| (it.config.clone(), it.version, it.traceparent.clone()))
        });
        let Some((config, version, traceparent)) = webhook else { return };
        let count = |outcome: &'static str| metrics::counter!("a2a_push_total", "outcome" => outcome).increment(1);
        match notifier.notify(&config, version, event, traceparent.as_deref()).await {
            Ok(()) => return count("delivered"),
            Err(Undelivered::ForNow(why)) if Instant::now() < deadline => {
                count("retried");
                tracing::debug!(task = %live.key.1, why, "a push notification will be tried again");
            }
            Err(Undelivered::ForNow(why) | Undelivered::ForGood(why)) => {
                count("dropped");
                return tracing::warn!(task = %live.key.1, why, "gave up a push notification");
            }
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

//! What a host does by itself: recovery at start, periodic work, and the stop.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use a2a_host_types::{Error, Timestamp};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::{Shared, shared::stopping};
use crate::{lifecycle::Command, replica::Peers, store::Busy};

/// How often output goes to the store: at most four writes a second for a task, whatever the token rate.
const TICK: Duration = Duration::from_millis(250);
/// Ten seconds.
const STALLED_TICKS: i64 = 40;
/// Writes made together, so that a store can group them.
const AT_ONCE: usize = 256;

/// Takes on the tasks that were left busy by an earlier process or a dead replica. Loading one fails its turn, and
/// resumes its notifications.
pub(super) async fn recover(host: &Arc<Shared>) -> Result<(), Error> {
    let (mut orphans, mut alive) = (Vec::new(), foldhash::HashMap::default());
    for Busy { caller, id, home } in host.store.busy().await? {
        if !alive.contains_key(&home) {
            alive.insert(home.clone(), host.is_alive(&home).await?);
        }
        // One of this replica's own is left behind by a write that happened but was reported as failed.
        if !alive[&home] || home == host.replica() {
            orphans.push((caller, id));
        }
    }
    // One unreadable task, which is logged, must not stop the start.
    let load = |key| async move { drop(host.live(key).gate().await.load().await) };
    stream::iter(orphans).for_each_concurrent(AT_ONCE, load).await;
    Ok(())
}

pub(super) fn start(host: &Arc<Shared>) {
    every(TICK, host, |host| async move { tick(&host) });
    every(TICK * 2, host, async |host| {
        if !host.is_stopping() && host.sweep.swap(false, SeqCst) && recover(&host).await.is_err() {
            host.request_sweep();
        }
    });
    if let Some(retention) = host.retention {
        every((retention / 4).clamp(TICK, Duration::from_secs(60)), host, move |host| expire(host, retention));
    }
}

/// Repeats `work` for as long as the host is in use.
fn every<Work>(period: Duration, host: &Arc<Shared>, work: impl Fn(Arc<Shared>) -> Work + Send + 'static)
where
    Work: Future<Output = ()> + Send,
{
    let host = Arc::downgrade(host);
    tokio::spawn(async move {
        loop {
            sleep(period).await;
            let Some(host) = host.upgrade() else { return };
            work(host).await;
        }
    });
}

fn tick(host: &Shared) {
    host.set_gauges();
    if let Some(resting) = host.resting.upgrade() {
        resting.tidy();
    }
    for live in host.lives() {
        let mut state = live.state.lock();
        state.feed.cut_off_stalled(STALLED_TICKS, host.limits.reader_backlog / 64);
        if !state.unsaved.is_empty() {
            tokio::spawn(live.clone().flush());
        }
    }
}

async fn expire(host: Arc<Shared>, retention: Duration) {
    if host.is_stopping() {
        return;
    }
    let age = i64::try_from(retention.as_micros()).unwrap_or(i64::MAX);
    let before = Timestamp::from_micros(host.now().as_micros().saturating_sub(age));
    if let Err(error) = host.store.expire(before).await {
        return tracing::warn!(%error, "cannot remove expired tasks");
    }
    for live in host.lives() {
        let _gate = live.gate().await;
        let mut state = live.state.lock();
        if state.stored > 0 && !state.record.is_busy() && state.record.changed < before {
            if !state.record.task.status.state.is_terminal() {
                state.fail_listeners(&Error::task_not_found(&live.key.1));
            }
            state.stored = 0;
        }
    }
}

pub(super) async fn stop(host: &Arc<Shared>, grace: Duration) {
    host.begin_stopping();
    wait_for(grace, || host.turns() == 0).await;
    let fail = |live: Arc<crate::live::Live>| async move {
        // The gate lets a send that was admitted just in time begin its turn.
        drop(live.gate().await);
        let turn = live.state.lock().turn.as_ref().map(|turn| turn.id);
        if let Some(turn) = turn {
            let fail = match &host.profile.wording.stopped {
                None => Command::fail("The server shut down before this turn finished."),
                wording => Command::cancel(wording),
            };
            // A store that is down must not hold up the stop.
            let failing = live.clone();
            let _ = timeout(
                host.limits.cancel_grace,
                tokio::spawn(async move { failing.persist(turn, fail, |_| ()).await }),
            )
            .await;
            live.abandon_turn();
        }
        live.state.lock().fail_listeners(&stopping());
    };
    stream::iter(host.lives()).for_each_concurrent(AT_ONCE, fail).await;
    wait_for(host.limits.cancel_grace + TICK, || host.turns() == 0).await;
    // A moment for other replicas and webhooks to hear of those last changes. Notifications that are left stay stored.
    wait_for(Duration::from_secs(1), || {
        host.couriers.load(SeqCst) == 0 && host.peers.as_ref().is_none_or(Peers::is_idle)
    })
    .await;
    host.close();
    host.leave().await;
    host.agent.stop().await;
    host.store.close().await;
}

async fn wait_for(limit: Duration, done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < limit {
        sleep(Duration::from_millis(10)).await;
    }
}

//! What a host does by itself: recovery at start, periodic work, and the stop.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use a2a_host_types::{Error, Timestamp};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::{Shared, shared::stopping};
use crate::lifecycle::Command;

/// How often output goes to the store: at most four writes a second for a task, whatever the token rate.
const TICK: Duration = Duration::from_millis(250);
/// Ten seconds.
const STALLED_TICKS: u32 = 40;
/// Writes made together, so that a store can group them.
const AT_ONCE: usize = 256;

/// Loading a task that is marked as running, and has no turn, fails it.
pub(super) async fn recover(host: &Arc<Shared>) -> Result<(), Error> {
    // One unreadable task, which is logged, must not stop the start.
    let load = |key| async move { drop(host.live(key).gate().await.load().await) };
    stream::iter(host.store.busy().await?).for_each_concurrent(AT_ONCE, load).await;
    Ok(())
}

pub(super) fn start(host: &Arc<Shared>) {
    every(TICK, host, |host| async move { tick(&host) });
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
            live.persist(turn, Command::fail("The server shut down before this turn finished."), |_| ()).await;
        }
        live.state.lock().fail_listeners(&stopping());
    };
    stream::iter(host.lives()).for_each_concurrent(AT_ONCE, fail).await;
    wait_for(host.limits.cancel_grace + TICK, || host.turns() == 0).await;
    // A moment for the notifications of those last changes. The next start sends any that are left.
    wait_for(Duration::from_secs(1), || host.couriers.load(SeqCst) == 0).await;
    host.close();
    host.agent.stop().await;
    host.store.close().await;
}

async fn wait_for(limit: Duration, done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < limit {
        sleep(Duration::from_millis(10)).await;
    }
}

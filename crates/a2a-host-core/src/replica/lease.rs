//! Being alive, and knowing who else is.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use a2a_host_types::{Str, new_id};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::{Detour, Replicas, forward::Calls, serve};
use crate::{call::Key, host::Shared, lifecycle::Record, store::StoreError};

const LEASE: Duration = Duration::from_secs(8);
pub(super) const BEAT: Duration = Duration::from_secs(1);
/// A replica that dies while it takes a dead one's tasks over leaves some, so all are looked at this often too.
const SWEEP_BEATS: u32 = 15;

pub(crate) struct Peers {
    view: Mutex<View>,
    /// Held during a beat, with the time of the last one if it failed.
    beating: tokio::sync::Mutex<Option<Instant>>,
    pub(super) calls: Calls,
    pub(super) served: serve::Served,
}

struct View {
    id: Str,
    members: Vec<Str>,
    /// Until then, nobody can have found this replica dead.
    sure_until: Instant,
}

impl Peers {
    pub(crate) async fn join(replicas: &dyn Replicas) -> Result<Self, StoreError> {
        let (id, sure_until) = (new_id(), Instant::now() + LEASE - BEAT);
        let view = View { members: replicas.beat(&id, true, LEASE).await?, id, sure_until };
        Ok(Self {
            view: Mutex::new(view),
            beating: Default::default(),
            calls: Calls::default(),
            served: Default::default(),
        })
    }

    pub(crate) fn id(&self) -> Str {
        self.view.lock().id.clone()
    }

    pub(super) fn has_seen(&self, replica: &Str) -> bool {
        self.view.lock().members.contains(replica)
    }

    fn is_sure(&self) -> bool {
        Instant::now() < self.view.lock().sure_until
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.served.lock().is_empty()
    }
}

impl Shared {
    pub(super) fn cluster(&self) -> Option<(&Peers, &dyn Replicas)> {
        self.peers.as_ref().zip(self.store.replicas())
    }

    /// This replica's id. A lone host has none.
    pub(crate) fn replica(&self) -> Str {
        self.peers.as_ref().map(Peers::id).unwrap_or_default()
    }

    pub(crate) fn is_home(&self, record: &Record) -> bool {
        self.peers.as_ref().is_none_or(|peers| peers.view.lock().id == record.home)
    }

    /// Makes sure that the lease holds. After a pause, this is what finds out that the replica was taken for dead.
    pub(crate) async fn confirm_lease(&self) -> Result<(), StoreError> {
        match &self.peers {
            Some(peers) if !peers.is_sure() => Box::pin(self.beat(true)).await,
            _ => Ok(()),
        }
    }

    async fn beat(&self, unless_sure: bool) -> Result<(), StoreError> {
        let Some((peers, replicas)) = self.cluster() else { return Ok(()) };
        let mut failed = peers.beating.lock().await;
        if unless_sure && peers.is_sure() {
            return Ok(());
        }
        // Those who waited for a beat that failed must not each wait for one of their own.
        if failed.is_some_and(|failed| failed.elapsed() < BEAT / 4) {
            return Err(StoreError::new("the lease cannot be renewed"));
        }
        let (start, mut id) = (Instant::now(), peers.id());
        let mut members = replicas.beat(&id, false, LEASE).await;
        if members.as_ref().is_ok_and(|members| !members.contains(&id)) && !self.is_closed() {
            tracing::error!("this replica's lease ran out; it drops its turns, and joins again");
            id = new_id();
            members = replicas.beat(&id, true, LEASE).await;
        }
        *failed = members.is_err().then(Instant::now);
        let members = members?;
        let reborn = {
            let mut view = peers.view.lock();
            if view.members.iter().any(|member| !members.contains(member)) {
                self.request_sweep();
            }
            (view.members, view.sure_until) = (members, start + LEASE - BEAT);
            std::mem::replace(&mut view.id, id) != view.id
        };
        if reborn {
            self.lives().iter().for_each(|live| live.disown());
            // Its contexts may go on elsewhere, which would leave the agent's sessions behind the conversation.
            self.agent.stop().await;
        }
        Ok(())
    }

    /// An id never comes back to life, but a new one may have joined since the last beat.
    pub(crate) async fn is_alive(&self, replica: &Str) -> Result<bool, StoreError> {
        let Some(peers) = self.peers.as_ref().filter(|_| !replica.is_empty()) else { return Ok(false) };
        if !peers.has_seen(replica) {
            self.beat(false).await?;
        }
        Ok(peers.has_seen(replica))
    }

    /// Goes on if the context is at home here or nowhere. With `take`, nowhere becomes here.
    pub(crate) async fn claim(&self, (caller, context): &Key, take: bool) -> Result<(), Detour> {
        let Some((peers, replicas)) = self.cluster() else { return Ok(()) };
        self.confirm_lease().await?;
        let (me, mut dead) = (peers.id(), Str::default());
        loop {
            let home = replicas.claim(caller, context, &dead, if take { &me } else { "" }).await?;
            if home.is_empty() || home == me {
                return Ok(());
            }
            if self.is_alive(&home).await? {
                return Err(Detour::To(home));
            }
            dead = home;
        }
    }

    /// Lets a context move, if no turn of it is here. Returns whether it may.
    pub(crate) async fn release(&self, context: &Key) -> Result<bool, StoreError> {
        let Some((peers, replicas)) = self.cluster().filter(|_| self.lanes.is_free(context)) else { return Ok(false) };
        replicas.claim(&context.0, &context.1, &peers.id(), "").await.map(|_| true)
    }

    /// Starts the beats and the reading of the inbox.
    pub(crate) fn start_replica(self: &Arc<Self>) {
        if self.peers.is_some() {
            tokio::spawn(keep_beating(Arc::downgrade(self)));
            tokio::spawn(serve::read_inbox(Arc::downgrade(self)));
        }
    }

    pub(crate) async fn leave(&self) {
        if let Some((peers, replicas)) = self.cluster()
            && let Err(error) = replicas.leave(&peers.id()).await
        {
            tracing::warn!(%error, "cannot end the lease; it will run out");
        }
    }
}

async fn keep_beating(host: Weak<Shared>) {
    for beats in 1u32.. {
        sleep(BEAT).await;
        let Some(host) = host.upgrade().filter(|host| !host.is_closed()) else { return };
        match host.beat(false).await {
            Err(error) => tracing::warn!(%error, "cannot renew the lease"),
            Ok(()) if beats.is_multiple_of(SWEEP_BEATS) => host.request_sweep(),
            Ok(()) => {}
        }
    }
}

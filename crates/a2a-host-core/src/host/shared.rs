//! What a host's requests, turns and upkeep share.

use std::{
    collections::hash_map::Entry,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use a2a_host_types::{Error, ErrorKind, Str, Timestamp, v1::Task};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{ExtendCard, HostBuilder};
use crate::{
    Limits, Profile, Tracer, agent::DynAgent, call::Key, driver::Admission, lanes::Lanes, lifecycle::Record,
    live::Live, push::Notifier, quota::Quota, replica::Peers, resting::Resting, store::TaskStore, telemetry::Meters,
};

pub(crate) struct Shared {
    pub agent: Box<dyn DynAgent>,
    pub profile: Profile,
    pub store: Arc<dyn TaskStore>,
    /// Set if the store is shared with other replicas.
    pub peers: Option<Peers>,
    pub limits: Limits,
    pub retention: Option<Duration>,
    pub notifier: Option<Box<dyn Notifier>>,
    pub extend_card: Option<ExtendCard>,
    pub tracer: Option<Tracer>,
    pub meters: Meters,
    pub turn_quota: Arc<Quota>,
    pub stream_quota: Arc<Quota>,
    pub resting: Weak<Resting>,
    pub lanes: Arc<Lanes>,
    /// Stands in for a record that is not loaded.
    pub blank: Record,
    pub answer_name: Str,
    /// How many webhooks are being delivered to.
    pub couriers: AtomicUsize,
    /// The tasks in use. An entry goes when its task's last user does.
    lives: Mutex<HashMap<Key, Weak<Live>>>,
    /// Sends that another replica is carrying out.
    forwarded: AtomicUsize,
    stopping: AtomicBool,
    closed: AtomicBool,
    /// Some task may be marked as busy with nobody working on it.
    pub(super) sweep: AtomicBool,
    last_time: AtomicI64,
}

impl Shared {
    pub(super) fn new(builder: HostBuilder, peers: Option<Peers>, resting: Weak<Resting>) -> Self {
        Self {
            agent: builder.agent,
            profile: builder.profile,
            retention: builder.retention.or(builder.store.default_retention()),
            store: builder.store,
            peers,
            resting,
            tracer: builder.tracer,
            meters: Meters::default(),
            turn_quota: Quota::new("turns", builder.limits.turns, builder.limits.turns_per_caller),
            stream_quota: Quota::new("streams", builder.limits.streams, builder.limits.streams_per_caller),
            limits: builder.limits,
            notifier: builder.notifier,
            extend_card: builder.extend_card,
            lanes: Arc::default(),
            blank: Record::default(),
            answer_name: "answer".into(),
            couriers: AtomicUsize::new(0),
            lives: Mutex::default(),
            forwarded: AtomicUsize::new(0),
            stopping: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            sweep: AtomicBool::new(false),
            last_time: AtomicI64::new(0),
        }
    }

    /// The time, never the same twice, so that lists keep the order of quick changes.
    pub(crate) fn now(&self) -> Timestamp {
        let clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
        let next = |last: i64| clock.max(last + 1);
        Timestamp::from_micros(next(self.last_time.update(SeqCst, SeqCst, next)))
    }

    /// The process's one copy of a task, which may not be loaded yet.
    pub(crate) fn live(self: &Arc<Self>, key: Key) -> Arc<Live> {
        let mut lives = self.lives.lock();
        let entry = lives.entry(key.clone()).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let live = Arc::new(Live::new(key, self.clone()));
            *entry = Arc::downgrade(&live);
            live
        })
    }

    pub(crate) fn forget(&self, key: &Key) {
        // Another copy may have taken the entry since this one lost its last user.
        if let Entry::Occupied(entry) = self.lives.lock().entry(key.clone())
            && entry.get().strong_count() == 0
        {
            entry.remove();
        }
    }

    pub(crate) fn lives(&self) -> Vec<Arc<Live>> {
        self.lives.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// The task, if its turn runs here. This copy has output that the store does not have yet.
    pub(super) fn running(&self, key: &Key) -> Option<Arc<Task>> {
        let live = self.lives.lock().get(key)?.upgrade()?;
        let mut state = live.state.lock();
        (state.turn.is_some() && state.show()).then(|| state.record.task.clone())
    }

    /// Makes room for a new turn, or says why there is none.
    pub(super) fn admit(&self, context: Key) -> Result<Admission, Error> {
        // Counted first, so that a stop either sees the turn or refuses it.
        let share = self.turn_quota.take(&context.0);
        let _share = if self.is_stopping() { Err(stopping()) } else { share }?;
        let place = self.profile.per_context.then(|| self.lanes.join(context, self.limits.context_queue));
        Ok(Admission { _share, place: place.transpose()? })
    }

    pub(crate) fn slot(self: &Arc<Self>) -> Slot {
        self.forwarded.fetch_add(1, SeqCst);
        Slot(self.clone())
    }

    pub(crate) fn check_size(&self, record: &Record, more: usize) -> Result<(), Error> {
        if record.size + more <= self.limits.task_bytes {
            return Ok(());
        }
        let why = format!("The task would grow past its limit of {} bytes", self.limits.task_bytes);
        Err(Error::new(ErrorKind::TooLarge, why))
    }

    pub(super) fn turns(&self) -> usize {
        self.turn_quota.used() + self.forwarded.load(SeqCst)
    }

    pub(super) fn begin_stopping(&self) {
        self.stopping.store(true, SeqCst);
    }

    pub(crate) fn request_sweep(&self) {
        self.sweep.store(true, SeqCst);
    }

    pub(super) fn close(&self) {
        self.closed.store(true, SeqCst);
    }

    /// Whether the host has stopped, and must no longer use its store.
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(SeqCst)
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }
}

pub(crate) fn stopping() -> Error {
    Error::new(ErrorKind::Unavailable, "The server is shutting down")
}

/// Holds up the stop until it is dropped.
pub(crate) struct Slot(Arc<Shared>);

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.forwarded.fetch_sub(1, SeqCst);
    }
}

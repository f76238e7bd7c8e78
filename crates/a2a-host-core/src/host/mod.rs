//! The operations of A2A. Each exists once, here; bindings only translate.

mod card;
mod dispatch;
mod list;
mod send;
mod shared;
mod tasks;
mod upkeep;
mod validate;
mod webhooks;

use std::{sync::Arc, time::Duration};

use a2a_host_types::{
    Error, ErrorKind,
    v1::{AgentCard, Task},
};

use futures_util::future::OptionFuture;

pub use self::dispatch::Reply;
pub(crate) use self::shared::{Shared, stopping};
use crate::{
    Agent, Caller, Limits, Profile, Tracer,
    agent::DynAgent,
    gate::Gate,
    push::Notifier,
    replica::{Detour, Peers},
    resting::Resting,
    store::{MemoryStore, TaskStore},
};

/// Runs an agent's tasks. Clones are the same host.
///
/// Every operation may be dropped at any point: a turn belongs to the host, not to the request that started it.
#[derive(Clone)]
pub struct Host(Arc<Shared>, #[expect(dead_code, reason = "it is held for as long as the host is")] Arc<Resting>);

/// The settings of a [`Host`].
pub struct HostBuilder {
    agent: Box<dyn DynAgent>,
    /// What the agent says of itself, which may be changed.
    pub profile: Profile,
    store: Arc<dyn TaskStore>,
    limits: Limits,
    retention: Option<Duration>,
    notifier: Option<Box<dyn Notifier>>,
    extend_card: Option<ExtendCard>,
    tracer: Option<Tracer>,
}

type ExtendCard = Box<dyn Fn(&Caller, &mut AgentCard) + Send + Sync>;

impl HostBuilder {
    /// Where tasks are kept. The default is a [`MemoryStore`].
    pub fn store(self, store: Arc<dyn TaskStore>) -> Self {
        Self { store, ..self }
    }

    /// The bounds to keep.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// How long after its last state change a task that is not running is removed. The default is the
    /// [store's](TaskStore::default_retention).
    pub fn retention(self, retention: Duration) -> Self {
        Self { retention: Some(retention), ..self }
    }

    /// Turns push notifications on.
    pub fn notifier(self, notifier: impl Notifier) -> Self {
        Self { notifier: Some(Box::new(notifier)), ..self }
    }

    /// Offers an extended card, which `extend` makes from the public one. Anonymous callers do not get it.
    pub fn extended_card(self, extend: impl Fn(&Caller, &mut AgentCard) + Send + Sync + 'static) -> Self {
        Self { extend_card: Some(Box::new(extend)), ..self }
    }

    /// Joins the host's spans to traces. Without this, a request's `traceparent` is passed on as it came.
    pub fn tracer(self, tracer: Tracer) -> Self {
        Self { tracer: Some(tracer), ..self }
    }

    /// Fails the tasks that an earlier process left running, and starts the host.
    pub async fn start(self) -> Result<Host, Error> {
        let peers = OptionFuture::from(self.store.replicas().map(Peers::join)).await.transpose()?;
        let resting = Arc::default();
        let host = Arc::new(Shared::new(self, peers, Arc::downgrade(&resting)));
        host.start_replica();
        upkeep::recover(&host).await?;
        upkeep::start(&host);
        Ok(Host(host, resting))
    }
}

impl Host {
    /// Begins to set up a host for `agent`.
    pub fn builder(agent: impl Agent) -> HostBuilder {
        let (profile, store) = (agent.profile(), Arc::new(MemoryStore::default()));
        let (limits, retention, notifier, extend_card, tracer) = Default::default();
        HostBuilder { agent: Box::new(agent), profile, store, limits, retention, notifier, extend_card, tracer }
    }

    /// What the agent says of itself.
    pub fn profile(&self) -> &Profile {
        &self.0.profile
    }

    /// Whether the host takes new turns: it is not stopping, and its store works.
    pub fn is_ready(&self) -> bool {
        !self.0.is_stopping() && self.0.store.is_healthy()
    }

    /// Refuses new turns, gives the running ones `grace` to finish, and fails the rest with the reason. Then it ends
    /// the streams, stops the agent and closes the store.
    pub async fn stop(&self, grace: Duration) {
        upkeep::stop(&self.0, grace).await;
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Host").field("name", &self.0.profile.name).finish_non_exhaustive()
    }
}

/// How often a request decides again after finding that the store has another version of its task.
pub(crate) const ATTEMPTS: usize = 8;

/// Writes to a task that a client names, deciding again whenever the store turns out to have another version.
async fn insist<T, Write>(gate: &Gate<'_>, write: impl Fn() -> Write) -> Result<T, Detour>
where
    Write: Future<Output = Result<Option<T>, Error>>,
{
    for _ in 0..ATTEMPTS {
        gate.find().await?;
        if let Some(done) = write().await? {
            return Ok(done);
        }
    }
    Err(contended().into())
}

pub(crate) fn contended() -> Error {
    Error::new(ErrorKind::Unavailable, "The task keeps changing; try again")
}

/// The task with only its latest `history` messages, and with its artifacts or none.
pub(crate) fn view(task: Arc<Task>, history: Option<usize>, artifacts: bool) -> Arc<Task> {
    let skip = history.map_or(0, |keep| task.history.len().saturating_sub(keep));
    if skip == 0 && (artifacts || task.artifacts.is_empty()) {
        return task;
    }
    Arc::new(Task {
        id: task.id.clone(),
        context_id: task.context_id.clone(),
        status: task.status.clone(),
        artifacts: if artifacts { task.artifacts.clone() } else { Vec::new() },
        history: task.history[skip..].to_vec(),
        metadata: task.metadata.clone(),
    })
}

//! The operations of A2A. Each exists once, here; bindings only translate.

mod card;
mod dispatch;
mod list;
mod send;
mod shared;
mod upkeep;
mod validate;

use std::{sync::Arc, time::Duration};

use a2a_host_types::{
    Error, ErrorKind,
    v1::{CancelTaskRequest, GetTaskRequest, StreamResponse, SubscribeToTaskRequest, Task},
};

pub use self::dispatch::Reply;
pub(crate) use self::shared::{Shared, Slot};
use crate::{
    Agent, Call, Event, Limits, Profile, Subscription,
    agent::DynAgent,
    detach,
    feed::Until,
    lifecycle::Command,
    store::{MemoryStore, TaskStore},
};

/// Runs an agent's tasks. Clones are the same host.
///
/// Every operation may be dropped at any point: a turn belongs to the host, not to the request that started it.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

/// The settings of a [`Host`].
pub struct HostBuilder {
    agent: Box<dyn DynAgent>,
    /// What the agent says of itself, which may be changed.
    pub profile: Profile,
    store: Arc<dyn TaskStore>,
    limits: Limits,
    retention: Option<Duration>,
}

impl HostBuilder {
    /// Where tasks are kept. The default is a [`MemoryStore`].
    pub fn store(self, store: Arc<dyn TaskStore>) -> Self {
        Self { store, ..self }
    }

    /// The bounds to keep.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// How long after its last state change a task that is not running is removed. The default is never.
    pub fn retention(self, retention: Duration) -> Self {
        Self { retention: Some(retention), ..self }
    }

    /// Fails the tasks that an earlier process left running, and starts the host.
    pub async fn start(self) -> Result<Host, Error> {
        let host = Arc::new(Shared::new(self));
        upkeep::recover(&host).await?;
        upkeep::start(&host);
        Ok(Host(host))
    }
}

impl Host {
    /// Begins to set up a host for `agent`.
    pub fn builder(agent: impl Agent) -> HostBuilder {
        let (profile, store) = (agent.profile(), Arc::new(MemoryStore::default()));
        HostBuilder { agent: Box::new(agent), profile, store, limits: Limits::default(), retention: None }
    }

    /// What the agent says of itself.
    pub fn profile(&self) -> &Profile {
        &self.0.profile
    }

    /// `GetTask`.
    pub async fn get(&self, call: &Call, request: GetTaskRequest) -> Result<Arc<Task>, Error> {
        let history = validate::history_length("historyLength", request.history_length)?;
        let key = self.0.task_key(call, &request.tenant, "id", request.id)?;
        let task = match self.0.running(&key) {
            Some(task) => Some(task),
            None => self.0.store.load(&key.0, &key.1).await?.filter(|record| !record.direct).map(|record| record.task),
        };
        task.map(|task| view(task, history, true)).ok_or_else(|| Error::task_not_found(&key.1))
    }

    /// `CancelTask`. The task is canceled when this returns, whether or not the agent has stopped.
    pub async fn cancel(&self, call: &Call, request: CancelTaskRequest) -> Result<Arc<Task>, Error> {
        let live = self.0.live(self.0.task_key(call, &request.tenant, "id", request.id)?);
        detach::finish(async move {
            let gate = live.gate().await;
            for _ in 0..ATTEMPTS {
                gate.find().await?;
                if let Some(task) = gate.change(Command::Cancel, |state| state.record.task.clone()).await? {
                    return Ok(task);
                }
            }
            Err(contended())
        })
        .await
    }

    /// `SubscribeToTask`. The stream stays open through interrupted states, and carries the later turns.
    pub async fn subscribe(&self, call: &Call, request: SubscribeToTaskRequest) -> Result<Subscription, Error> {
        let live = self.0.live(self.0.task_key(call, &request.tenant, "id", request.id)?);
        detach::finish(async move {
            let gate = live.gate().await;
            gate.find().await?;
            let mut state = live.state.lock();
            let (task, seq) = (state.record.task.clone(), state.record.seq);
            if task.status.state.is_terminal() {
                let why = format!("Task {} is {}, so it has no more events", task.id, task.status.state);
                return Err(Error::new(ErrorKind::UnsupportedOperation, why));
            }
            Ok(state.feed.subscribe(&live, Event::new(seq, StreamResponse::Task(task)), Until::Terminal))
        })
        .await
    }

    /// Whether the host takes new turns.
    pub fn is_ready(&self) -> bool {
        !self.0.is_stopping()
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
const ATTEMPTS: usize = 8;

fn contended() -> Error {
    Error::new(ErrorKind::Unavailable, "The task keeps changing; try again")
}

/// The task with only its latest `history` messages, and with its artifacts or none.
fn view(task: Arc<Task>, history: Option<usize>, artifacts: bool) -> Arc<Task> {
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

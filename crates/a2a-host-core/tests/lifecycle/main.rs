//! The rules of the lifecycle, through the host's public operations. This file has what the tests share.

mod requests;
mod storage;
mod streams;
mod turns;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use a2a_host_core::{
    Agent, BoxError, Call, Caller, Demo, Host, Limits, Outcome, Profile, Subscription, Turn,
    store::{Busy, Chunk, MemoryStore, Page, Query, Record, StoreError, TaskStore, async_trait},
    text_agent,
};
use a2a_host_types::{
    Error, ErrorKind, Json, Metadata, Str, Timestamp,
    v1::{
        GetTaskRequest, ListTasksRequest, Message, Part, SendMessageRequest, SendMessageResponse, StreamResponse, Task,
        TaskState::{self, *},
    },
};
use futures_util::{FutureExt, StreamExt, future::join_all};
use tokio::time::{sleep, timeout};

/// A memory store whose writes take time, are counted, and can be made to fail.
#[derive(Default)]
struct Faulty {
    inner: MemoryStore,
    refuse: AtomicBool,
    /// The next write happens, but is reported as failed.
    lie: AtomicBool,
    writes: AtomicUsize,
    loads: AtomicUsize,
}

impl Faulty {
    async fn write(&self, write: impl Future<Output = Result<(), StoreError>>) -> Result<(), StoreError> {
        tokio::task::yield_now().await;
        if self.refuse.load(SeqCst) {
            return Err(StoreError::new("secret: disk /dev/x is full"));
        }
        self.writes.fetch_add(1, SeqCst);
        write.await?;
        tokio::task::yield_now().await;
        if self.lie.swap(false, SeqCst) { Err(StoreError::new("timed out")) } else { Ok(()) }
    }
}

#[async_trait]
impl TaskStore for Faulty {
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        self.write(self.inner.save(caller, record, expected)).await
    }
    async fn append(&self, who: &Caller, id: &str, chunks: &[Chunk], old: u64, new: u64) -> Result<(), StoreError> {
        self.write(self.inner.append(who, id, chunks, old, new)).await
    }
    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        self.loads.fetch_add(1, SeqCst);
        self.inner.load(caller, id).await
    }
    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError> {
        self.inner.list(caller, query).await
    }
    async fn busy(&self) -> Result<Vec<Busy>, StoreError> {
        self.inner.busy().await
    }
    async fn expire(&self, before: Timestamp) -> Result<(), StoreError> {
        self.inner.expire(before).await
    }
    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError> {
        self.inner.load_context(caller, context).await
    }
    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError> {
        self.inner.save_context(caller, context, value).await
    }
}

#[derive(Clone)]
struct Rig {
    host: Host,
    store: Arc<Faulty>,
    call: Call,
}

async fn rig(agent: impl Agent) -> Rig {
    limited(agent, |_| {}).await
}

async fn limited(agent: impl Agent, adjust: impl FnOnce(&mut Limits)) -> Rig {
    let (store, mut limits) = (Arc::new(Faulty::default()), Limits::default());
    adjust(&mut limits);
    let host = Host::builder(agent).store(store.clone()).limits(limits).start().await.unwrap();
    Rig { host, store, call: Call::default() }
}

impl Rig {
    async fn try_send(&self, request: impl Into<SendMessageRequest>) -> Result<Arc<Task>, Error> {
        match self.host.send(&self.call, request.into()).await? {
            SendMessageResponse::Task(task) => Ok(task),
            SendMessageResponse::Message(message) => panic!("expected a task, got {message:?}"),
        }
    }

    async fn send(&self, request: impl Into<SendMessageRequest>) -> Arc<Task> {
        self.try_send(request).await.unwrap()
    }

    async fn start(&self, request: impl Into<SendMessageRequest>) -> Str {
        self.send(request.into().immediately()).await.id.clone()
    }

    async fn stream(&self, request: impl Into<SendMessageRequest>) -> Subscription {
        self.host.stream(&self.call, request.into()).await.unwrap()
    }

    async fn subscribe(&self, id: &Str) -> Result<Subscription, Error> {
        self.host.subscribe(&self.call, id.clone().into()).await
    }

    async fn cancel(&self, id: &Str) -> Result<Arc<Task>, Error> {
        self.host.cancel(&self.call, id.clone().into()).await
    }

    async fn get(&self, id: &Str) -> Result<Arc<Task>, Error> {
        self.host.get(&self.call, id.clone().into()).await
    }

    async fn stored(&self, id: &str) -> Arc<Task> {
        self.store.load(&self.call.caller, id).await.unwrap().unwrap().task
    }

    async fn all(&self) -> Vec<Arc<Task>> {
        let request = ListTasksRequest { include_artifacts: Some(true), ..Default::default() };
        self.host.list(&self.call, request).await.unwrap().tasks
    }

    fn as_caller(&self, name: &str) -> Self {
        Self { call: Caller::named(name).into(), ..self.clone() }
    }
}

async fn events(stream: Subscription) -> Vec<StreamResponse> {
    stream.map(|event| event.unwrap().response.clone()).collect().await
}

fn states(events: &[StreamResponse]) -> Vec<TaskState> {
    events.iter().filter_map(StreamResponse::state).collect()
}

fn fold(events: &[StreamResponse]) -> Task {
    let mut task = Task::default();
    events.iter().for_each(|event| task.apply(event));
    task
}

fn numbers(count: usize) -> String {
    (0..count).map(|index| format!("{index:016}")).collect()
}

fn said(task: &Task) -> String {
    task.status.message.as_ref().unwrap().text()
}

fn kind<T: std::fmt::Debug>(result: Result<T, Error>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// The demo agent, as one that keeps state per context.
struct Stateful;

impl Agent for Stateful {
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let before = turn.context_state().await?.map_or(Ok(String::new()), |state| state.parse())?;
        let outcome = Demo.run(turn.clone()).await;
        let now = format!("{before}[{}]", turn.text());
        turn.annotate(Metadata::default().with("turns", &*now));
        turn.set_context_state(Json::new(&now)?).await?;
        outcome
    }

    fn profile(&self) -> Profile {
        Profile { per_context: true, ..Profile::default() }
    }
}

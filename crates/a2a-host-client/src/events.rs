//! Streams that resume by themselves.

use std::{collections::VecDeque, sync::Arc};

use a2a_host_types::{
    ErrorKind, Request, Str,
    v1::{
        Artifact, GetTaskRequest, Part, StreamResponse, SubscribeToTaskRequest, Task, TaskArtifactUpdateEvent,
        TaskStatusUpdateEvent,
    },
};
use futures_util::{Stream, StreamExt};

use crate::{Client, Error, client::pause, transport::RawEvents};

/// A task's events. If the connection is cut, it subscribes again and goes on as if nothing had happened. What was
/// missed comes from the server if it still has it, and is otherwise worked out from the task as it is now.
pub struct Events {
    client: Client,
    tenant: Str,
    /// Whether an interrupted state ends the stream, as it does a send's.
    until_settled: bool,
    raw: Option<RawEvents>,
    ready: VecDeque<StreamResponse>,
    task: Task,
    last_id: Option<String>,
    /// The stream was resumed with no snapshot, so output may be missing.
    unsure: bool,
    /// Cuts since the last new event.
    cuts: u32,
}

impl Events {
    pub(crate) async fn open(client: Client, mut request: Request) -> Result<Self, Error> {
        let (tenant, until_settled) =
            (request.tenant_mut().clone(), matches!(request, Request::SendStreamingMessage(_)));
        let raw = Some(client.open(request, None).await?);
        let (ready, task, last_id, unsure, cuts) = Default::default();
        Ok(Self { client, tenant, until_settled, raw, ready, task, last_id, unsure, cuts })
    }

    /// The next event, or `None` at the stream's proper end. After an error there are no more.
    pub async fn next(&mut self) -> Option<Result<StreamResponse, Error>> {
        while self.ready.is_empty() {
            let read = self.raw.as_mut()?.next().await;
            let step = match read {
                Some(Ok((id, event))) => {
                    (self.last_id, self.cuts) = (id, 0);
                    self.take(event).await
                }
                None if self.task.status.state.is_settled() => return self.raw.take().and(None),
                None => self.resume(Error::Interrupted("the stream ended before the task had settled".into())).await,
                Some(Err(error)) => self.resume(error).await,
            };
            if let Err(error) = step {
                self.raw = None;
                return Some(Err(error));
            }
        }
        self.ready.pop_front().map(Ok)
    }

    /// The task, with every event that has arrived folded in.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The events as a [`Stream`].
    pub fn into_stream(self) -> impl Stream<Item = Result<StreamResponse, Error>> + Send {
        futures_util::stream::unfold(self, async |mut events| Some((events.next().await?, events)))
    }

    async fn take(&mut self, event: StreamResponse) -> Result<(), Error> {
        if self.unsure && event.state().is_some_and(|state| state.is_settled()) {
            let now = self.get().await?;
            self.catch_up_output(&now);
        }
        self.emit(event);
        Ok(())
    }

    fn emit(&mut self, event: StreamResponse) {
        let ended = match &event {
            // Some servers say something by the way in the middle of a task.
            StreamResponse::Message(_) => self.task.id.is_empty(),
            // The first event of a later turn may still show the question that it answers.
            StreamResponse::Task(task) => task.status.state.is_terminal(),
            StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, .. }) => {
                (self.task.id, self.task.context_id) = (task_id.clone(), context_id.clone());
                status.state.is_terminal() || (self.until_settled && status.state.is_interrupted())
            }
            StreamResponse::ArtifactUpdate(_) => false,
        };
        if ended {
            self.raw = None;
        }
        self.task.apply(&event);
        self.ready.push_back(event);
    }

    async fn get(&mut self) -> Result<Arc<Task>, Error> {
        self.client.get(GetTaskRequest { tenant: self.tenant.clone(), ..self.task.id.clone().into() }).await
    }

    async fn resume(&mut self, mut cause: Error) -> Result<(), Error> {
        // A proxy may cut a silent stream for ever, but a server that keeps ending it with an error means it.
        let patience = if cause.kind().is_some() { self.cuts } else { 0 };
        if !cause.is_passing() || self.task.id.is_empty() || self.client.0.retries <= patience {
            return Err(cause);
        }
        if self.cuts > 0 {
            pause(self.cuts).await;
        }
        self.cuts += 1;
        let request = SubscribeToTaskRequest { tenant: self.tenant.clone(), id: self.task.id.clone() };
        // Each round has the client's own retries in it.
        for _ in 0..2 {
            match self.client.open(Request::SubscribeToTask(request.clone()), self.last_id.as_deref()).await {
                Ok(mut raw) => {
                    let first = raw.next().await.transpose()?;
                    self.raw = Some(raw);
                    match first {
                        Some((id, StreamResponse::Task(now))) => {
                            // A replay starts from where the stream was, and has nothing new in its task.
                            if id.is_none() || id != self.last_id {
                                self.catch_up(&now);
                            }
                            self.last_id = id;
                        }
                        Some((id, event)) => {
                            (self.last_id, self.unsure) = (id, true);
                            self.take(event).await?;
                        }
                        None => {}
                    }
                    return Ok(());
                }
                Err(error) if error.is_passing() => cause = error,
                // The task has ended meanwhile, or this server has no stream for one that waits.
                Err(error) => {
                    let now = self.get().await?;
                    if !now.status.state.is_settled() || error.kind() == Some(ErrorKind::Unauthenticated) {
                        return Err(error);
                    }
                    self.catch_up(&now);
                    self.raw = None;
                    return Ok(());
                }
            }
        }
        Err(cause)
    }

    /// Emits the events that turn the task as it was seen into the task as it is.
    fn catch_up(&mut self, now: &Task) {
        self.catch_up_output(now);
        let (seen, status) = (&self.task.status, now.status.clone());
        if seen.state != status.state || (status.state.is_settled() && seen.timestamp != status.timestamp) {
            let metadata = now.metadata.clone().filter(|_| status.state.is_settled());
            let (task_id, context_id) = (now.id.clone(), now.context_id.clone());
            self.emit(StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata }));
        }
    }

    fn catch_up_output(&mut self, now: &Task) {
        for artifact in &now.artifacts {
            let seen = self.task.artifacts.iter().find(|seen| seen.artifact_id == artifact.artifact_id);
            let rest = seen.and_then(|seen| rest(seen, artifact));
            if rest.as_ref().is_none_or(|rest| !rest.is_empty()) {
                self.emit(StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
                    task_id: now.id.clone(),
                    context_id: now.context_id.clone(),
                    append: rest.is_some(),
                    artifact: Artifact { parts: rest.unwrap_or_else(|| artifact.parts.clone()), ..artifact.clone() },
                    last_chunk: now.status.state.is_settled(),
                    metadata: None,
                }));
            }
        }
    }
}

/// The parts that `now` has beyond `seen`, if it starts with `seen`. Servers differ in whether they join chunks of text.
fn rest(seen: &Artifact, now: &Artifact) -> Option<Vec<Part>> {
    let joined = |artifact: &Artifact| {
        let mut joined = Artifact::default();
        joined.extend(&artifact.parts);
        joined.parts
    };
    let (seen, now) = (joined(seen), joined(now));
    let Some((last, earlier)) = seen.split_last() else { return Some(now) };
    let (same, later) = now.strip_prefix(earlier)?.split_first()?;
    if same == last {
        return Some(later.into());
    }
    let more = Part::text(same.as_text()?.strip_prefix(last.as_text()?)?).typed(same.media_type.clone());
    Some([&[more], later].concat())
}

impl std::fmt::Debug for Events {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Events").field("task", &self.task.id).finish_non_exhaustive()
    }
}

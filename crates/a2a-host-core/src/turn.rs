//! The agent's side of a task.

use std::{path::Path, sync::Arc};

use a2a_host_types::{
    Error, ErrorKind, Json, Metadata, Str,
    v1::{Artifact, Message, Part, Task},
};
use parking_lot::MutexGuard;
use tokio::sync::oneshot;

use crate::{
    Caller,
    lifecycle::{Chunk, Command, weigh},
    live::{Live, Question, State},
    store::Query,
};

/// One message for an agent, with the means to answer it. Clones belong to the same turn.
///
/// Writing never waits for a client. It fails once the turn [is over](Self::over), so `?` stops a canceled agent.
#[derive(Clone)]
pub struct Turn {
    pub(crate) live: Arc<Live>,
    pub(crate) id: u64,
    pub(crate) task: Arc<Task>,
    pub(crate) request: Request,
}

/// What a send carries beside its message.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub metadata: Option<Metadata>,
    pub output_modes: Vec<Str>,
    pub extensions: Vec<Str>,
    pub workspace: Option<Arc<Path>>,
    pub traceparent: Option<Str>,
}

fn over() -> Error {
    Error::new(ErrorKind::UnsupportedOperation, "The turn is over")
}

impl Turn {
    /// The message to answer.
    pub fn message(&self) -> &Message {
        self.task.history.last().expect("a turn starts with a message")
    }

    /// The message's text parts, joined.
    pub fn text(&self) -> String {
        self.message().text()
    }

    /// The task's messages before this one, oldest first.
    pub fn history(&self) -> &[Arc<Message>] {
        &self.task.history[..self.task.history.len() - 1]
    }

    /// The task as it was when the turn began.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Who sent the message.
    pub fn caller(&self) -> &Caller {
        &self.live.key.0
    }

    /// The metadata of the request, as opposed to the message's own.
    pub fn request_metadata(&self) -> Option<&Metadata> {
        self.request.metadata.as_ref()
    }

    /// The media types that the client can use. Empty if it did not say.
    pub fn accepted_output_modes(&self) -> &[Str] {
        &self.request.output_modes
    }

    /// The URIs of the agent's [extensions](crate::Profile::extensions) that the request activates.
    pub fn extensions(&self) -> &[Str] {
        &self.request.extensions
    }

    /// The W3C `traceparent` to pass to whatever the turn calls.
    pub fn traceparent(&self) -> Option<&str> {
        self.request.traceparent.as_deref()
    }

    /// The directory that the context has to itself, if the server gives contexts one.
    pub fn workspace(&self) -> Option<&Path> {
        self.request.workspace.as_deref()
    }

    /// The same turn with a [`workspace`](Self::workspace), for an agent that wraps another.
    pub fn in_workspace(mut self, workspace: &Path) -> Self {
        self.request.workspace = Some(workspace.into());
        self
    }

    /// Waits until the turn is over: canceled, past its deadline, or ended by the server's stop.
    pub async fn over(&self) {
        self.live.over(self.id).await;
    }

    /// The task once it has next settled and that is stored. Call it before the turn returns. `None` if the turn is lost.
    pub fn settled(&self) -> impl Future<Output = Option<Arc<Task>>> + Send + use<> {
        let (live, id) = (self.live.clone(), self.id);
        let listen = move || {
            let (mut state, (sender, receiver)) = (live.state.lock(), oneshot::channel());
            if state.turn(id).is_some() {
                state.waiters.push(sender);
            } else if !state.record.running && state.stored > 0 {
                drop(sender.send(Ok(state.record.clone())));
            }
            receiver
        };
        let mut waiting = listen();
        async move {
            loop {
                match waiting.await.ok()? {
                    Ok(record) => return Some(record.task),
                    // The store is down, and the write will be tried again.
                    Err(_) => waiting = listen(),
                }
            }
        }
    }

    /// Whether the turn [is over](Self::over).
    pub fn is_over(&self) -> bool {
        self.live.state.lock().turn(self.id).is_none()
    }

    /// Adds to the artifact `answer`.
    pub async fn say(&self, part: impl Into<Part>) -> Result<(), Error> {
        self.answer().write(part).await
    }

    /// The writer of the artifact `answer`.
    pub fn answer(&self) -> ArtifactWriter<'_> {
        self.artifact(self.live.host.answer_name.clone())
    }

    /// The writer of the artifact with this name. An earlier turn's artifact of the same name is kept beside it.
    pub fn artifact(&self, name: impl Into<Str>) -> ArtifactWriter<'_> {
        ArtifactWriter { turn: self, head: Artifact { name: name.into(), ..Artifact::default() } }
    }

    /// Tells readers how the work is going. Progress is not kept in the history.
    pub async fn progress(&self, message: impl Into<Message>) -> Result<(), Error> {
        self.report(Some(message.into()), None).await
    }

    /// [`progress`](Self::progress), with metadata for the event.
    pub async fn report(&self, message: Option<Message>, metadata: Option<Metadata>) -> Result<(), Error> {
        const MOST_HELD: usize = 4096;
        let progress = Command::Progress { message, metadata };
        let mut state = self.writable().await;
        match &mut state.turn(self.id).ok_or_else(over)?.question {
            Some(question) if question.held.len() < MOST_HELD => question.held.push(progress),
            Some(_) => {}
            None => state.emit(progress, &self.live.host)?,
        }
        Ok(())
    }

    /// Sets keys in the metadata of the turn's last event, and of the task. Token usage belongs here.
    pub fn annotate(&self, metadata: Metadata) {
        if let Some(turn) = self.live.state.lock().turn(self.id) {
            turn.metadata = Some(turn.metadata.take().map_or(metadata.clone(), |old| old.merged(&metadata)));
        }
    }

    /// Asks the client and waits for the reply. The task shows `input-required` meanwhile, and the turn stays alive.
    /// Dropping the future, as a timeout does, withdraws the question.
    pub async fn ask(&self, question: impl Into<Message>) -> Result<Arc<Message>, Error> {
        let (mut asker, answered) = oneshot::channel();
        let (live, turn, question) = (self.live.clone(), self.id, question.into());
        let context = (self.caller().clone(), self.task.context_id.clone());
        tokio::spawn(async move {
            let _alone = live.questions.lock().await;
            if asker.is_closed() {
                return;
            }
            // So that other replicas send the context's new tasks here, to be refused.
            if !live.host.profile.per_context {
                let _ = live.host.claim(&context, true).await;
            }
            let (reply, replied) = oneshot::channel();
            let open = |state: &mut State| {
                let _listed = live.host.lanes.ask(context, live.key.1.clone());
                if let Some(turn) = state.turn(turn) {
                    (turn.shown, turn.question) = (true, Some(Question { reply, held: Vec::new(), _listed }));
                }
            };
            live.persist(turn, Command::Ask(question), open).await;
            tokio::select! {
                reply = replied => drop(reply.map(|reply| asker.send(reply))),
                () = asker.closed() => {
                    live.persist(turn, Command::Work(None), |state| drop(state.close_question(&live.host))).await;
                }
            }
        });
        answered.await.map_err(|_| over())
    }

    /// What the agent last stored for this caller's context.
    pub async fn context_state(&self) -> Result<Option<Json>, Error> {
        Ok(self.live.host.store.load_context(self.caller(), &self.task.context_id).await?)
    }

    /// Stores a small value for this caller's context. It lasts as long as any of the context's tasks.
    pub async fn set_context_state(&self, state: impl Into<Json>) -> Result<(), Error> {
        self.live.host.confirm_lease().await?;
        if !self.live.host.is_home(&self.live.state.lock().record) {
            return Err(over());
        }
        Ok(self.live.host.store.save_context(self.caller(), &self.task.context_id, &state.into()).await?)
    }

    /// The context's other tasks, up to the latest `most`, oldest first.
    pub async fn other_tasks(&self, most: usize) -> Result<Vec<Arc<Task>>, Error> {
        let query = Query { context: Some(self.task.context_id.clone()), ..Query::latest(most + 1) };
        let page = self.live.host.store.list(self.caller(), &query).await?;
        let tasks = page.records.into_iter().map(|record| record.task).filter(|task| task.id != self.task.id);
        let mut tasks: Vec<_> = tasks.take(most).collect();
        tasks.reverse();
        Ok(tasks)
    }

    async fn writable(&self) -> MutexGuard<'_, State> {
        // An agent that writes in a tight loop must let its readers run.
        tokio::task::coop::consume_budget().await;
        self.live.thawed().await
    }

    /// Tells readers that the artifacts still open are whole.
    pub(crate) async fn close_artifacts(&self) {
        let open = self.live.state.lock().turn(self.id).map(|turn| turn.open.clone());
        for (name, _) in open.unwrap_or_default() {
            let _ = self.artifact(name).finish([""]).await;
        }
    }
}

/// Writes one artifact in chunks. The runtime sets its id and the `append` and `lastChunk` flags.
pub struct ArtifactWriter<'a> {
    turn: &'a Turn,
    head: Artifact,
}

impl ArtifactWriter<'_> {
    /// Sets the description. It counts if the artifact is not yet written to.
    pub fn described(mut self, description: impl Into<Str>) -> Self {
        self.head.description = description.into();
        self
    }

    /// Sets the metadata. It counts if the artifact is not yet written to.
    pub fn with_metadata(mut self, metadata: Metadata) -> Self {
        self.head.metadata = Some(metadata);
        self
    }

    /// Adds a part. Plain text joins the text before it in the stored artifact.
    pub async fn write(&self, part: impl Into<Part>) -> Result<(), Error> {
        self.put(vec![part.into()], true, false).await
    }

    /// Replaces all that was written so far.
    pub async fn replace(&self, part: impl Into<Part>) -> Result<(), Error> {
        self.put(vec![part.into()], false, false).await
    }

    /// Adds the last parts. If the turn ends without this, the runtime closes the artifact with an empty chunk.
    pub async fn finish(self, parts: impl IntoIterator<Item: Into<Part>>) -> Result<(), Error> {
        let parts = parts.into_iter().map(Into::into).collect();
        self.put(parts, true, true).await
    }

    async fn put(&self, mut parts: Vec<Part>, append: bool, last: bool) -> Result<(), Error> {
        if parts.is_empty() {
            parts.push(Part::text(""));
        }
        let (host, name) = (&self.turn.live.host, &self.head.name);
        let mut guard = self.turn.writable().await;
        let state = &mut *guard;
        let turn = state.turn.as_mut().filter(|turn| turn.id == self.turn.id).ok_or_else(over)?;
        if let Err(error) = host.check_size(&state.record, weigh(&parts)) {
            return Err(turn.refused.insert(error).clone());
        }
        let open = turn.open.iter().position(|(open, _)| open == name);
        let artifact_id = match open {
            Some(at) if last => turn.open.swap_remove(at).1,
            Some(at) => turn.open[at].1.clone(),
            None => unused_id(&state.record.task, name),
        };
        if open.is_none() && !last {
            turn.open.push((name.clone(), artifact_id.clone()));
        }
        turn.shown = true;
        let append = append && open.is_some();
        let head = if append { Artifact { name: name.clone(), ..Artifact::default() } } else { self.head.clone() };
        let chunk = Chunk { artifact: Artifact { artifact_id, parts, ..head }, append };
        state.emit(Command::Output { chunk, last }, host)
    }
}

/// The name itself, or the name with a number if an artifact has that id.
fn unused_id(task: &Task, name: &Str) -> Str {
    let numbered = (task.artifacts.len() + 1..).map(|number| format!("{name}-{number}").into());
    let unused = |id: &Str| !id.is_empty() && task.artifacts.iter().all(|artifact| artifact.artifact_id != *id);
    std::iter::once(name.clone()).chain(numbered).find(unused).expect("the numbers do not run out")
}

//! a2a-server-lf, with its memory store.

use std::sync::Arc;

use a2a::{
    A2AError, Artifact, Message, Part, Role, StreamResponse, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use a2a_server::{AgentExecutor, DefaultRequestHandler, ExecutorContext, InMemoryTaskStore, jsonrpc::jsonrpc_router};
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

use crate::script::Script;

pub fn router() -> axum::Router {
    axum::Router::new()
        .nest("/a2a", jsonrpc_router(Arc::new(DefaultRequestHandler::new(Demo, InMemoryTaskStore::new()))))
}

struct Demo;

type Ids = (String, String);
type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

fn status((task_id, context_id): Ids, state: TaskState, message: Option<Message>) -> StreamResponse {
    let status = TaskStatus { state, message, timestamp: Some(chrono::Utc::now()) };
    StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata: None })
}

fn output((task_id, context_id): Ids, parts: Vec<Part>, append: bool, last: bool) -> StreamResponse {
    let (artifact_id, name) = ("out".into(), Some("out".into()));
    let artifact = Artifact { artifact_id, name, parts, description: None, metadata: None, extensions: None };
    let (append, last_chunk) = (Some(append), Some(last));
    let update = TaskArtifactUpdateEvent { task_id, context_id, artifact, append, last_chunk, metadata: None };
    StreamResponse::ArtifactUpdate(update)
}

impl AgentExecutor for Demo {
    fn execute(&self, context: ExecutorContext) -> Events {
        let ids = context.task_info();
        let message = context.message.expect("a send has a message");
        let working = stream::iter([status(ids.clone(), TaskState::Working, None)]);
        let end = |ids, state, message| stream::once(async move { status(ids, state, message) });
        match Script::of(message.text()) {
            Script::Hold => working.chain(stream::pending()).map(Ok).boxed(),
            Script::Ask => {
                let question = Message::new(Role::Agent, vec![Part::text("more?")]);
                working.chain(end(ids, TaskState::InputRequired, Some(question))).map(Ok).boxed()
            }
            Script::Echo => {
                let echo = stream::iter([output(ids.clone(), message.parts, false, true)]);
                working.chain(echo).chain(end(ids, TaskState::Completed, None)).map(Ok).boxed()
            }
            Script::Chunks { count, pause } => {
                let done = end(ids.clone(), TaskState::Completed, None);
                let chunks = stream::iter(0..count).then(move |index| {
                    let chunk =
                        output(ids.clone(), vec![Part::text(format!("{index:016}"))], index > 0, index + 1 == count);
                    async move {
                        if !pause.is_zero() {
                            tokio::time::sleep(pause).await;
                        } else if index % 8 == 7 {
                            // Its buffer of 32 events has no option, and a reader that falls behind is cut off.
                            tokio::task::yield_now().await;
                        }
                        chunk
                    }
                });
                working.chain(chunks).chain(done).map(Ok).boxed()
            }
        }
    }

    fn cancel(&self, context: ExecutorContext) -> Events {
        stream::iter([Ok(status(context.task_info(), TaskState::Canceled, None))]).boxed()
    }
}

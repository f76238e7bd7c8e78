//! a2a-protocol-server, with its caps and its expiry lifted, in memory or on SQLite.

use std::sync::Arc;

use a2a_protocol_server::{
    EventEmitter, HandlerLimits, JsonRpcDispatcher, RequestHandlerBuilder, Server, SqliteTaskStore, TaskStoreConfig,
    agent_executor,
};
use a2a_protocol_types::{
    events::{StreamResponse, TaskStatusUpdateEvent},
    message::{Message, Part},
    task::{ContextId, TaskState, TaskStatus},
};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

use crate::{BoxError, script::Script};

const UNCAPPED: usize = 1 << 24;

pub async fn serve(listener: tokio::net::TcpListener, sqlite: Option<String>) -> Result<(), BoxError> {
    let limits = HandlerLimits::default().with_max_parts_per_artifact(UNCAPPED);
    let limits = limits.with_max_cancellation_tokens(UNCAPPED).with_max_context_locks(UNCAPPED);
    let handler = RequestHandlerBuilder::new(Demo).without_agent_card().with_handler_limits(limits);
    let handler = handler.with_max_concurrent_streams(UNCAPPED);
    let handler = match sqlite {
        Some(file) => {
            // Its default is NORMAL, which can lose the last commits. redb syncs each.
            let options = SqliteConnectOptions::new().filename(file).create_if_missing(true);
            let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
            let pool = SqlitePoolOptions::new().max_connections(8).connect_with(options).await?;
            handler.with_task_store(SqliteTaskStore::from_pool(pool).await?)
        }
        None => handler.with_task_store_config(
            TaskStoreConfig::default().with_max_capacity(None).with_task_ttl(None).with_max_events_per_task(None),
        ),
    };
    let dispatcher = JsonRpcDispatcher::new(Arc::new(handler.build()?));
    Server::from_listener(listener).serve_with_shutdown(dispatcher, std::future::pending()).await;
    Ok(())
}

struct Demo;

agent_executor!(Demo, |context, queue| async {
    let status = |state, message| {
        let status = TaskStatus { message, ..TaskStatus::with_timestamp(state) };
        let (task_id, context_id) = (context.task_id.clone(), ContextId::new(context.context_id.clone()));
        queue.write(StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata: None }))
    };
    let output = EventEmitter::new(context, queue);
    status(TaskState::Working, None).await?;
    match Script::of(context.message.text()) {
        Script::Hold => context.cancellation_token.cancelled().await,
        Script::Ask => {
            let question = Message::agent_text(format!("{}-reply", context.message.id), "more?");
            return status(TaskState::InputRequired, Some(question)).await;
        }
        Script::Echo => output.artifact("out", context.message.parts.clone(), None, Some(true)).await?,
        Script::Chunks { count, pause } => {
            for index in 0..count {
                if !pause.is_zero() {
                    tokio::time::sleep(pause).await;
                }
                let parts = vec![Part::text(format!("{index:016}"))];
                output.artifact("out", parts, Some(index > 0), Some(index + 1 == count)).await?;
            }
        }
    }
    status(TaskState::Completed, None).await
});

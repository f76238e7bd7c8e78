//! One prompt, from its sending to its result.

use std::collections::VecDeque;

use a2a_host_core::{BoxError, Turn};
use a2a_host_types::Str;
use futures_util::future::{BoxFuture, OptionFuture};
use serde_json::{Value, json};

use super::{
    AcpOptions,
    approval::{self, Request},
    connection::{Connection, Incoming},
    protocol::Finished,
    style::{Ending, Look},
    translate::Translator,
};

/// Permission requests that may wait their turn. More are cancelled.
const MOST_WAITING: usize = 64;

/// ACP reserves `traceparent` in `_meta`.
fn meta(turn: &Turn) -> Value {
    let mut meta = json!({"a2a-host/caller": turn.caller()});
    if let Some(trace) = turn.traceparent() {
        meta["traceparent"] = trace.into();
    }
    meta
}

pub(super) async fn run(
    connection: &Connection,
    session: &Str,
    blocks: Vec<Value>,
    turn: &Turn,
    options: &AcpOptions,
    look: &Look,
) -> Result<Ending, BoxError> {
    let mut incoming = connection.prompt(session, blocks, meta(turn)).await?;
    let mut translator = Translator::new(turn, look);
    // The first of `waiting` is being decided. Updates are read meanwhile, or they would hold up every other session.
    let (mut waiting, mut deciding) = (VecDeque::<Request>::new(), None::<BoxFuture<Option<bool>>>);
    let mut lapsed = false;
    let mut over = std::pin::pin!(turn.over());
    // Why the prompt must stop: the turn is over, or cannot take more output.
    let failure: BoxError = loop {
        if deciding.is_none() {
            deciding = waiting
                .front()
                .map(|request| Box::pin(approval::decide(request.question(), lapsed, turn, options)) as _);
        }
        tokio::select! {
            biased;
            () = &mut over => break "The turn is over.".into(),
            Some(allowed) = OptionFuture::from(deciding.as_mut()) => {
                (deciding, lapsed) = (None, allowed.is_none());
                if let Some(request) = waiting.pop_front() {
                    request.answer(connection, Some(allowed == Some(true))).await;
                }
            }
            next = incoming.recv() => {
                let handled = match next {
                    None => return Err(connection.ended().unwrap_or_default().into()),
                    Some(Incoming::Finished(result)) => return Ok(translator.finish(result?.parse::<Finished>()?)),
                    Some(Incoming::Permission(id, _)) if waiting.len() >= MOST_WAITING => {
                        connection.permit(id, None).await;
                        Ok(())
                    }
                    Some(Incoming::Permission(id, notice)) => {
                        let (tool, told) = translator.tool_awaits_permission(*notice.tool_call.unwrap_or_default()).await;
                        waiting.push_back(Request { id, options: notice.options, tool });
                        told
                    }
                    Some(update) => translator.take(update).await,
                };
                if let Err(error) = handled {
                    break error.into();
                }
            }
        }
    };
    // The session is free for the next turn only when the agent has answered the prompt, and some agents answer
    // only after their permission requests are.
    drop(deciding);
    connection.cancel(session).await;
    for request in waiting {
        request.answer(connection, None).await;
    }
    while let Some(next) = incoming.recv().await {
        if let Incoming::Permission(id, _) = next {
            connection.permit(id, None).await;
        }
    }
    Err(failure)
}

//! Runs one turn to its end, whatever the agent does.

use std::{panic::AssertUnwindSafe, pin::pin};

use a2a_host_types::v1::TaskState;
use futures_util::FutureExt;
use tokio::{
    task::coop::unconstrained,
    time::{sleep, timeout},
};

use crate::{Outcome, Turn, lanes::Place, lifecycle::Command, quota::Share};

/// A turn's share of the host: its count among the running turns, and its place in its context's queue.
pub(crate) struct Admission {
    pub _share: Share,
    pub place: Option<Place>,
}

impl Admission {
    pub(crate) fn is_queued(&self) -> bool {
        self.place.as_ref().is_some_and(|place| !place.first)
    }
}

/// The admission is held until the agent has stopped, so that the context's next turn never overlaps this one.
pub(crate) async fn drive(turn: Turn, admission: Admission) {
    let (live, limits) = (&turn.live, &turn.live.host.limits);
    if let Some(place) = admission.place.as_ref().filter(|place| !place.first) {
        tokio::select! {
            () = place.reached() => Box::pin(live.persist(turn.id, live.host.start_command(), |_| ())).await,
            () = turn.over() => {}
        }
        if turn.is_over() {
            return;
        }
    }
    let mut run = pin!(AssertUnwindSafe(live.host.agent.run(turn.clone())).catch_unwind());
    let result = tokio::select! {
        biased;
        result = &mut run => result,
        () = turn.over() => return drop(timeout(limits.cancel_grace, run).await),
        // An agent that never waits uses up the task's budget, and an ordinary timer would then never fire.
        () = unconstrained(async { sleep(limits.turn_deadline).await }) => {
            let reason = format!("The turn did not finish within its deadline of {:?}.", limits.turn_deadline);
            let fail = Box::pin(end(&turn, Err(reason)));
            return tokio::join!(fail, timeout(limits.cancel_grace, run)).0;
        }
    };
    let result = result.unwrap_or_else(|_| {
        tracing::error!(task = %turn.task.id, "the agent panicked");
        Err("The agent failed unexpectedly.".into())
    });
    // Boxed, so that a turn that runs for hours does not hold its room.
    Box::pin(end(&turn, result.map_err(|error| error.to_string()))).await;
    if let Some(resting) = live.host.resting.upgrade() {
        resting.turn_ended(live);
    }
}

async fn end(turn: &Turn, result: Result<Outcome, String>) {
    let (refused, direct) = {
        let mut state = turn.live.state.lock();
        let Some(state) = state.turn(turn.id) else { return };
        state.direct = !state.shown && state.refused.is_none() && matches!(result, Ok(Outcome::Message(_)));
        (state.refused.take(), state.direct)
    };
    let (state, message) = match refused.map_or(result, |error| Err(error.to_string())) {
        Ok(Outcome::Completed(message)) => (TaskState::Completed, message),
        Ok(Outcome::Message(message)) => (TaskState::Completed, Some(message)),
        Ok(Outcome::InputRequired(message)) => (TaskState::InputRequired, message),
        Ok(Outcome::AuthRequired(message)) => (TaskState::AuthRequired, Some(message)),
        Ok(Outcome::Rejected(message)) => (TaskState::Rejected, Some(message)),
        Ok(Outcome::Failed(message)) => (TaskState::Failed, message),
        Ok(Outcome::Canceled) => (TaskState::Canceled, None),
        Err(reason) => (TaskState::Failed, Some(reason.into())),
    };
    if !matches!(state, TaskState::Failed | TaskState::Canceled) {
        turn.close_artifacts().await;
    }
    let command = match message {
        Some(message) if direct => Command::Answer(message),
        message => Command::End { state, message, metadata: None },
    };
    turn.live.persist(turn.id, command, |_| ()).await;
}

//! The operations on one task.

use std::sync::Arc;

use a2a_host_types::{
    Error, ErrorKind,
    v1::{CancelTaskRequest, GetTaskRequest, SubscribeToTaskRequest, Task},
};

use super::{Shared, insist, validate, view};
use crate::{
    Call, Subscription,
    call::Key,
    detach,
    feed::Until,
    lifecycle::{Command, Record},
    live::State,
    replica::Detour,
};

impl Shared {
    pub(super) async fn get(&self, call: &Call, request: GetTaskRequest) -> Result<Arc<Task>, Error> {
        let history = validate::history_length("historyLength", request.history_length)?;
        let key = self.task_key(call, &request.tenant, "id", request.id)?;
        let task = match self.running(&key) {
            Some(task) => task,
            None => self.stored(&key).await?.task,
        };
        Ok(view(task, history, true))
    }

    /// A task as the store has it. The record of a direct message is no task.
    pub(super) async fn stored(&self, (caller, id): &Key) -> Result<Record, Error> {
        self.store.load(caller, id).await?.filter(|record| !record.direct).ok_or_else(|| Error::task_not_found(id))
    }

    pub(super) async fn cancel(self: &Arc<Self>, call: &Call, request: CancelTaskRequest) -> Result<Arc<Task>, Detour> {
        let live = self.live(self.task_key(call, &request.tenant, "id", request.id)?);
        detach::finish(async move {
            let gate = live.gate().await;
            let cancel = || Command::cancel(&live.host.profile.wording.canceled);
            insist(&gate, || gate.change(cancel(), |state| state.record.task.clone())).await
        })
        .await
    }

    pub(super) async fn subscribe(
        self: &Arc<Self>,
        call: &Call,
        request: SubscribeToTaskRequest,
    ) -> Result<Subscription, Detour> {
        let (live, seen) = (self.live(self.task_key(call, &request.tenant, "id", request.id)?), call.last_event);
        detach::finish(async move {
            let gate = live.gate().await;
            gate.find_to_read().await?;
            let State { record, feed, .. } = &mut *live.state.lock();
            let task = &record.task;
            if task.status.state.is_terminal() && seen.is_none_or(|seen| seen == record.seq) {
                let why = format!("Task {} is {}, so it has no more events", task.id, task.status.state);
                return Err(Error::new(ErrorKind::UnsupportedOperation, why).into());
            }
            let resumed = seen.and_then(|seen| feed.resume(&live, record, seen));
            Ok(resumed.unwrap_or_else(|| feed.subscribe(&live, record, task.clone(), Until::Terminal)))
        })
        .await
    }
}

use std::{collections::VecDeque, sync::Arc};

use a2a_host_types::{
    Error, Metadata, Str, Version, new_id,
    v1::{StreamResponse, Task, TaskArtifactUpdateEvent, TaskPushNotificationConfig, TaskStatus},
};
use serde::{Deserialize, Serialize};

use crate::{Limits, host::view, lifecycle::Record};

/// State changes that may wait for one webhook. Past this the oldest are dropped, since the latest matter most.
const MOST_PENDING: usize = 256;
/// A state change with more new artifacts than this is told as one whole task.
const MOST_ARTIFACTS: usize = 8;

/// A task's webhooks, and what each has yet to be told. A store keeps it as it serializes, so its fields are
/// part of every stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outbox {
    webhooks: Vec<Webhook>,
    /// The artifacts written since the last state change, up to one too many.
    touched: Vec<Str>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Webhook {
    pub config: TaskPushNotificationConfig,
    pub version: Version,
    pub pending: VecDeque<Change>,
    /// That of the request that registered it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<Str>,
}

/// A state change. Its artifacts are read from the task when it is told, so chunks cost nothing here.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub seq: u64,
    pub status: TaskStatus,
    metadata: Option<Metadata>,
    artifacts: Vec<Str>,
}

/// The bytes of a webhook's URL, token and credentials.
pub(crate) fn weigh_config(config: &TaskPushNotificationConfig) -> usize {
    let secrets = config.authentication.as_ref().map_or(0, |it| it.scheme.len() + it.credentials.len());
    config.url.len() + config.token.len() + secrets
}

impl Webhook {
    pub(crate) fn new(config: TaskPushNotificationConfig, version: Version) -> Self {
        Self { config, version, pending: VecDeque::new(), traceparent: None }
    }
}

impl Outbox {
    pub(crate) fn has_pending(&self) -> bool {
        self.webhooks.iter().any(|webhook| !webhook.pending.is_empty())
    }

    pub(crate) fn touch(&mut self, artifact: &Str) {
        if self.touched.len() <= MOST_ARTIFACTS && !self.touched.contains(artifact) {
            self.touched.push(artifact.clone());
        }
    }

    /// Queues a state change for every webhook. A direct message replaces the news of a task that never was.
    pub(crate) fn post(&mut self, seq: u64, status: &TaskStatus, metadata: &Option<Metadata>, direct: bool) {
        let artifacts = std::mem::take(&mut self.touched);
        let change = Change { seq, status: status.clone(), metadata: metadata.clone(), artifacts };
        for Webhook { pending, .. } in &mut self.webhooks {
            pending.drain(..pending.len().saturating_sub(if direct { 0 } else { MOST_PENDING - 1 }));
            pending.push_back(change.clone());
        }
    }
}

/// Webhooks hold credentials.
impl std::fmt::Debug for Outbox {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_map().entries(self.webhooks.iter().map(|webhook| (&webhook.config.id, webhook.pending.len()))).finish()
    }
}

impl Record {
    pub(crate) fn webhooks(&self) -> &[Webhook] {
        self.outbox.as_ref().map_or(&[], |outbox| &outbox.webhooks)
    }

    pub(crate) fn webhook(&self, id: &str) -> Option<&Webhook> {
        self.webhooks().iter().find(|webhook| webhook.config.id == id)
    }

    fn webhooks_mut(&mut self) -> &mut Vec<Webhook> {
        &mut Arc::make_mut(self.outbox.get_or_insert_default()).webhooks
    }

    /// Adds a webhook, or replaces the one with its id. Returns its config, complete.
    pub(crate) fn add_webhook(
        &mut self,
        mut new: Webhook,
        limits: &Limits,
    ) -> Result<TaskPushNotificationConfig, Error> {
        new.config.task_id = self.task.id.clone();
        if new.config.id.is_empty() {
            // The same URL again is the same webhook. 0.3 clients expect their first one to have the task's id.
            let same = self.webhooks().iter().find(|old| old.config.url == new.config.url).map(|old| &old.config.id);
            let first = Some(&self.task.id).filter(|id| self.webhook(id).is_none());
            new.config.id = same.or(first).cloned().unwrap_or_else(new_id);
        }
        // With room for a few pending changes. A task's size only grows, which errs on the safe side.
        self.size += 2048 * usize::from(self.webhook(&new.config.id).is_none()) + weigh_config(&new.config);
        let (config, webhooks) = (new.config.clone(), self.webhooks_mut());
        match webhooks.iter().position(|old| old.config.id == config.id) {
            Some(at) => (webhooks[at].config, webhooks[at].version) = (new.config, new.version),
            None if webhooks.len() < limits.webhooks => webhooks.push(new),
            None => {
                return Err(Error::invalid(
                    "id",
                    format_args!("the task has its limit of {} webhooks", limits.webhooks),
                ));
            }
        }
        Ok(config)
    }

    pub(crate) fn remove_webhook(&mut self, id: &str) {
        self.webhooks_mut().retain(|webhook| webhook.config.id != id);
    }

    /// Forgets a webhook's state changes up to `seq`.
    pub(crate) fn acknowledge(&mut self, id: &str, seq: u64) {
        for webhook in self.webhooks_mut().iter_mut().filter(|webhook| webhook.config.id == id) {
            webhook.pending.retain(|change| change.seq > seq);
        }
    }

    /// The notifications for a state change: its artifacts, each whole, and then the status. Before 1.0 a notification
    /// is always a task.
    pub(crate) fn notifications(&self, change: &Change, version: Version) -> Vec<StreamResponse> {
        if let Some(message) = change.status.message.as_ref().filter(|_| self.direct) {
            return vec![StreamResponse::Message(message.clone())];
        }
        if version != Version::V1 || change.artifacts.len() > MOST_ARTIFACTS {
            let now = Arc::unwrap_or_clone(view(self.task.clone(), Some(0), change.status.state.is_settled()));
            return vec![StreamResponse::Task(Arc::new(Task { status: change.status.clone(), ..now }))];
        }
        let artifacts = self.task.artifacts.iter().filter(|artifact| change.artifacts.contains(&artifact.artifact_id));
        let updates = artifacts.map(|artifact| {
            StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
                task_id: self.task.id.clone(),
                context_id: self.task.context_id.clone(),
                artifact: artifact.clone(),
                last_chunk: change.status.state.is_terminal(),
                ..TaskArtifactUpdateEvent::default()
            })
        });
        updates.chain([self.status_update(change.status.clone(), change.metadata.clone())]).collect()
    }
}

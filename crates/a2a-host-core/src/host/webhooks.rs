//! The four operations on a task's push notification configs.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use a2a_host_types::{
    Error, ErrorKind, Str, Version,
    v1::{
        DeleteTaskPushNotificationConfigRequest, GetTaskPushNotificationConfigRequest,
        ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse, TaskPushNotificationConfig,
    },
};

use super::{Shared, insist};
use crate::{
    Call, detach,
    lifecycle::Record,
    push::{Notifier, Webhook, weigh_config},
    replica::Detour,
};

/// The most bytes of a webhook's URL, token and credentials together.
const CONFIG_BYTES: usize = 16 << 10;

impl Shared {
    fn notifier(&self) -> Result<&dyn Notifier, Error> {
        let off = || Error::new(ErrorKind::PushNotificationNotSupported, "This server sends no push notifications");
        self.notifier.as_deref().ok_or_else(off)
    }

    /// Checks a new webhook. `path` is where it stands in the request.
    pub(super) fn webhook(
        &self,
        call: &Call,
        config: TaskPushNotificationConfig,
        path: &str,
    ) -> Result<Webhook, Error> {
        let notifier = self.notifier()?;
        self.check_id(&format!("{path}id"), &config.id)?;
        let usable = match weigh_config(&config) {
            ..=CONFIG_BYTES => notifier.check(&config),
            _ => Err(format!("with its token and credentials, it is over the limit of {CONFIG_BYTES} bytes")),
        };
        usable.map_err(|why| Error::invalid(&format!("{path}url"), why))?;
        if self.couriers.load(SeqCst) >= self.limits.waiting_webhooks {
            let why = format!("The server is at its limit of {} webhooks that wait", self.limits.waiting_webhooks);
            return Err(Error::new(ErrorKind::Overloaded, why));
        }
        Ok(Webhook { traceparent: call.traceparent.clone(), ..Webhook::new(config, call.version) })
    }

    /// `CreateTaskPushNotificationConfig`. The webhook is told of the state changes from now on.
    pub(super) async fn create_webhook(
        self: &Arc<Self>,
        call: &Call,
        config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig, Detour> {
        self.notifier()?;
        let live = self.live(self.task_key(call, &config.tenant, "taskId", config.task_id.clone())?);
        let webhook = self.webhook(call, config, "");
        detach::finish(async move {
            let gate = live.gate().await;
            let add = || async {
                let (webhook, mut added) = (webhook.clone()?, None);
                let add =
                    |record: &mut Record| record.add_webhook(webhook, &live.host.limits).map(|it| added = Some(it));
                Ok(gate.edit(add).await?.and(added))
            };
            insist(&gate, add).await
        })
        .await
    }

    /// `GetTaskPushNotificationConfig`. Before 1.0 the id is optional, and none means the first.
    pub(super) async fn get_webhook(
        &self,
        call: &Call,
        request: GetTaskPushNotificationConfigRequest,
    ) -> Result<TaskPushNotificationConfig, Error> {
        let record = self.with_webhooks(call, &request.tenant, request.task_id).await?;
        let webhook = match &*request.id {
            "" if call.version == Version::V1 => return Err(Error::invalid("id", "is required")),
            "" => record.webhooks().first(),
            id => record.webhook(id),
        };
        let missing = || format!("Task {} has no push notification config {:.300}", record.task.id, request.id);
        webhook.map(|webhook| webhook.config.clone()).ok_or_else(|| Error::new(ErrorKind::TaskNotFound, missing()))
    }

    /// `ListTaskPushNotificationConfigs`, in the order of their ids.
    pub(super) async fn list_webhooks(
        &self,
        call: &Call,
        request: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse, Error> {
        let record = self.with_webhooks(call, &request.tenant, request.task_id).await?;
        let size =
            usize::try_from(request.page_size).map_err(|_| Error::invalid("pageSize", "must not be negative"))?;
        let configs = record.webhooks().iter().map(|webhook| webhook.config.clone());
        let mut configs: Vec<_> = configs.filter(|config| config.id >= request.page_token).collect();
        configs.sort_by(|a, b| a.id.cmp(&b.id));
        let later = configs.split_off(if size == 0 { configs.len() } else { size.min(configs.len()) });
        let next_page_token = later.first().map(|next| next.id.clone()).unwrap_or_default();
        Ok(ListTaskPushNotificationConfigsResponse { configs, next_page_token })
    }

    /// `DeleteTaskPushNotificationConfig`. What the webhook has yet to be told goes with it.
    pub(super) async fn delete_webhook(
        self: &Arc<Self>,
        call: &Call,
        request: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<(), Detour> {
        self.notifier()?;
        let live = self.live(self.task_key(call, &request.tenant, "taskId", request.task_id)?);
        if request.id.is_empty() {
            return Err(Error::invalid("id", "is required").into());
        }
        detach::finish(async move {
            let remove = |record: &mut Record| {
                record.remove_webhook(&request.id);
                Ok(())
            };
            let gate = live.gate().await;
            insist(&gate, || gate.edit(remove)).await
        })
        .await
    }

    async fn with_webhooks(&self, call: &Call, tenant: &Str, task: Str) -> Result<Record, Error> {
        self.notifier()?;
        self.stored(&self.task_key(call, tenant, "taskId", task)?).await
    }
}

//! Push notifications. What a webhook has yet to be told is part of the task's record, so it is stored with the state
//! change that caused it.

mod courier;
mod outbox;

use a2a_host_types::{
    Version,
    v1::{StreamResponse, TaskPushNotificationConfig},
};
use async_trait::async_trait;

pub use self::outbox::Outbox;
pub(crate) use self::{
    courier::dispatch,
    outbox::{Webhook, weigh_config},
};

/// Reaches webhooks. The host keeps the order, and does the retries.
#[async_trait]
pub trait Notifier: Send + Sync + 'static {
    /// Says why a webhook can never be used, if that is clear with no network.
    fn check(&self, config: &TaskPushNotificationConfig) -> Result<(), String>;

    /// Tells a webhook of an event, in the version that registered it. It must return within a bounded time.
    async fn notify(
        &self,
        config: &TaskPushNotificationConfig,
        version: Version,
        event: &StreamResponse,
        traceparent: Option<&str>,
    ) -> Result<(), Undelivered>;
}

/// Why a notification did not arrive. The text is logged, so it must hold no credentials.
#[derive(Debug)]
pub enum Undelivered {
    /// It may work later.
    ForNow(String),
    /// It will not.
    ForGood(String),
}

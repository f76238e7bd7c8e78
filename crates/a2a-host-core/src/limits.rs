use std::time::Duration;

/// The bounds that a [`Host`](crate::Host) keeps. The defaults lie above real use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// How long a turn may run before it fails, questions included. One hour.
    pub turn_deadline: Duration,
    /// How long an agent has to return once its turn is over, before its future is dropped. Five seconds.
    pub cancel_grace: Duration,
    /// Turns running or queued at once. 20,000.
    pub turns: usize,
    /// The same for one named caller, in all its tenants. 10,000.
    pub turns_per_caller: usize,
    /// Open streams. 50,000.
    pub streams: usize,
    /// The same for one named caller. 25,000.
    pub streams_per_caller: usize,
    /// Messages in a task's history, past which it takes no more from a client. 100,000.
    pub history: usize,
    /// Turns running or queued in one context, for an agent that keeps state per context. 64.
    pub context_queue: usize,
    /// Bytes of one task's history and artifacts. 256 MiB.
    pub task_bytes: usize,
    /// Parts in one message. 1,000.
    pub parts: usize,
    /// Bytes of an id or a tenant. 256.
    pub id_bytes: usize,
    /// Bytes of events that may wait for one reader. 512 MiB. A reader that takes nothing for ten seconds is held
    /// to a sixty-fourth of this.
    pub reader_backlog: usize,
    /// Bytes of a task's latest events that are held for subscribers who come back. 1 MiB, about 3,000 small chunks.
    pub replay_bytes: usize,
    /// Webhooks of one task. 16.
    pub webhooks: usize,
    /// Webhooks with undelivered notifications, over all tasks. Past this, new webhooks are refused. 10,000.
    pub waiting_webhooks: usize,
    /// How long after its state change a notification is still tried again. One hour.
    pub push_patience: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            turn_deadline: Duration::from_secs(3600),
            cancel_grace: Duration::from_secs(5),
            turns: 20_000,
            turns_per_caller: 10_000,
            streams: 50_000,
            streams_per_caller: 25_000,
            history: 100_000,
            context_queue: 64,
            task_bytes: 256 << 20,
            parts: 1000,
            id_bytes: 256,
            reader_backlog: 512 << 20,
            replay_bytes: 1 << 20,
            webhooks: 16,
            waiting_webhooks: 10_000,
            push_patience: Duration::from_secs(3600),
        }
    }
}

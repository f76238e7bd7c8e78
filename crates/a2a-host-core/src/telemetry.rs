//! What the host tells the `metrics` and `tracing` crates. It holds no prompt, no answer and no unbounded label.

use std::{
    collections::BTreeMap,
    sync::{OnceLock, atomic::Ordering::Relaxed},
    time::Instant,
};

use a2a_host_types::{
    Error, Method, Str,
    v1::{StreamResponse, TaskState},
};
use metrics::{Counter, Histogram, counter, gauge, histogram};
use tracing::Span;

use crate::host::Shared;

/// Makes a span the child of a W3C `traceparent`, if one is given, and returns the span's own. A program that exports
/// traces gives the host one.
pub type Tracer = fn(&Span, Option<&str>) -> Option<Str>;

impl Shared {
    /// The `traceparent` for what happens within `span`.
    pub(crate) fn trace(&self, span: &Span, parent: Option<&Str>) -> Option<Str> {
        self.tracer.and_then(|tracer| tracer(span, parent.map(Str::as_str))).or_else(|| parent.cloned())
    }

    pub(crate) fn set_gauges(&self) {
        gauge!("a2a_turns").set(self.turn_quota.used() as f64);
        gauge!("a2a_streams").set(self.stream_quota.used() as f64);
        gauge!("a2a_store_healthy").set(u8::from(self.store.is_healthy()));
        gauge!("a2a_push_waiting").set(self.couriers.load(Relaxed) as f64);
    }
}

/// The metrics of every request and turn. Looking one up by its labels costs more than counting, so each is kept from
/// its first use.
#[derive(Default)]
pub(crate) struct Meters {
    served: [OnceLock<Counter>; Method::ALL.len()],
    seconds: [OnceLock<Histogram>; Method::ALL.len()],
    turns: [OnceLock<Counter>; TaskState::ALL.len()],
}

impl Meters {
    pub(crate) fn count_request(&self, method: Method, start: Instant, error: Option<&Error>) {
        let requests = |outcome| counter!("a2a_requests_total", "method" => method.as_str(), "outcome" => outcome);
        match error {
            None => self.served[method as usize].get_or_init(|| requests("OK")).increment(1),
            Some(error) => requests(error.kind().reason()).increment(1),
        }
        let seconds = || histogram!("a2a_request_seconds", "method" => method.as_str());
        self.seconds[method as usize].get_or_init(seconds).record(start.elapsed());
    }

    /// Counts a turn by its last event.
    pub(crate) fn count_turn(&self, last: &StreamResponse) {
        let StreamResponse::StatusUpdate(update) = last else { return };
        let outcome = &update.status.state.as_str()["TASK_STATE_".len()..];
        self.turns[update.status.state as usize]
            .get_or_init(|| counter!("a2a_turns_total", "outcome" => outcome))
            .increment(1);
        tracing::debug!(task = %update.task_id, outcome, "a turn has ended");
        let Some(usage) = update.metadata.as_ref().and_then(|it| it.get::<BTreeMap<Str, u64>>("usage")) else { return };
        for kind in ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens"] {
            if let Some(&tokens) = usage.get(kind) {
                counter!("a2a_tokens_total", "kind" => kind).increment(tokens);
            }
        }
    }
}

/// Version 00 of the W3C's form. Anything else is dropped, so it is safe in a header, a variable and a log.
pub(crate) fn is_traceparent(text: &str) -> bool {
    let is_hex = |field: &str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    text.starts_with("00-") && text.split('-').map(str::len).eq([2, 32, 16, 2]) && text.split('-').all(is_hex)
}

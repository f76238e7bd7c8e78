use std::sync::OnceLock;

use a2a_host_types::v1::StreamResponse;
use bytes::Bytes;

use crate::lifecycle::{weigh, weigh_message, weigh_metadata};

/// One event of a task's stream, shared by all its readers.
#[derive(Debug)]
pub struct Event {
    /// The task's sequence number once the event has happened.
    pub seq: u64,
    /// What happened.
    pub response: StreamResponse,
    /// Roughly the bytes that the event holds while it waits for a reader.
    pub(crate) weight: usize,
    encoded: OnceLock<Encoded>,
}

/// A list that only grows, so that readers need no lock. Most events have one entry.
#[derive(Debug)]
struct Encoded {
    form: &'static str,
    bytes: Bytes,
    next: OnceLock<Box<Encoded>>,
}

impl Event {
    pub(crate) fn new(seq: u64, response: StreamResponse) -> Self {
        let content = match &response {
            StreamResponse::ArtifactUpdate(update) => weigh(&update.artifact.parts),
            StreamResponse::StatusUpdate(update) => {
                update.status.message.as_deref().map_or(0, weigh_message) + weigh_metadata(&update.metadata)
            }
            // These come first in a stream, and never wait.
            StreamResponse::Task(_) | StreamResponse::Message(_) => 0,
        };
        Self { seq, response, weight: content + 320, encoded: OnceLock::new() }
    }

    /// The event in the wire form named `form`. Only the first reader to ask for a form runs `encode`.
    pub fn encoded(&self, form: &'static str, encode: impl Fn(&StreamResponse) -> Bytes) -> &Bytes {
        let make = || Encoded { form, bytes: encode(&self.response), next: OnceLock::new() };
        let mut entry = self.encoded.get_or_init(make);
        while entry.form != form {
            entry = entry.next.get_or_init(|| Box::new(make()));
        }
        &entry.bytes
    }
}

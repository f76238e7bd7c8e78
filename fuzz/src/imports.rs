//! A record of dsh-a2a or toolnexus. What is read must be a settled task that can be stored and read again.
#![no_main]

// The file alone, which spares building the store's clients.
#[path = "../../crates/a2a-host-store/src/import/record.rs"]
mod record;

use a2a_host_core::store::Record;
use a2a_host_types::{Timestamp, json, v1::Task};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(Some(task)) = record::read(input) else { return };
    let record = Record::imported(task, Timestamp::default());
    assert!(record.task.status.state.is_settled() && !record.is_busy());
    serde_json::from_slice::<Task>(&json::to_vec(&record.task)).unwrap();
});

//! The part of the demo agent's behaviour that the benchmark uses.

use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Script {
    Chunks { count: u64, pause: Duration },
    Hold,
    Ask,
    Echo,
}

impl Script {
    pub fn of(text: Option<&str>) -> Self {
        let text = text.unwrap_or_default();
        let chunks = |count: &str, pause: &str| {
            Some(Self::Chunks { count: count.parse().ok()?, pause: Duration::from_millis(pause.parse().ok()?) })
        };
        let streamed = text.strip_prefix("stream ").and_then(|count| chunks(count, "0"));
        let dripped = text.strip_prefix("drip ").and_then(|words| words.split_once(' '));
        streamed.or(dripped.and_then(|(count, pause)| chunks(count, pause))).unwrap_or(match text {
            "hold" => Self::Hold,
            "ask" => Self::Ask,
            _ => Self::Echo,
        })
    }
}

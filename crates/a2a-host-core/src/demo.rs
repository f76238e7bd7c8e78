use std::time::Duration;

use a2a_host_types::v1::AgentSkill;

use crate::{Agent, BoxError, Outcome, Profile, Turn};

/// An agent for people who test A2A clients, and for benchmarks. The message's text picks what it does.
///
/// | Text | Behaviour |
/// |---|---|
/// | `stream N` | N chunks of the artifact `out`. Chunk i is i, from 0, padded with zeros to 16 bytes |
/// | `drip N MS` | The same, waiting MS milliseconds before each chunk |
/// | `hold` | Works until canceled |
/// | `ask` | Ends the turn `input-required` with the message `more?` |
/// | `approve` | Asks in mid-turn, then completes with the reply as the artifact `out` |
/// | `fail TEXT` | Fails with that text |
/// | `reply TEXT` | Answers with a direct message and no task |
/// | anything else | Completes with the message's parts, unchanged, as the artifact `out` |
#[derive(Clone, Copy, Debug, Default)]
pub struct Demo;

impl Agent for Demo {
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let parts = &turn.message().parts;
        let text = parts.iter().find_map(|part| part.as_text()).unwrap_or_default();
        let argument = |word: &str| text.strip_prefix(word);
        let drip = |words: &str| {
            let (count, pause) = words.split_once(' ')?;
            Some((count.parse().ok()?, pause.parse().ok()?))
        };
        if let Some(count) = argument("stream ").and_then(|count| count.parse().ok()) {
            stream(&turn, count, 0).await?;
        } else if let Some((count, pause)) = argument("drip ").and_then(drip) {
            stream(&turn, count, pause).await?;
        } else if let Some(reason) = argument("fail ") {
            return Err(reason.into());
        } else if let Some(answer) = argument("reply ") {
            return Ok(Outcome::reply(answer));
        } else if text == "ask" {
            return Ok(Outcome::ask("more?"));
        } else if text == "hold" {
            turn.over().await;
        } else if text == "approve" {
            let reply = turn.ask("approve?").await?;
            turn.artifact("out").finish(reply.parts.clone()).await?;
        } else {
            turn.artifact("out").finish(parts.clone()).await?;
        }
        Ok(Outcome::DONE)
    }

    fn profile(&self) -> Profile {
        let examples = ["hello", "stream 5", "drip 5 500", "hold", "ask", "approve", "fail oops", "reply hi"];
        let skill = AgentSkill::new("demo", "Echoes the message, or acts out the part of A2A that its text names");
        Profile {
            name: "demo".into(),
            description: "A scripted agent for testing A2A clients".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            skills: vec![AgentSkill { examples: examples.map(Into::into).into(), ..skill }],
            output_modes: vec!["text/plain".into(), "*/*".into()],
            ..Profile::default()
        }
    }
}

async fn stream(turn: &Turn, count: u64, pause_ms: u64) -> Result<(), BoxError> {
    let out = turn.artifact("out");
    for index in 0..count {
        if pause_ms > 0 {
            tokio::time::sleep(Duration::from_millis(pause_ms)).await;
        }
        let chunk = format!("{index:016}");
        if index + 1 == count {
            return Ok(out.finish([chunk]).await?);
        }
        out.write(chunk).await?;
    }
    Ok(())
}

//! How long an event takes to reach a client.

use std::time::{Duration, SystemTime};

use a2a_host::{
    client::{Client, Events},
    types::v1::{Message, StreamResponse},
};
use anyhow::{Result, ensure};

use super::server::{ACP, Server};

const EVENTS: usize = 1000;

/// Each chunk, and when it came.
async fn arrivals(mut events: Events) -> Result<Vec<(String, Duration)>> {
    let mut chunks = Vec::new();
    while let Some(event) = events.next().await.transpose()? {
        if let StreamResponse::ArtifactUpdate(update) = event {
            chunks.push((update.artifact.text(), SystemTime::UNIX_EPOCH.elapsed()?));
        }
    }
    chunks.retain(|(text, _)| !text.is_empty());
    ensure!(chunks.len() == EVENTS, "{} chunks came", chunks.len());
    Ok(chunks)
}

/// Prints a row for a reader on the agent's own server, and for one on another replica. Each delta is the time at
/// which the agent wrote it.
pub async fn print() -> Result<()> {
    let redis = test_services::Redis::start(&[]).await;
    let args = ["--acp", ACP, "--store", &redis.url()];
    let (home, other) = (Server::start(&args).await?, Server::start(&args).await?);
    let in_context = |text: &str| Message { context_id: "c".into(), ..Message::user(text) };
    Client::connect(&home.url()).await?.ask(in_context("hello")).await?;

    println!("\n| From the agent's stdout to a client of | Median, ms | 99th percentile, ms |\n|---|--:|--:|");
    for (name, server) in [("The same server", &home), ("Another replica", &other)] {
        let events = Client::connect(&server.url()).await?.stream(in_context(&format!("clock {EVENTS}"))).await?;
        let delay = |(sent, came): (String, Duration)| Ok((came.as_secs_f64() - sent.parse::<f64>()?) * 1e3);
        let mut delays = arrivals(events).await?.into_iter().map(delay).collect::<Result<Vec<_>>>()?;
        delays.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {:.2} |", delays[EVENTS / 2], delays[EVENTS * 99 / 100]);
    }
    Ok(())
}

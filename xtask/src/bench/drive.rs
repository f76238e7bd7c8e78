//! Puts one load on one server, and measures it.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use a2a_host::{Message, client::Client, types::Version};
use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use futures_util::future::try_join_all;
use http_body_util::BodyExt;
use serde_json::json;

use super::{
    load::{COMPLETED, Connection, Tally, count, envelope, expect, message, repeat, task_id},
    server::{self, Contender},
    stage::Stage,
    workloads::{Content, Load},
};

const WARM_UP: Duration = Duration::from_millis(400);
const MEASURED: Duration = Duration::from_millis(1500);
const CHUNK: &str = r#""text":"0"#;

/// One run's figures. Times are in microseconds, for each unit or request.
#[derive(Clone, Default)]
pub struct Sample {
    pub cpu: f64,
    pub load_cpu: f64,
    pub rate: f64,
    pub p50: f64,
    pub p99: f64,
    pub peak_mib: f64,
    /// How much memory grew, for each unit.
    pub bytes: f64,
    pub reply: Bytes,
}

/// `replayed` is what the floor answers with.
pub async fn run(stage: &Stage, load: Load, replayed: Bytes) -> Result<Sample> {
    let floor = stage.contender == Contender::Floor;
    let first = &mut stage.connect(1).await?.remove(0);
    if floor {
        let how = match load {
            Load::Subscribers(_, pause) => pause.to_string(),
            Load::Held(_) => "held".into(),
            _ => "whole".into(),
        };
        first.post(&format!("/prime/{how}"), replayed).await?.collect().await?;
    }
    if matches!(stage.contender, Contender::Sdk | Contender::SdkOnRedis) && !matches!(load, Load::List(_)) {
        // Node compiles its hot code, and grows its heap, over its first few thousand requests.
        fill(stage, 4000, &Tally::default()).await?;
    }
    match load {
        Load::Send(content, bytes) => sends(stage, &part(content, bytes), "").await,
        Load::WithToken | Load::WithJwt => sends(stage, &part(Content::Plain, 100), "").await,
        Load::WithPush => {
            let (url, heard) = &stage.webhook;
            let (part, webhook) =
                (part(Content::Plain, 100), format!(r#","taskPushNotificationConfig":{{"url":"{url}"}}"#));
            let (mut workers, sent) = (stage.connect(32).await?, Tally::default());
            measure(stage, async |tally, patience| {
                repeat(&mut workers, 4000, patience, async |it| {
                    sent.units.set(sent.units.get() + 1);
                    tally.time(send(it, &part, &webhook)).await
                })
                .await?;
                while heard.load(Relaxed) < sent.units.get() {
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
                Ok(())
            })
            .await
        }
        Load::Mcp => {
            let call = envelope("tools/call", &json!({"name": "ask", "arguments": {"message": text(100)}}).to_string());
            steady(stage, stage.connect(32).await?, usize::MAX, async |it| {
                let reply = it.post("/mcp", call.clone()).await?.collect().await?.to_bytes();
                expect(&reply, &format!(r#""answer":"{}""#, text(100)), 1).map(|()| (reply, 1))
            })
            .await
        }
        Load::Client(binding, version, bytes) => {
            let (workers, text) = (if bytes > 50_000 { 4 } else { 32 }, text(bytes));
            steady(stage, vec![client(stage, binding, version).await?; workers], most(bytes), async |it| {
                ensure!(it.ask(Message::user(&*text)).await?.text == text, "the answer is not the question");
                Ok((Bytes::new(), 1))
            })
            .await
        }
        Load::ClientStream(binding, version) => {
            steady(stage, vec![client(stage, binding, version).await?; 2], usize::MAX, async |it| {
                let mut events = it.stream("stream 1000").await?;
                while events.next().await.transpose()?.is_some() {}
                ensure!(events.task().answer().0.len() == 16_000, "chunks are missing");
                Ok((Bytes::new(), 1000))
            })
            .await
        }
        Load::Get(turns, later) => {
            let mut task = String::new();
            for turn in (0..turns).rev().filter(|_| !floor) {
                task = task_id(
                    &first.send("SendMessage", &if turn == 0 { text(100) } else { "ask".into() }, &task).await?,
                )?;
            }
            fill(stage, if floor { 0 } else { later }, &Tally::default()).await?;
            reads(stage, "GetTask", &format!(r#"{{"id":"{task}"}}"#), 1).await
        }
        Load::List(stored) => {
            fill(stage, if floor { 0 } else { stored }, &Tally::default()).await?;
            reads(stage, "ListTasks", r#"{"pageSize":50,"historyLength":0}"#, 50).await
        }
        Load::Stream(chunks) | Load::Burst(chunks) => {
            let word = if matches!(load, Load::Burst(_)) { "burst" } else { "stream" };
            let (text, last) = (format!("{word} {chunks}"), format!("{:016}", chunks - 1));
            steady(stage, stage.connect(2).await?, usize::MAX, async |it| {
                let reply = it.send("SendStreamingMessage", &text, "").await?;
                expect(&reply, CHUNK, chunks).and(expect(&reply, &last, 1)).and(expect(&reply, COMPLETED, 1))?;
                Ok((reply, chunks))
            })
            .await
        }
        Load::Subscribers(subscribers, pause) => deliveries(stage, first, subscribers, pause).await,
        Load::Turns(turns) => {
            measure(stage, async |tally, patience| {
                repeat(std::slice::from_mut(first), usize::MAX, patience, async |it| {
                    let task = task_id(&it.send("SendMessage", "ask", "").await?)?;
                    for _ in 1..turns {
                        let reply =
                            async { once(it.send("SendMessage", "ask", &task).await?, "TASK_STATE_INPUT_REQUIRED") };
                        tally.time(reply).await?;
                    }
                    Ok(())
                })
                .await
            })
            .await
        }
        Load::Held(streams) => {
            let open = std::cell::RefCell::new(Vec::new());
            let hold = async || {
                let mut connection = Connection::open(stage.server.address).await?;
                let hold = envelope("SendStreamingMessage", &message(r#"{"text":"hold"}"#, "", ""));
                let (mut body, mut seen) = (connection.post("/a2a", hold).await?, Vec::new());
                while count(&seen, "TASK_STATE_WORKING") == 0 {
                    seen.extend(body.frame().await.context("the stream ended")??.into_data().unwrap_or_default());
                }
                open.borrow_mut().push((connection, body));
                Ok((seen.into(), 1))
            };
            measure(stage, async |tally, patience| {
                let total = if patience == WARM_UP { 100 } else { streams };
                repeat(&mut [(); 8], total, Duration::MAX, async |()| tally.time(hold()).await).await
            })
            .await
        }
        Load::Stored(tasks) => {
            measure(stage, async |tally, patience| {
                fill(stage, if patience == WARM_UP { 1000 } else { tasks }, tally).await
            })
            .await
        }
    }
}

/// Runs `work` to warm the server up, and then for the figures.
async fn measure(stage: &Stage, mut work: impl AsyncFnMut(&Tally, Duration) -> Result<()>) -> Result<Sample> {
    work(&Tally::default(), WARM_UP).await?;
    let spent = || anyhow::Ok([stage.server.cpu()?, server::cpu(std::process::id())?].map(micros));
    let (tally, memory, before, start) =
        (Tally::default(), stage.server.memory_kib("VmRSS")?, spent()?, Instant::now());
    work(&tally, MEASURED).await?;
    let (wall, after, units) = (start.elapsed(), spent()?, tally.units.get() as f64);
    let mut latencies = tally.latencies.into_inner();
    latencies.sort();
    Ok(Sample {
        cpu: (after[0] - before[0]) / units,
        load_cpu: (after[1] - before[1]) / units,
        rate: units / wall.as_secs_f64(),
        p50: micros(latencies[latencies.len() / 2]),
        p99: micros(latencies[latencies.len() * 99 / 100]),
        peak_mib: stage.server.memory_kib("VmHWM")? as f64 / 1024.0,
        bytes: stage.server.memory_kib("VmRSS")?.saturating_sub(memory) as f64 * 1024.0 / units,
        reply: tally.reply.into_inner(),
    })
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

/// Measures workers that each make one request after another.
async fn steady<W>(
    stage: &Stage,
    mut workers: Vec<W>,
    total: usize,
    request: impl AsyncFn(&mut W) -> Result<(Bytes, usize)>,
) -> Result<Sample> {
    measure(stage, async |tally, patience| {
        let total = if patience == WARM_UP { total / 8 } else { total };
        repeat(&mut workers, total, patience, async |it| tally.time(request(it)).await).await
    })
    .await
}

/// The most sends of a size, so that no memory store fills up and starts to reuse its memory.
fn most(bytes: usize) -> usize {
    (700 << 20) / (2 * bytes + 1000)
}

fn text(bytes: usize) -> String {
    "The quick brown fox jumps over the lazy dog. ".chars().cycle().take(bytes).collect()
}

/// A part's JSON, which every server writes back the same.
fn part(content: Content, bytes: usize) -> String {
    const CODE: &str = "    println!(\"Grüße, 世界! {}\\n\", path.display()); // and a remark 🙂\n\treturn Ok(());\n";
    let row =
        |id| json!({"id": format!("row-{id}"), "ok": id % 3 == 0, "score": f64::from(id) + 0.5, "tags": ["a", "b"]});
    let part = match content {
        Content::Plain => json!({"text": text(bytes)}),
        Content::Escaped => json!({"text": CODE.repeat(bytes / CODE.len())}),
        Content::Data => json!({"data": {"rows": (0..bytes as u32 / 60).map(row).collect::<Vec<_>>()}}),
        Content::File => json!({"raw": STANDARD.encode((0..bytes).map(|_| fastrand::u8(..)).collect::<Vec<_>>())}),
    };
    part.to_string()
}

fn once(reply: Bytes, needle: &str) -> Result<(Bytes, usize)> {
    expect(&reply, needle, 1).map(|()| (reply, 1))
}

async fn send(connection: &mut Connection, part: &str, options: &str) -> Result<(Bytes, usize)> {
    let reply = connection.call("SendMessage", &message(part, "", options)).await?;
    // A search for the whole of a large part would cost more than the server's work.
    let at = memchr::memmem::find(&reply, &part.as_bytes()[..8]).unwrap_or_default();
    if !reply[at..].starts_with(&part.as_bytes()[..part.len() - 1]) {
        // Some servers reorder an object's keys.
        let echo = &serde_json::from_slice::<serde_json::Value>(&reply)?["result"]["task"]["artifacts"][0]["parts"][0];
        ensure!(*echo == part.parse::<serde_json::Value>()?, "not an echo: {:.400}", String::from_utf8_lossy(&reply));
    }
    once(reply, COMPLETED)
}

async fn sends(stage: &Stage, part: &str, options: &str) -> Result<Sample> {
    let workers = stage.connect(if part.len() > 50_000 { 4 } else { 32 }).await?;
    steady(stage, workers, most(part.len()), async |it| send(it, part, options).await).await
}

async fn fill(stage: &Stage, tasks: usize, tally: &Tally) -> Result<()> {
    let (mut workers, part) = (stage.connect(32).await?, part(Content::Plain, 100));
    repeat(&mut workers, tasks, Duration::MAX, async |it| tally.time(send(it, &part, "")).await).await
}

async fn reads(stage: &Stage, method: &str, params: &str, tasks: usize) -> Result<Sample> {
    steady(stage, stage.connect(32).await?, usize::MAX, async |it| {
        let reply = it.call(method, params).await?;
        expect(&reply, COMPLETED, tasks).map(|()| (reply, 1))
    })
    .await
}

async fn client(stage: &Stage, binding: &str, version: Version) -> Result<Client> {
    Ok(Client::builder(&stage.server.url()).binding(binding).version(version).connect().await?)
}

async fn deliveries(stage: &Stage, first: &mut Connection, subscribers: usize, pause: u64) -> Result<Sample> {
    let mut workers = stage.connect(subscribers).await?;
    measure(stage, async |tally, patience| {
        // The floor replays the measured run, in its warm-up too.
        let patience = if stage.contender == Contender::Floor { MEASURED } else { patience };
        let (chunks, mut task) = ((patience.as_millis() as u64 / pause).max(30), String::new());
        if stage.contender != Contender::Floor {
            let drip = message(&format!(r#"{{"text":"drip {chunks} {pause}"}}"#), "", r#","returnImmediately":true"#);
            task = task_id(&first.call("SendMessage", &drip).await?)?;
        }
        let (params, last) = (format!(r#"{{"id":"{task}"}}"#), format!("{:016}", chunks - 1));
        let subscribe = async |connection: &mut Connection| {
            let (reply, _) = once(connection.call("SubscribeToTask", &params).await?, COMPLETED)?;
            let events = count(&reply, "artifactUpdate");
            // Those before the subscription are in its first event.
            let run = (chunks.saturating_sub(events as u64)..chunks).map(|chunk| format!(r#""{chunk:016}""#));
            let gapless = run
                .into_iter()
                .try_fold(0, |at, chunk| Some(at + memchr::memmem::find(&reply[at..], chunk.as_bytes())?));
            ensure!(events > 0 && gapless.is_some(), "a subscriber missed some of the chunks up to {last}");
            Ok((reply, events))
        };
        try_join_all(workers.iter_mut().map(|it| tally.time(subscribe(it)))).await.map(drop)
    })
    .await
}

//! `cargo xtask soak`: the release build on its default store, under long load, under kills, and with many streams open.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures_util::future::{join_all, try_join_all};
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::sleep,
};

use crate::bench::{
    load::{COMPLETED, Connection, expect, task_id},
    server::Server,
};

#[derive(clap::Args)]
pub struct Options {
    /// How long the mixed load lasts
    #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u64).range(120..))]
    seconds: u64,
    /// How often the server is killed
    #[arg(long, default_value_t = 200)]
    kills: usize,
    /// How many streams are held open
    #[arg(long, default_value_t = 10_000)]
    streams: usize,
    /// Only this part
    #[arg(long, value_parser = ["load", "kills", "streams"])]
    only: Option<String>,
}

const STORE: [&str; 3] = ["--demo", "--store", "redb:tasks.redb"];

pub fn run(options: &Options) -> Result<()> {
    if cfg!(debug_assertions) {
        return crate::bench::optimized();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let wanted = |part| options.only.as_ref().is_none_or(|only| only == part);
    if wanted("streams") {
        runtime.block_on(streams(options.streams))?;
    }
    if wanted("kills") {
        runtime.block_on(kills(options.kills))?;
    }
    if wanted("load") {
        runtime.block_on(load(Duration::from_secs(options.seconds)))?;
    }
    Ok(())
}

/// Starts a stream and reads only as far as its task's id. The socket stalls from then on.
async fn open_stream(address: SocketAddr, text: &str) -> Result<(TcpStream, String)> {
    let message = format!(r#"{{"message":{{"messageId":"1","role":"ROLE_USER","parts":[{{"text":"{text}"}}]}}}}"#);
    let head = "POST /a2a/rest/message:stream HTTP/1.1\r\nhost: localhost\r\na2a-version: 1.0\r\ncontent-type: application/json";
    let (mut socket, mut read) = (TcpStream::connect(address).await?, Vec::with_capacity(1024));
    socket.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{message}", message.len()).as_bytes()).await?;
    loop {
        ensure!(socket.read_buf(&mut read).await? > 0, "the stream ended at once: {}", String::from_utf8_lossy(&read));
        if let Some(id) = String::from_utf8_lossy(&read).split_once(r#""id":""#).and_then(|(_, rest)| rest.get(..36)) {
            return Ok((socket, id.into()));
        }
    }
}

async fn get(connection: &mut Connection, id: &str) -> Result<bytes::Bytes> {
    connection.call("GetTask", &format!(r#"{{"id":"{id}"}}"#)).await
}

async fn streams(count: usize) -> Result<()> {
    let server = Server::start(&STORE).await?;
    let (before, mut held) = (server.memory_kib("VmRSS")?, Vec::new());
    while held.len() < count {
        held.extend(try_join_all((0..100).map(|_| open_stream(server.address, "hold"))).await?);
    }
    let (mut connection, mut times) = (Connection::open(server.address).await?, Vec::new());
    for _ in 0..2000 {
        let start = Instant::now();
        expect(&connection.send("SendMessage", "hi", "").await?, COMPLETED, 1)?;
        times.push(start.elapsed());
        sleep(Duration::from_millis(2)).await;
    }
    times.sort();
    let each = (server.memory_kib("VmRSS")? - before) as usize / held.len();
    println!(
        "{} streams take {each} KiB each; a send then takes {:.1?}, and {:.1?} at the 99th percentile",
        held.len(),
        times[1000],
        times[1980]
    );
    ensure!(server.descriptors()? > held.len(), "streams were closed");
    ensure!(times[1980] < Duration::from_millis(250), "other requests are slow");
    Ok(())
}

async fn kills(count: usize) -> Result<()> {
    let (mut server, mut acknowledged) = (Server::start(&STORE).await?, Vec::new());
    for _ in 0..count {
        let address = server.address;
        let send_until_killed = async |_| {
            let mut tasks = Vec::new();
            let Ok(mut connection) = Connection::open(address).await else { return tasks };
            while let Ok(reply) = connection.send("SendMessage", "stream 3", "").await {
                tasks.push(reply);
            }
            tasks
        };
        let kill = async {
            sleep(Duration::from_micros(fastrand::u64(..150_000))).await;
            server.kill().await
        };
        let (replies, killed) = tokio::join!(join_all((0..8).map(send_until_killed)), kill);
        acknowledged.extend(replies.concat());
        server = killed?.start(&STORE).await?;
    }
    let mut connection = Connection::open(server.address).await?;
    for reply in &acknowledged {
        let (sent, found): (Value, Value) =
            (serde_json::from_slice(reply)?, serde_json::from_slice(&get(&mut connection, &task_id(reply)?).await?)?);
        ensure!(
            ["status", "artifacts"].iter().all(|key| found["result"][key] == sent["result"]["task"][key]),
            "{sent} became {found}"
        );
    }
    println!("{count} kills lost none of {} acknowledged tasks", acknowledged.len());
    Ok(())
}

/// One client's work, well or badly behaved. Returns the task, which must come to complete.
async fn use_once(address: SocketAddr, connection: &mut Connection) -> Result<String> {
    Ok(match fastrand::u8(..20) {
        0 => {
            let (_stalled, id) = open_stream(address, "stream 5000").await?;
            sleep(Duration::from_secs(2)).await;
            id
        }
        1..4 => open_stream(address, "drip 5 20").await?.1,
        4 => {
            let mut unfinished = TcpStream::connect(address).await?;
            unfinished
                .write_all(b"POST /a2a HTTP/1.1\r\ncontent-type: application/json\r\ncontent-length: 99\r\n\r\n{")
                .await?;
            task_id(&connection.send("SendMessage", &"x".repeat(100_000), "").await?)?
        }
        5..8 => {
            let id = task_id(&connection.send("SendMessage", "approve", "").await?)?;
            expect(&connection.send("SendStreamingMessage", "yes", &id).await?, COMPLETED, 1)?;
            id
        }
        _ => {
            expect(&connection.call("ListTasks", r#"{"historyLength":0}"#).await?, "totalSize", 1)?;
            connection.send("SendMessage", "ask", "").await?;
            task_id(&connection.send("SendMessage", "hi", "").await?)?
        }
    })
}

async fn load(length: Duration) -> Result<()> {
    let (server, start) = (Server::start(&[&STORE[..], &["--retention", "60s"]].concat()).await?, Instant::now());
    let client = async |_| {
        let (mut connection, mut due, mut count) =
            (Connection::open(server.address).await?, std::collections::VecDeque::new(), 0);
        while start.elapsed() < length || !due.is_empty() {
            if start.elapsed() < length {
                due.push_back((
                    Instant::now() + Duration::from_secs(10),
                    use_once(server.address, &mut connection).await?,
                ));
            }
            while let Some((_, id)) = due.pop_front_if(|(time, _)| *time < Instant::now()) {
                expect(&get(&mut connection, &id).await?, COMPLETED, 1).context("a task is lost or stuck")?;
                count += 1;
            }
            sleep(Duration::from_millis(50)).await;
        }
        anyhow::Ok(count)
    };
    let watch = async {
        let mut samples = Vec::new();
        while start.elapsed() < length {
            sleep(length / 20).await;
            samples.push((server.memory_kib("VmRSS")? >> 10, server.descriptors()?));
        }
        anyhow::Ok(samples)
    };
    let (counts, samples) = tokio::try_join!(try_join_all((0..32).map(client)), watch)?;
    println!("{} tasks were checked over {length:?}. MiB and descriptors: {samples:?}", counts.iter().sum::<usize>());
    // The store fills during the first quarter.
    let (early, late) = (&samples[5..10], &samples[15..]);
    let peak = |samples: &[(u64, usize)]| samples.iter().fold((0, 0), |most, it| (it.0.max(most.0), it.1.max(most.1)));
    ensure!(peak(late).0 <= peak(early).0 * 5 / 4 && peak(late).1 <= peak(early).1 + 32, "memory or descriptors grow");
    Ok(())
}

use std::net::SocketAddr;

use a2a_host::{
    client::Client,
    types::{
        Version::{self, V0_3, V1},
        v1::Message,
    },
};
use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::Value;

use super::load::{Connection, expect, repeat};

pub struct Workload {
    pub name: &'static str,
    pub args: &'static [&'static str],
    load: Load,
    /// How many requests are measured.
    requests: usize,
}

#[derive(Clone, Copy)]
enum Load {
    /// Blocking sends of this many bytes.
    Send(usize),
    /// Sends of this many bytes from the project's client, on one binding and version.
    Client(&'static str, Version, usize),
    Get,
    /// Pages of 50, out of this many tasks.
    List(usize),
    /// Streams of this many chunks. The unit is a chunk.
    Stream(usize),
    /// Tasks of this many turns. The unit is a turn.
    Turns(usize),
}

const MEMORY: &[&str] = &["--demo", "--store", "memory"];
const REDB: &[&str] = &["--demo", "--store", "redb:tasks.redb"];
const REDIS: &[&str] = &["--demo", "--store", "redis"];
const ACP: &[&str] = &["--acp", super::server::ACP, "--store", "memory"];
const CAT: &[&str] = &["--exec", "cat", "--store", "memory"];

const fn workload(name: &'static str, args: &'static [&'static str], load: Load, requests: usize) -> Workload {
    Workload { name, args, load, requests }
}

pub const WORKLOADS: &[Workload] = &[
    workload("Send, 100 B", MEMORY, Load::Send(100), 100_000),
    workload("Send, 1 MiB", MEMORY, Load::Send(1 << 20), 400),
    workload("Get", MEMORY, Load::Get, 100_000),
    workload("List, 1,000 stored", MEMORY, Load::List(1000), 20_000),
    workload("List, 100,000 stored", MEMORY, Load::List(100_000), 20_000),
    workload("Chunk, streams of 1,000", MEMORY, Load::Stream(1000), 2000),
    workload("Chunk, streams of 20,000", MEMORY, Load::Stream(20_000), 100),
    workload("Chunk, streams of 200,000", MEMORY, Load::Stream(200_000), 10),
    workload("Turn, tasks of 300", MEMORY, Load::Turns(300), 100),
    workload("Turn, tasks of 3,000", MEMORY, Load::Turns(3000), 4),
    workload("Client, JSON-RPC 1.0: send, 100 B", MEMORY, Load::Client("JSONRPC", V1, 100), 40_000),
    workload("Client, REST 1.0: send, 100 B", MEMORY, Load::Client("HTTP+JSON", V1, 100), 40_000),
    workload("Client, gRPC 1.0: send, 100 B", MEMORY, Load::Client("GRPC", V1, 100), 40_000),
    workload("Client, JSON-RPC 0.3: send, 100 B", MEMORY, Load::Client("JSONRPC", V0_3, 100), 40_000),
    workload("Client, JSON-RPC 1.0: send, 1 MiB", MEMORY, Load::Client("JSONRPC", V1, 1 << 20), 200),
    workload("Client, REST 1.0: send, 1 MiB", MEMORY, Load::Client("HTTP+JSON", V1, 1 << 20), 200),
    workload("Client, gRPC 1.0: send, 1 MiB", MEMORY, Load::Client("GRPC", V1, 1 << 20), 200),
    workload("Client, JSON-RPC 0.3: send, 1 MiB", MEMORY, Load::Client("JSONRPC", V0_3, 1 << 20), 200),
    workload("redb: send, 100 B", REDB, Load::Send(100), 20_000),
    workload("redb: get", REDB, Load::Get, 50_000),
    workload("redb: list, 10,000 stored", REDB, Load::List(10_000), 3000),
    workload("redb: chunk, streams of 1,000", REDB, Load::Stream(1000), 1000),
    workload("redb: chunk, streams of 20,000", REDB, Load::Stream(20_000), 50),
    workload("redb: turn, tasks of 300", REDB, Load::Turns(300), 8),
    workload("Redis: send, 100 B", REDIS, Load::Send(100), 20_000),
    workload("Redis: send, 1 MiB", REDIS, Load::Send(1 << 20), 100),
    workload("Redis: get", REDIS, Load::Get, 50_000),
    workload("Redis: list, 10,000 stored", REDIS, Load::List(10_000), 2000),
    workload("Redis: chunk, streams of 1,000", REDIS, Load::Stream(1000), 1000),
    workload("Redis: turn, tasks of 300", REDIS, Load::Turns(300), 8),
    workload("ACP: chunk, streams of 20,000", ACP, Load::Stream(20_000), 10),
    workload("Command: send, 100 B", CAT, Load::Send(100), 2000),
    workload("Command: send, 1 MiB", CAT, Load::Send(1 << 20), 200),
];

pub const COMPLETED: &str = "TASK_STATE_COMPLETED";

pub fn task_id(reply: &[u8]) -> Result<String> {
    Ok(serde_json::from_slice::<Value>(reply)?["result"]["task"]["id"].as_str().context("no task")?.to_owned())
}

fn text(bytes: usize) -> String {
    "The quick brown fox jumps over the lazy dog. ".chars().cycle().take(bytes).collect()
}

async fn sends(address: SocketAddr, bytes: usize, requests: usize) -> Result<usize> {
    let text = text(bytes);
    let send = async |connection: &mut Connection| {
        let reply = connection.send("SendMessage", &text, "").await?;
        expect(&reply, COMPLETED, 1).and(expect(&reply, &text, 1))
    };
    repeat(address, if bytes > 10_000 { 4 } else { 32 }, requests, send).await
}

async fn client_sends(client: &Client, bytes: usize, requests: usize) -> Result<usize> {
    let (text, workers) = (text(bytes), if bytes > 10_000 { 4 } else { 32 });
    let worker = async |_| {
        for _ in 0..requests / workers {
            ensure!(client.ask(Message::user(&*text)).await?.text == text, "the answer is not the question");
        }
        Ok(requests / workers)
    };
    Ok(try_join_all((0..workers).map(worker)).await?.into_iter().sum())
}

impl Workload {
    /// Stores what the workload reads, and returns a task's id.
    pub async fn prepare(&self, address: SocketAddr) -> Result<String> {
        sends(address, 100, if let Load::List(stored) = self.load { stored } else { 100 }).await?;
        task_id(&Connection::open(address).await?.send("SendMessage", &"x".repeat(100), "").await?)
    }

    /// Returns how many units of work it did.
    pub async fn run(&self, address: SocketAddr, task: &str) -> Result<usize> {
        let requests = self.requests;
        match self.load {
            Load::Send(bytes) => sends(address, bytes, requests).await,
            Load::Client(binding, version, bytes) => {
                let client = Client::builder(&format!("http://{address}")).binding(binding).version(version);
                client_sends(&client.connect().await?, bytes, requests).await
            }
            Load::Get => {
                let params = format!(r#"{{"id":"{task}"}}"#);
                repeat(address, 32, requests, async |it| expect(&it.call("GetTask", &params).await?, COMPLETED, 1))
                    .await
            }
            Load::List(_) => {
                repeat(address, 32, requests, async |it| expect(&it.call("ListTasks", "{}").await?, COMPLETED, 50))
                    .await
            }
            Load::Stream(chunks) => {
                let (text, last) = (format!("stream {chunks}"), format!("{:016}", chunks - 1));
                let stream = async |connection: &mut Connection| {
                    let reply = connection.send("SendStreamingMessage", &text, "").await?;
                    expect(&reply, r#""text":"0"#, chunks)
                        .and(expect(&reply, &last, 1))
                        .and(expect(&reply, COMPLETED, 1))
                };
                Ok(repeat(address, 2, requests, stream).await? * chunks)
            }
            Load::Turns(turns) => {
                let converse = async |connection: &mut Connection| {
                    let task = task_id(&connection.send("SendMessage", "ask", "").await?)?;
                    for _ in 1..turns {
                        expect(&connection.send("SendMessage", "ask", &task).await?, "TASK_STATE_INPUT_REQUIRED", 1)?;
                    }
                    Ok(())
                };
                Ok(repeat(address, 1, requests, converse).await? * turns)
            }
        }
    }
}

//! What is measured, and what it is held against.

use a2a_host::types::Version::{self, V0_3, V1};

use self::{Content::*, Goal::*, Load::*};
use super::server::{ACP, Contender, Contender::*};

pub struct Workload {
    pub name: &'static str,
    pub load: Load,
    /// The options of `a2ad serve`.
    pub args: &'static [&'static str],
    pub others: &'static [Contender],
    pub goal: Option<Goal>,
    /// The cores that the server has.
    pub cores: &'static str,
}

#[derive(Clone, Copy)]
pub enum Load {
    /// Blocking sends of this many bytes.
    Send(Content, usize),
    /// Small sends with a token, with a JWT, with a webhook, or as MCP's tool.
    WithToken,
    WithJwt,
    WithPush,
    Mcp,
    /// Sends of this many bytes from the project's client.
    Client(&'static str, Version, usize),
    /// Streams of 1,000 chunks to the project's client. The unit is a chunk.
    ClientStream(&'static str, Version),
    /// Reads of a task that has had this many turns, and is followed by this many others.
    Get(usize, usize),
    /// Pages of 50, out of this many tasks.
    List(usize),
    /// Streams of this many chunks. The unit is a chunk.
    Stream(usize),
    /// The same from an ACP agent that writes them all at once.
    Burst(usize),
    /// This many subscribers to a task that writes a chunk at this interval, in milliseconds. The unit is a delivery.
    Subscribers(usize, u64),
    /// Tasks of this many turns. The unit is a turn.
    Turns(usize),
    /// This many streams held open. The figure is the memory for each.
    Held(usize),
    /// This many small tasks. The figure is the memory for each.
    Stored(usize),
}

#[derive(Clone, Copy)]
pub enum Content {
    Plain,
    /// Quotes, line breaks and letters beyond ASCII.
    Escaped,
    Data,
    File,
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// At most this much of the best peer's cost.
    OfBest(f64),
    /// At most this much of the floor's.
    OfFloor(f64),
    /// At least this many times the best peer's rate.
    Faster(f64),
}

const MEMORY: &[&str] = &["--demo", "--store", "memory"];
pub const REDB: &[&str] = &["--demo", "--store", "redb:tasks.redb"];
/// The store's URL is filled in.
const REDIS: &[&str] = &["--demo", "--store", "redis"];
const FOLDER: &[&str] = &["--demo", "--store", "file"];
const S3: &[&str] = &["--demo", "--store", "s3"];
const AGENT: &[&str] = &["--acp", ACP, "--store", "memory"];
const CAT: &[&str] = &["--exec", "cat", "--store", "memory"];

const ALL: &[Contender] = &[Floor, Lf, Protocol, Sdk];
/// The JavaScript SDK takes minutes for these.
const RUST: &[Contender] = &[Floor, Lf, Protocol];
const MIB: usize = 1 << 20;

const fn alone(name: &'static str, args: &'static [&'static str], load: Load) -> Workload {
    Workload { name, load, args, others: &[], goal: None, cores: "0" }
}

const fn beside(name: &'static str, load: Load, others: &'static [Contender], goal: Goal) -> Workload {
    Workload { others, goal: Some(goal), ..alone(name, MEMORY, load) }
}

pub const WORKLOADS: &[Workload] = &[
    beside("Send, 100 B", Send(Plain, 100), ALL, OfBest(0.5)),
    beside("Send, 1 MiB", Send(Plain, MIB), ALL, OfBest(0.5)),
    beside("Send, 1 MiB with escapes", Send(Escaped, MIB), ALL, OfBest(0.5)),
    beside("Send, 100 kB of data", Send(Data, 100_000), ALL, OfBest(0.5)),
    beside("Get", Get(1, 0), ALL, OfFloor(1.25)),
    beside("List, 1,000 stored", List(1000), ALL, OfBest(0.5)),
    beside("List, 100,000 stored", List(100_000), RUST, OfBest(0.5)),
    beside("Chunk, streams of 1,000", Stream(1000), ALL, OfBest(0.2)),
    beside("Chunk, streams of 20,000", Stream(20_000), RUST, OfBest(0.2)),
    beside("Delivery, 100 subscribers", Subscribers(100, 3), ALL, OfFloor(1.15)),
    beside("Turn, tasks of 300", Turns(300), ALL, OfBest(0.5)),
    beside("Held stream, 5,000", Held(5000), ALL, OfBest(0.5)),
    beside("Stored task, 50,000", Stored(50_000), &[Lf, Protocol, Sdk], OfBest(0.5)),
    Workload { args: REDB, ..beside("redb: send, 100 B", Send(Plain, 100), &[ProtocolOnSqlite, Sdk], Faster(2.0)) },
    Workload { args: REDIS, ..beside("Redis: send, 100 B", Send(Plain, 100), &[SdkOnRedis], Faster(2.0)) },
    alone("Send, 10 kB with escapes", MEMORY, Send(Escaped, 10_000)),
    alone("Send, 10 MiB", MEMORY, Send(Plain, 10 * MIB)),
    alone("Send, a file of 1 MiB", MEMORY, Send(File, MIB)),
    alone("Send with a token", MEMORY, WithToken),
    alone("Send with a JWT seen before", MEMORY, WithJwt),
    alone("Send with a webhook", MEMORY, WithPush),
    alone("Send as MCP's tool", MEMORY, Mcp),
    alone("Get, 600 messages", MEMORY, Get(300, 0)),
    beside("Get, an old task", Get(1, 1000), ALL, OfFloor(1.25)),
    alone("List, 500,000 stored", MEMORY, List(500_000)),
    alone("Chunk, streams of 200,000", MEMORY, Stream(200_000)),
    alone("Delivery, 1,000 subscribers", MEMORY, Subscribers(1000, 30)),
    alone("Turn, tasks of 3,000", MEMORY, Turns(3000)),
    Workload { cores: "0,1", ..alone("Two cores: send, 100 B", MEMORY, Send(Plain, 100)) },
    Workload { cores: "0,1", ..alone("Two cores: send, 1 MiB with escapes", MEMORY, Send(Escaped, MIB)) },
    Workload { cores: "0,1", ..alone("Two cores: chunk, streams of 20,000", MEMORY, Stream(20_000)) },
    alone("Client, JSON-RPC 1.0: send, 100 B", MEMORY, Client("JSONRPC", V1, 100)),
    alone("Client, REST 1.0: send, 100 B", MEMORY, Client("HTTP+JSON", V1, 100)),
    alone("Client, gRPC 1.0: send, 100 B", MEMORY, Client("GRPC", V1, 100)),
    alone("Client, JSON-RPC 0.3: send, 100 B", MEMORY, Client("JSONRPC", V0_3, 100)),
    alone("Client, REST 0.3: send, 100 B", MEMORY, Client("HTTP+JSON", V0_3, 100)),
    alone("Client, gRPC 0.3: send, 100 B", MEMORY, Client("GRPC", V0_3, 100)),
    alone("Client, JSON-RPC 1.0: send, 1 MiB", MEMORY, Client("JSONRPC", V1, MIB)),
    alone("Client, REST 1.0: send, 1 MiB", MEMORY, Client("HTTP+JSON", V1, MIB)),
    alone("Client, gRPC 1.0: send, 1 MiB", MEMORY, Client("GRPC", V1, MIB)),
    alone("Client, JSON-RPC 0.3: send, 1 MiB", MEMORY, Client("JSONRPC", V0_3, MIB)),
    alone("Client, JSON-RPC 1.0: chunk", MEMORY, ClientStream("JSONRPC", V1)),
    alone("Client, REST 1.0: chunk", MEMORY, ClientStream("HTTP+JSON", V1)),
    alone("Client, gRPC 1.0: chunk", MEMORY, ClientStream("GRPC", V1)),
    alone("Client, JSON-RPC 0.3: chunk", MEMORY, ClientStream("JSONRPC", V0_3)),
    alone("redb: send, 1 MiB", REDB, Send(Plain, MIB)),
    alone("redb: get", REDB, Get(1, 0)),
    alone("redb: list, 10,000 stored", REDB, List(10_000)),
    alone("redb: chunk, streams of 20,000", REDB, Stream(20_000)),
    alone("redb: turn, tasks of 300", REDB, Turns(300)),
    alone("redb: turn, tasks of 3,000", REDB, Turns(3000)),
    alone("Redis: send, 1 MiB", REDIS, Send(Plain, MIB)),
    alone("Redis: get", REDIS, Get(1, 0)),
    alone("Redis: list, 10,000 stored", REDIS, List(10_000)),
    alone("Redis: chunk, streams of 20,000", REDIS, Stream(20_000)),
    alone("Redis: turn, tasks of 300", REDIS, Turns(300)),
    alone("Redis: turn, tasks of 3,000", REDIS, Turns(3000)),
    alone("Folder: send, 100 B", FOLDER, Send(Plain, 100)),
    alone("Folder: get", FOLDER, Get(1, 0)),
    alone("S3's emulator: send, 100 B", S3, Send(Plain, 100)),
    alone("ACP: chunk, streams of 20,000", AGENT, Stream(20_000)),
    alone("ACP: chunk, bursts of 20,000", AGENT, Burst(20_000)),
    alone("Command: send, 100 B", CAT, Send(Plain, 100)),
    alone("Command: send, 1 MiB", CAT, Send(Plain, MIB)),
];

//! Sends requests, times them and checks their replies.

use std::{
    cell::{Cell, RefCell},
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::future::try_join_all;
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde_json::Value;

pub const COMPLETED: &str = "TASK_STATE_COMPLETED";

/// One kept-alive connection, for JSON-RPC in A2A 1.0.
pub struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    /// A header for every request.
    pub header: Option<(&'static str, String)>,
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let socket = tokio::net::TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        Ok(Self { sender, header: None })
    }

    pub async fn post(&mut self, path: &str, body: impl Into<Bytes>) -> Result<Incoming> {
        let request = hyper::Request::post(path).header("host", "localhost").header("a2a-version", "1.0");
        let request = self.header.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.header("content-type", "application/json").body(Full::new(body.into()))?;
        self.sender.ready().await?;
        Ok(self.sender.send_request(request).await?.into_body())
    }

    pub async fn call(&mut self, method: &str, params: &str) -> Result<Bytes> {
        Ok(self.post("/a2a", envelope(method, params)).await?.collect().await?.to_bytes())
    }

    /// Sends `text`, which is already escaped.
    pub async fn send(&mut self, method: &str, text: &str, task: &str) -> Result<Bytes> {
        self.call(method, &message(&format!(r#"{{"text":"{text}"}}"#), task, "")).await
    }
}

pub fn envelope(method: &str, params: &str) -> String {
    [r#"{"jsonrpc":"2.0","id":1,"method":""#, method, r#"","params":"#, params, "}"].concat()
}

/// A send's parameters, with a fresh id and no history in the reply. `options` start with a comma.
pub fn message(part: &str, task: &str, options: &str) -> String {
    let id = uuid::Uuid::new_v4();
    let task = if task.is_empty() { String::new() } else { format!(r#""taskId":"{task}","#) };
    format!(
        r#"{{"message":{{"messageId":"{id}",{task}"role":"ROLE_USER","parts":[{part}]}},"configuration":{{"historyLength":0{options}}}}}"#
    )
}

pub fn task_id(reply: &[u8]) -> Result<String> {
    Ok(serde_json::from_slice::<Value>(reply)?["result"]["task"]["id"].as_str().context("no task")?.to_owned())
}

pub fn count(reply: &[u8], needle: &str) -> usize {
    memchr::memmem::find_iter(reply, needle).count()
}

/// Checks how often `needle` stands in a reply.
pub fn expect(reply: &[u8], needle: &str, times: usize) -> Result<()> {
    let found = count(reply, needle);
    ensure!(found == times, "{found} of {needle:.40}, not {times}, in: {:.400}", String::from_utf8_lossy(reply));
    Ok(())
}

/// What a load has done.
#[derive(Default)]
pub struct Tally {
    /// Requests, chunks, turns or deliveries.
    pub units: Cell<usize>,
    pub latencies: RefCell<Vec<Duration>>,
    /// The last reply, for the floor to replay.
    pub reply: RefCell<Bytes>,
}

impl Tally {
    /// Times a request, which checks its reply and returns it with its number of units.
    pub async fn time(&self, request: impl Future<Output = Result<(Bytes, usize)>>) -> Result<()> {
        let start = Instant::now();
        let (reply, units) = request.await?;
        self.latencies.borrow_mut().push(start.elapsed());
        self.units.set(self.units.get() + units);
        self.reply.replace(reply);
        Ok(())
    }
}

/// Has the workers do `once` until it has been done `total` times, or `patience` has passed.
pub async fn repeat<W>(
    workers: &mut [W],
    total: usize,
    patience: Duration,
    once: impl AsyncFn(&mut W) -> Result<()>,
) -> Result<()> {
    let (left, start) = (Cell::new(total), Instant::now());
    let work = async |worker: &mut W| {
        while left.get() > 0 && start.elapsed() < patience {
            left.set(left.get() - 1);
            once(worker).await?;
        }
        anyhow::Ok(())
    };
    try_join_all(workers.iter_mut().map(work)).await.map(drop)
}

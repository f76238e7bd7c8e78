use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures_util::future::try_join_all;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;

/// One kept-alive connection, for JSON-RPC in A2A 1.0.
pub struct Connection(http1::SendRequest<Full<Bytes>>);

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let socket = tokio::net::TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    pub async fn call(&mut self, method: &str, params: &str) -> Result<Bytes> {
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        let request = hyper::Request::post("/a2a").header("host", "localhost").header("a2a-version", "1.0");
        let request = request.header("content-type", "application/json").body(body.into())?;
        self.0.ready().await?;
        Ok(self.0.send_request(request).await?.into_body().collect().await?.to_bytes())
    }

    /// Sends `text`, which is already escaped, with a fresh id and no history in the reply.
    pub async fn send(&mut self, method: &str, text: &str, task: &str) -> Result<Bytes> {
        let id = uuid::Uuid::new_v4();
        let task = if task.is_empty() { String::new() } else { format!(r#""taskId":"{task}","#) };
        let params = format!(
            r#"{{"message":{{"messageId":"{id}",{task}"role":"ROLE_USER","parts":[{{"text":"{text}"}}]}},"configuration":{{"historyLength":0}}}}"#
        );
        self.call(method, &params).await
    }
}

/// Does `once` about `total` times, spread over some connections. Returns how many times.
pub async fn repeat(
    address: SocketAddr,
    connections: usize,
    total: usize,
    once: impl AsyncFn(&mut Connection) -> Result<()>,
) -> Result<usize> {
    let each = total.div_ceil(connections);
    let worker = async |_| {
        let mut connection = Connection::open(address).await?;
        for _ in 0..each {
            once(&mut connection).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..connections).map(worker)).await?;
    Ok(each * connections)
}

/// Checks how often `needle` stands in a reply.
pub fn expect(reply: &[u8], needle: &str, times: usize) -> Result<()> {
    let found = memchr::memmem::find_iter(reply, needle).count();
    ensure!(found == times, "{found} of {needle:.40}, not {times}, in: {:.400}", String::from_utf8_lossy(reply));
    Ok(())
}

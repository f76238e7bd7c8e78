use std::{sync::Arc, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// What a proxy does besides passing bytes on.
#[derive(Clone, Copy, Default)]
pub struct Meddling {
    /// Taken off the path of each request.
    pub strip_prefix: &'static str,
    /// A connection on which the server is silent for this long is closed.
    pub idle_limit: Option<Duration>,
    /// A connection is closed once this many bytes have come from the server, in whatever place that is.
    pub cut_after: Option<usize>,
}

/// A TCP proxy on loopback.
pub struct Proxy {
    pub url: String,
    target: watch::Sender<(String, Meddling)>,
    /// Counts the connections so far.
    pub connections: Arc<std::sync::atomic::AtomicUsize>,
}

impl Proxy {
    pub async fn bind() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let proxy = Self { url, target: watch::Sender::default(), connections: Arc::default() };
        let (target, connections) = (proxy.target.subscribe(), proxy.connections.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                connections.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
                let (address, meddling) = target.borrow().clone();
                tokio::spawn(relay(client, address, meddling));
            }
        });
        proxy
    }

    /// Where new connections go.
    pub fn forward(&self, url: &str, meddling: Meddling) {
        self.target.send_replace((url.trim_start_matches("http://").into(), meddling));
    }
}

async fn relay(mut client: TcpStream, address: String, meddling: Meddling) -> std::io::Result<()> {
    let mut server = TcpStream::connect(address).await?;
    let (mut up, mut down, mut left) = (vec![0; 65536], vec![0; 65536], meddling.cut_after.unwrap_or(usize::MAX));
    while left > 0 {
        tokio::select! {
            read = client.read(&mut up) => match &up[..read?] {
                [] => break,
                bytes if meddling.strip_prefix.is_empty() => server.write_all(bytes).await?,
                bytes => server.write_all(String::from_utf8_lossy(bytes).replacen(meddling.strip_prefix, "", 1).as_bytes()).await?,
            },
            read = tokio::time::timeout(meddling.idle_limit.unwrap_or(Duration::from_secs(600)), server.read(&mut down)) => {
                let read @ 1.. = read??.min(left) else { break };
                client.write_all(&down[..read]).await?;
                left -= read;
            }
        }
    }
    Ok(())
}

//! The servers that tests and benchmarks start on loopback. Each ends when it is dropped, and any failure is a panic.

mod gcs;
mod moto;
mod redis;

use std::{any::Any, net::SocketAddr};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    net::{TcpListener, TcpStream},
};

pub use self::{gcs::Gcs, moto::Moto, redis::Redis};

/// An empty store, with whatever serves it.
pub struct Backend {
    /// What `--store` takes.
    pub url: String,
    _server: Box<dyn Any + Send>,
}

impl Backend {
    /// Starts `redb`, `folder`, `redis`, `cluster`, `s3` or `gcs`.
    pub async fn start(kind: &str) -> Self {
        fn with<T: Any + Send>(server: T, url: impl FnOnce(&T) -> String) -> Backend {
            Backend { url: url(&server), _server: Box::new(server) }
        }
        match kind {
            "redb" => with(tempfile::tempdir().unwrap(), |it| format!("redb:{}/tasks.redb", it.path().display())),
            "folder" => with(tempfile::tempdir().unwrap(), |it| format!("file://{}", it.path().display())),
            "redis" => with(Redis::start(&[]).await, Redis::url),
            "cluster" => with(Redis::cluster().await, |nodes| nodes[0].url()),
            "s3" => with(Moto::start().await, |it| it.url("tasks")),
            "gcs" => with(Gcs::start().await, |it| it.url("tasks")),
            _ => panic!("no backend {kind}"),
        }
    }
}

/// Passes each new connection to the next of `targets`, for as long as the runtime lasts. Returns its URL.
pub async fn round_robin(targets: Vec<SocketAddr>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        for target in targets.into_iter().cycle() {
            let (mut client, _) = listener.accept().await.unwrap();
            tokio::spawn(async move {
                let mut server = TcpStream::connect(target).await?;
                client.set_nodelay(true).and(server.set_nodelay(true))?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await
            });
        }
    });
    url
}

/// Writes a P-256 `key.pem`, and a `cert.pem` for 127.0.0.1 that is its own root.
pub async fn certify(folder: &std::path::Path) {
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 1 \
                -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made =
        tokio::process::Command::new("openssl").args(make.split(' ')).current_dir(folder).output().await.unwrap();
    assert!(made.status.success(), "{made:?}");
}

/// What follows `marker` in a child's output, or all the output if it ends first. The rest is drained.
async fn after(marker: &str, output: impl AsyncRead + Send + Unpin + 'static) -> Result<String, String> {
    let (mut lines, mut before) = (BufReader::new(output).lines(), String::new());
    while let Some(line) = lines.next_line().await.unwrap() {
        if let Some((_, rest)) = line.split_once(marker) {
            tokio::spawn(async move { tokio::io::copy(&mut lines.into_inner(), &mut tokio::io::sink()).await });
            return Ok(rest.into());
        }
        before += &(line + "\n");
    }
    Err(before)
}

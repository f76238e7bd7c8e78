//! A server under test, and a client that sees the bytes on the wire.

mod client;
mod daemon;
mod proxy;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use self::{client::*, daemon::*, proxy::*};

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// A file that one of the replaced servers wrote.
pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(repo("tests/samples").join(name)).unwrap()
}

/// A path among the packages that `cargo xtask test` installs.
pub fn tool(path: &str) -> PathBuf {
    let path = repo("target/tools").join(path);
    assert!(path.exists(), "{} is missing; run `cargo xtask test`", path.display());
    path
}

/// Serves a router on loopback for as long as the test runs, and returns its URL.
pub async fn host(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// Polls until `check` gives a value. The limit only stops a broken test from hanging.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(value) = check().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("gave up waiting until {what}");
}

/// Waits until a process is gone, or is a zombie that only waits for init.
pub async fn gone(pid: &str) {
    let ended = async || {
        let listed = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
        listed.stdout.trim_ascii().first().is_none_or(|&state| state == b'Z').then_some(())
    };
    eventually(&format!("process {pid} has ended"), ended).await;
}

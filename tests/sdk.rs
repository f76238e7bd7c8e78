//! The official SDKs' clients, against the demo agent.

use std::path::PathBuf;

use tokio::process::Command;

use crate::support::*;

/// Runs a script that asserts as it goes, and prints `ok` at its end.
async fn passes(interpreter: PathBuf, script: &str, versions: &[&str]) {
    let server = demo().await;
    for version in versions {
        let mut command = Command::new(&interpreter);
        command.arg(repo("tests/sdk").join(script)).args([&server.url, "JSONRPC", version]);
        let output = command.env("NODE_PATH", tool("node/node_modules")).kill_on_drop(true).output().await.unwrap();
        assert_eq!(output.stdout, b"ok\n", "{version}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK: run `cargo xtask test`"]
async fn the_python_1_client_works() {
    passes(tool("sdk-1/bin/python"), "client_1.py", &["1.0", "0.3"]).await;
}

#[tokio::test]
#[ignore = "needs the Python SDK: run `cargo xtask test`"]
async fn the_python_0_3_client_works() {
    passes(tool("sdk-0.3/bin/python"), "client_0_3.py", &["0.3"]).await;
}

#[tokio::test]
#[ignore = "needs the JavaScript SDK: run `cargo xtask test`"]
async fn the_javascript_client_works() {
    passes("node".into(), "client.cjs", &["1.0", "0.3"]).await;
}

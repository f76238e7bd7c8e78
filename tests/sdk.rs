//! The official SDKs: their clients against this server, and this client against their servers.

use std::{path::PathBuf, process::Stdio};

use a2a_host::{
    Demo, Message, Part, Server,
    client::Client,
    http::push::Policy,
    types::{
        ErrorKind, Version,
        signing::{CardSigner, TrustedKeys},
        v1::{
            ListTasksRequest, SecurityScheme, SendMessageRequest, SendMessageResponse, TaskPushNotificationConfig,
            TaskState,
        },
    },
};
use futures_util::TryStreamExt;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::{client::every_interface, support::*};

const BINDINGS: [&str; 3] = ["JSONRPC", "HTTP+JSON", "GRPC"];

fn script(interpreter: &PathBuf, name: &str) -> Command {
    let mut command = Command::new(interpreter);
    command.arg(repo("tests/sdk").join(name)).env("NODE_PATH", tool("node/node_modules")).kill_on_drop(true);
    command
}

/// A new private key in PEM, such as `'ec', {namedCurve: 'P-256'}`.
async fn key(kind: &str) -> Vec<u8> {
    let make = format!("crypto.generateKeyPairSync({kind}).privateKey.export({{type: 'pkcs8', format: 'pem'}})");
    Command::new("node")
        .args(["-p", &format!("const crypto = require('crypto'); {make}")])
        .output()
        .await
        .unwrap()
        .stdout
}

/// Runs a script that asserts as it goes and then prints `ok`, on every binding. Only allowed webhooks are called, and
/// none is allowed.
async fn client_works(interpreter: PathBuf, name: &str, versions: &[&str]) {
    let run = async |url: &str, binding, version| {
        let output = script(&interpreter, name).args([url, binding, version]).output().await.unwrap();
        assert!(output.stdout == b"ok\n", "{binding} {version}: {}", String::from_utf8_lossy(&output.stderr));
    };
    let keys = ["'ec', {namedCurve: 'P-384'}", "'ed25519'", "'rsa', {modulusLength: 2048}"];
    for (binding, kind) in BINDINGS.into_iter().zip(keys) {
        let args = ["--demo", "--signing-key", "key.pem", "--push", "allowed", "--keep-alive", "20ms"];
        let server = serve(&args).file("work/key.pem", key(kind).await).start().await;
        for version in versions {
            run(&server.url, binding, version).await;
        }
    }

    // With bearer authentication on the card, the SDKs' canonical form and the specification's differ.
    let (signer, mut policy) =
        (CardSigner::from_pem(&key("'ec', {namedCurve: 'P-256'}").await).unwrap(), Policy::default());
    policy.only_allowed = true;
    let mut server =
        Server::new(Demo).listen("127.0.0.1:0").http(|http| http.signer = Some(signer)).push(&policy).unwrap();
    server.profile().security = vec![("bearer".into(), SecurityScheme::bearer())];
    let server = server.start().await.unwrap();
    run(server.url(), "JSONRPC", versions[0]).await;
    assert_eq!(Client::connect(server.url()).await.unwrap().card().signatures.len(), 2);
}

#[tokio::test]
#[ignore = "needs the Python SDK: run `cargo xtask test`"]
async fn the_python_1_client_works() {
    client_works(tool("sdk-1/bin/python"), "client_1.py", &["1.0", "0.3"]).await;
}

#[tokio::test]
#[ignore = "needs the Python SDK: run `cargo xtask test`"]
async fn the_python_0_3_client_works() {
    client_works(tool("sdk-0.3/bin/python"), "client_0_3.py", &["0.3"]).await;
}

#[tokio::test]
#[ignore = "needs the JavaScript SDK: run `cargo xtask test`"]
async fn the_javascript_client_works() {
    client_works("node".into(), "client.cjs", &["1.0", "0.3"]).await;
}

async fn our_client_works_against(interpreter: PathBuf, name: &str) {
    let mut server = script(&interpreter, name).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();

    let keys = reqwest::get(format!("{url}/.well-known/jwks.json")).await.unwrap().text().await.unwrap();
    let keys = TrustedKeys::from_jwks(&keys).unwrap();
    let mut card = Client::builder(&url).verify_with(keys.clone()).connect().await.unwrap().card().clone();
    card.supported_interfaces[0].url = "http://127.0.0.1:1".into();
    assert!(Client::builder(&url).card(card).verify_with(keys).connect().await.is_err());

    let clients = every_interface(&url).await;
    assert_eq!(clients.len(), 6);
    for client in clients {
        println!("{:?}", client.interface());
        exercise(&client).await;
    }
}

async fn exercise(client: &Client) {
    let task = |response| if let SendMessageResponse::Task(task) = response { task } else { panic!("no task") };
    for (text, expected) in [
        ("tck-artifact-text", "Generated text content"),
        ("tck-complete-task", "Hello from TCK"),
        ("tck-message-response", "Direct message response"),
    ] {
        assert_eq!(client.ask(text).await.unwrap().text, expected);
    }
    let data = Part::data(json!({"a": [1.5, "é"]}));
    assert_eq!(client.ask(Message::user("tck-echo").and(data.clone())).await.unwrap().parts[0].content, data.content);

    let question = client.ask("tck-input-required").await.unwrap();
    let parked = task(question.response.clone());
    assert!(question.waits());
    let hook = TaskPushNotificationConfig {
        task_id: parked.id.clone(),
        id: "hook".into(),
        ..TaskPushNotificationConfig::new(host(axum::Router::new()).await)
    };
    assert_eq!(client.create_webhook(hook.clone()).await.unwrap().url, hook.url);
    assert_eq!(client.get_webhook(&parked.id, "hook").await.unwrap().url, hook.url);
    assert_eq!(client.list_webhooks(&parked.id).await.unwrap().len(), 1);
    // The Python SDK's 0.3 REST has no route for this.
    if client.card().name != "python"
        || client.interface().protocol_binding != "HTTP+JSON"
        || client.interface().protocol_version == "1.0"
    {
        client.delete_webhook(&parked.id, "hook").await.unwrap();
        assert!(client.list_webhooks(&parked.id).await.unwrap().is_empty());
    }
    let mut events = client.stream(question.follow_up("tck-stream-artifact-chunked")).await.unwrap();
    while events.next().await.transpose().unwrap().is_some() {}
    assert_eq!(
        (events.task().status.state, &*events.task().artifacts[0].text()),
        (TaskState::Completed, "one two three four")
    );

    let running = task(client.send(SendMessageRequest::from("tck-delayed-complete").immediately()).await.unwrap());
    let watcher = client.subscribe(running.id.clone()).await.unwrap();
    assert_eq!(client.cancel(running.id.clone()).await.unwrap().status.state, TaskState::Canceled);
    let seen: Vec<_> = watcher.into_stream().try_collect().await.unwrap();
    assert_eq!(seen.last().unwrap().state(), Some(TaskState::Canceled));

    assert_eq!(client.get("unknown").await.unwrap_err().kind(), Some(ErrorKind::TaskNotFound));
    let listed = client.list(ListTasksRequest { context_id: running.context_id.clone(), ..Default::default() }).await;
    match client.interface().protocol_version.parse().unwrap() {
        Version::V1 => assert_eq!(listed.unwrap().tasks[0].id, running.id),
        Version::V0_3 => assert_eq!(listed.unwrap_err().kind(), Some(ErrorKind::UnsupportedOperation)),
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK: run `cargo xtask test`"]
async fn our_client_works_against_the_python_server() {
    our_client_works_against(tool("sdk-1/bin/python"), "server_1.py").await;
}

#[tokio::test]
#[ignore = "needs the JavaScript SDK: run `cargo xtask test`"]
async fn our_client_works_against_the_javascript_server() {
    our_client_works_against("node".into(), "server.cjs").await;
}

//! Redis and object stores, behind one server.

use a2a_host::store;
use rustix::process::Signal;
use serde_json::{Value, json};
use test_services::{Backend, Gcs, Redis};

use crate::support::*;

fn on(url: &str) -> Setup {
    serve(&["--demo", "--store", url])
}

async fn is_ready(server: &Client, ready: bool) {
    let check =
        async || (server.get_path("/readyz").send().await.unwrap().status().is_success() == ready).then_some(());
    eventually(&format!("ready is {ready}"), check).await;
}

async fn ids(server: &Client) -> Vec<Value> {
    let mut page = server.result("ListTasks", json!({})).await;
    page["tasks"].as_array_mut().unwrap().iter_mut().map(|task| task["id"].take()).collect()
}

/// The store suite, and then a server that is killed.
async fn keeps_tasks(kind: &str) {
    let backend = Backend::start(kind).await;
    a2a_host::store::suite::run(&*store::open(&backend.url).await.unwrap()).await;

    let backend = Backend::start(kind).await;
    let server = on(&backend.url).start().await;
    let (done, parked) = (server.say("stream 3").await, server.say("ask").await);
    let held = server.begin(message("hold")).await;
    let server = server.crash().await;
    assert_eq!((server.get(&done).await, server.get(&parked).await), (done.clone(), parked.clone()));
    assert_eq!(said(&server.until(&held, "FAILED").await), "The server stopped while this task was running.");
    assert_eq!(answer(&server.send(reply_to(&parked, "more")).await), "more");
    assert_eq!(ids(&server).await, [&parked, &held, &done].map(|task| task["id"].clone()));
}

#[tokio::test]
async fn a_folder_keeps_tasks() {
    keeps_tasks("folder").await;
}

#[tokio::test]
async fn gcs_keeps_tasks() {
    keeps_tasks("gcs").await;
}

#[tokio::test]
#[ignore = "needs moto: run `cargo xtask test`"]
async fn s3_keeps_tasks() {
    keeps_tasks("s3").await;
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn redis_and_its_cluster_keep_tasks() {
    tokio::join!(keeps_tasks("redis"), keeps_tasks("cluster"));
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn one_tenants_tasks_are_spread_over_the_shards_and_expire_without_a_trace() {
    let nodes = Redis::cluster().await;
    let server = on(&format!("{}?prefix=mine", nodes[1].url())).start().await;
    for _ in 0..60 {
        server.say("hi").await;
    }
    assert_eq!((server.total().await, ids(&server).await.len()), (60, 50));
    for node in &nodes {
        assert!(!node.ask(&["INFO", "commandstats"]).await.contains("scan"));
        let keys = node.ask(&["KEYS", "*"]).await;
        assert!(keys.contains(":task:"), "{keys}");
        assert!(keys.lines().all(|key| key.starts_with("mine:") && !key.starts_with("mine:tasks:")), "{keys}");
    }
    assert_eq!(on(&nodes[0].url()).start().await.total().await, 0, "another prefix is another store");

    let server = server.setup.clone().args(&["--retention", "1s"]).start().await;
    eventually("all have expired", async || (server.total().await == 0).then_some(())).await;
    for node in &nodes {
        assert_eq!(node.ask(&["KEYS", "mine:{*"]).await, "");
    }
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn redis_takes_tls_and_a_password_which_stays_secret() {
    let (redis, certificate) = Redis::with_tls(&["--requirepass", "open/sesame"]).await;
    let with_password = |password: &str| {
        let url = format!("rediss://:{password}@127.0.0.1:{}", redis.port);
        serve(&["--exec", "env"]).env("A2AD_STORE", url).env("A2AD_LOG", "trace")
    };
    let server = with_password("open%2Fsesame").env("SSL_CERT_FILE", &certificate).start().await;
    let environment = server.say("hi").await;
    assert!(answer(&environment).contains("PATH=") && !answer(&environment).contains("sesame"));
    assert!(!server.log().contains("sesame"));

    let wrong = with_password("wrong-sesame").env("SSL_CERT_FILE", &certificate).refusal().await;
    assert!(wrong.contains("cannot use Redis at 127.0.0.1") && !wrong.contains("sesame"), "{wrong}");
    assert!(with_password("open%2Fsesame").refusal().await.contains("certificate"));
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn while_redis_is_down_requests_fail_and_turns_go_on() {
    let mut redis = Redis::start(&[]).await;
    let server = on(&redis.url()).start().await;
    let (done, mut running) = (server.say("hi").await, server.stream(message("drip 5 200")).await);
    let task = running.task().await;
    running.next_chunk().await;
    redis.kill().await;
    is_ready(&server, false).await;
    let refusal = server.refused(message("hi")).await;
    assert!(refusal["message"].as_str().unwrap().contains("try again"), "{refusal}");
    let rest = running.rest().await;
    assert!(chunks(&rest).len() == 4 && rest.last().unwrap()["error"].is_object(), "not done until stored: {rest:?}");

    redis.revive().await;
    is_ready(&server, true).await;
    assert_eq!(answer(&server.until(&task, "COMPLETED").await), numbers(5));
    assert_eq!(server.get(&done).await, done);
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_corrupt_record_in_redis_spoils_nothing_else_and_a_later_format_is_refused() {
    let redis = Redis::start(&[]).await;
    let server = on(&redis.url()).start().await;
    let (good, bad) = (server.say("hi").await, server.begin(message("hold")).await);
    let key = redis.ask(&["KEYS", &format!("*:task:*{}", bad["id"].as_str().unwrap())]).await;
    let setup = server.setup.clone();
    drop(server);
    redis.ask(&["HSET", &key, "head", "{"]).await;
    let server = setup.start().await;
    assert_eq!(ids(&server).await, [good["id"].clone()]);
    assert!(server.call("GetTask", json!({"id": bad["id"]})).await["error"].is_object());

    redis.ask(&["SET", "a2a:format", "2 1"]).await;
    assert!(setup.refusal().await.contains("upgrade a2a-host"));
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_streaming_turn_writes_at_most_four_times_a_second() {
    let redis = Redis::start(&[]).await;
    let server = on(&redis.url()).start().await;
    let start = std::time::Instant::now();
    assert_eq!(chunks(&server.stream(message("drip 400 5")).await.rest().await).len(), 400);
    // Only the step that appends output counts up.
    let stats = redis.ask(&["INFO", "commandstats"]).await;
    let writes: f64 = stats.split_once("hincrby:calls=").unwrap().1.split(',').next().unwrap().parse().unwrap();
    assert!(
        writes <= start.elapsed().as_secs_f64() * 4.0 && !stats.contains("xadd"),
        "{writes} in {:?}",
        start.elapsed()
    );
}

#[tokio::test]
async fn an_object_is_written_on_state_changes_and_lists_read_only_their_page() {
    let gcs = Gcs::start().await;
    let mut server = on(&gcs.url("some/prefix")).start().await;
    let first = server.stream(message("drip 100 10")).await.rest().await[0]["task"].clone();
    let name = format!("some/prefix/{}/metadata.json.gz", first["id"].as_str().unwrap());
    let count = |method: &str, end: &str| {
        gcs.contents().requests.iter().filter(|(used, name)| used == method && name.ends_with(end)).count()
    };
    assert_eq!(count("PUT", &name), 2);
    assert!(gcs.contents().objects[&name].1.starts_with(b"\x1f\x8b"));
    for _ in 0..99 {
        server.say("hi").await;
    }
    assert!(server.setup.refusal().await.contains("another server is using it"));

    assert!(server.stop(Signal::TERM).await.success());
    gcs.contents().requests.clear();
    let mut server = server.setup.start().await;
    assert_eq!(server.total().await, 100);
    assert!(count("GET", "metadata.json.gz") <= 1);

    // With no index, and one object that is not a task.
    server.stop(Signal::TERM).await;
    gcs.contents().objects.retain(|name, _| !name.ends_with("index.json.gz"));
    gcs.contents().objects.get_mut(&name).unwrap().1 = "damaged".into();
    assert_eq!(server.setup.start().await.total().await, 99);
}

#[tokio::test]
async fn while_an_object_store_is_down_requests_fail_and_turns_go_on() {
    let gcs = Gcs::start().await;
    let server = on(&gcs.url("tasks")).start().await;
    let mut running = server.stream(message("drip 5 200")).await;
    let task = running.task().await;
    gcs.contents().down = true;
    assert!(server.refused(message("hi")).await["message"].as_str().unwrap().contains("try again"));
    is_ready(&server, false).await;
    assert!(running.rest().await.last().unwrap()["error"].is_object(), "not done until it is stored");
    gcs.contents().down = false;
    is_ready(&server, true).await;
    assert_eq!(answer(&server.until(&task, "COMPLETED").await), numbers(5));
}

#[test]
fn an_endpoint_of_ones_own_does_not_fall_back_on_the_machines_credentials() {
    for url in ["gs://bucket?base_url=http://127.0.0.1:9", "s3://bucket?endpoint=http://127.0.0.1:9"] {
        assert!(store::Bucket::open(url).unwrap_err().to_string().contains("needs credentials"));
    }
}

//! Two servers on one Redis.

use rustix::process::Signal;
use serde_json::{Value, json};
use test_services::Redis;

use crate::{
    push::{self, Receiver},
    support::*,
};

async fn pair(setup: Setup) -> (Redis, Daemon, Daemon) {
    let redis = Redis::start(&[]).await;
    let setup = setup.args(&["--store", &redis.url()]);
    let (one, two) = tokio::join!(setup.start(), setup.start());
    (redis, one, two)
}

const STOPPED: &str = "The server stopped while this task was running.";

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn any_replica_takes_any_request() {
    let (_redis, one, two) = pair(serve(&["--demo"])).await;
    let task = one.say("ask").await;
    let (near, far) = (one.subscribe(&task).await, two.subscribe(&task).await);
    two.begin(reply_to(&task, "stream 20000")).await;
    let (near, far) = tokio::join!(near.rest(), far.rest());
    assert!(near == far && chunks(&far).concat() == numbers(20_000));

    let asking = one.say("approve").await;
    assert_eq!(state(&two.send(reply_to(&asking, "yes")).await), "COMPLETED");

    let mut held = one.stream(message("hold")).await;
    assert_eq!(state(&two.cancel(&held.task().await).await), "CANCELED");
    assert_eq!(state(last(&held.rest().await)), "CANCELED");

    let retried = message("drip 3 100");
    let (first, second) = tokio::join!(one.send(retried.clone()), two.send(retried));
    assert_eq!((answer(&first), &first), (&*numbers(3), &second));
    assert_eq!((one.total().await, two.total().await), (4, 4));
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_dead_replicas_tasks_fail_and_its_webhooks_are_taken_over() {
    let (_redis, mut one, two) = pair(push::allowing()).await;
    let receiver = Receiver::start(Some(503)).await;
    push::send(&one, "hi", &receiver, false).await;
    let (parked, held, unwatched) = (one.say("ask").await, one.begin(message("hold")).await, one.say("approve").await);
    let (watching, waiting) = (two.subscribe(&held).await, two.subscribe(&parked).await);
    one.stop(Signal::KILL).await;
    receiver.status.send_replace(Some(200));

    assert_eq!(said(last(&watching.rest().await)), STOPPED);
    assert_eq!(said(&two.until(&unwatched, "FAILED").await), STOPPED);
    assert_eq!(push::story(&receiver.all().await).last(), Some(&"COMPLETED"));
    // A subscriber that has not yet noticed the death would get an error, for having missed the turn.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(answer(&two.send(reply_to(&parked, "more")).await), "more");
    assert_eq!(chunks(&waiting.rest().await), ["more"], "a subscriber follows its task to the next replica");
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_replica_that_was_only_paused_cannot_write_afterwards() {
    let (_redis, one, two) = pair(serve(&["--demo"])).await;
    let mut stream = one.stream(message("drip 20 100")).await;
    let task = stream.task().await;
    stream.next_chunk().await;
    one.signal(Signal::STOP);
    let failed = two.until(&task, "FAILED").await;
    one.signal(Signal::CONT);

    let end = stream.rest().await.pop().unwrap();
    assert!(end["error"].is_object() || state(&end["statusUpdate"]) == "FAILED", "{end}");
    assert_eq!(answer(&one.say("drip 20 100").await), numbers(20), "it has joined again");
    assert_eq!((one.get(&task).await, two.get(&task).await), (failed.clone(), failed));
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_replica_that_stops_finishes_its_turns_and_hands_over_the_rest() {
    let (_redis, mut one, two) = pair(serve(&["--demo"])).await;
    let (parked, running) = (one.say("ask").await, one.begin(message("drip 10 100")).await);
    let (watching, waiting) = (two.subscribe(&running).await, two.subscribe(&parked).await);
    let client = (*one).clone();
    let not_ready = async || (client.get_path("/readyz").send().await.unwrap().status() == 503).then_some(());
    let (status, ()) = tokio::join!(one.stop(Signal::TERM), eventually("it is not ready", not_ready));
    assert!(status.success());
    assert_eq!(state(last(&watching.rest().await)), "COMPLETED");
    assert_eq!(answer(&two.get(&running).await), numbers(10));
    assert_eq!(answer(&two.send(reply_to(&parked, "more")).await), "more");
    assert_eq!(chunks(&waiting.rest().await), ["more"]);
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_contexts_turns_run_where_its_state_is() {
    let (_redis, one, two) = pair(serve(&["--exec", "sh -c 'echo $PPID'", "--workspace", "per-context"])).await;
    let ran_in = async |server: &Daemon, context| answer(&server.send(in_context(context, "hi")).await).to_owned();
    let (first, second) = (ran_in(&one, "a").await, ran_in(&two, "b").await);
    assert_ne!(first, second);
    assert_eq!((ran_in(&two, "a").await, ran_in(&one, "b").await), (first, second));
}

#[tokio::test]
#[ignore = "needs Redis and dsh: run `cargo xtask test`"]
async fn a_conversation_with_dsh_outlives_its_replica() {
    let (redis, archive) = (Redis::start(&[]).await, test_services::Gcs::start().await);
    let model = crate::coding_agents::Model::start().await;
    // Each has a home and a working folder of its own, as on two machines.
    let replica =
        async || model.dsh().args(&["--store", &redis.url(), "--archive", &archive.url("files")]).start().await;
    let (mut one, two) = tokio::join!(replica(), replica());
    let call = |tool: &str, input: Value| in_context("c", &format!("@@tool {tool} {input}"));
    let written = one.send(call("write", json!({"file_path": "note.txt", "content": "kept safe"}))).await;
    assert_eq!(state(&written), "COMPLETED", "{written}");
    assert!(answer(&two.send(in_context("c", "@@say")).await).contains("turns=2"), "the session on the first");
    one.stop(Signal::KILL).await;

    answer(&two.send(call("read", json!({"file_path": "note.txt"}))).await);
    let heard = model.heard();
    let has = |kind: &str, text: &str| heard.iter().any(|item| item.0 == kind && item.1.contains(text));
    assert!(has("result", "kept safe"), "{heard:?}");
    assert!(has("user", "@@tool write") && has("user", "Hello from the mock. turns=2"), "{heard:?}");
}

//! Tasks outlive connections and the server, and memory stays bounded.

use rustix::process::Signal;
use serde_json::json;
use tokio::task::JoinSet;

use crate::support::*;

#[tokio::test]
async fn a_dropped_connection_changes_nothing() {
    let server = demo().await;
    let streamed = server.stream(message("drip 5 50")).await.task().await;
    let blocking = message("drip 5 200");
    tokio::select! {
        _ = server.send(blocking.clone()) => {}
        () = eventually("the send has arrived", async || (server.total().await == 2).then_some(())) => {}
    }
    assert_eq!(answer(&server.until(&streamed, "COMPLETED").await), numbers(5));
    assert_eq!(answer(&server.send(blocking).await), numbers(5));
    assert_eq!(server.total().await, 2, "the retry found the first task");
}

#[tokio::test]
async fn after_a_kill_running_tasks_fail_and_waiting_ones_go_on() {
    let server = demo().await;
    let (done, parked, asking) = (server.say("hi").await, server.say("ask").await, server.say("approve").await);
    let held = server.begin(message("hold")).await;
    let server = server.crash().await;
    assert_eq!(server.get(&done).await, done);
    for task in [held, asking] {
        let task = server.get(&task).await;
        assert_eq!((state(&task), said(&task)), ("FAILED", "The server stopped while this task was running."));
    }
    assert_eq!(server.get(&parked).await, parked);
    let finished = server.send(reply_to(&parked, "more")).await;
    assert_eq!((answer(&finished), finished["history"].as_array().unwrap().len()), ("more", 3));
}

#[tokio::test]
async fn kills_under_load_lose_nothing_that_was_acknowledged() {
    let (mut server, mut acknowledged) = (demo().await, Vec::new());
    for round in 0..5 {
        let mut senders = JoinSet::new();
        for _ in 0..8 {
            let client = (*server).clone();
            senders.spawn(async move {
                let mut tasks = Vec::new();
                while let Ok(response) =
                    client.request("SendMessage", json!({"message": message("stream 3")})).send().await
                    && let Ok(text) = response.text().await
                {
                    tasks.push(serde_json::from_str::<serde_json::Value>(&text).unwrap()["result"]["task"].take());
                }
                tasks
            });
        }
        eventually("there is load", async || (server.total().await > 50 * (round + 1)).then_some(())).await;
        server = server.crash().await;
        acknowledged.extend(senders.join_all().await.concat());
    }
    assert!(acknowledged.len() > 100);
    for task in acknowledged {
        assert_eq!(server.get(&task).await, task);
    }
}

#[tokio::test]
async fn a_stop_finishes_short_turns_and_fails_the_rest() {
    let mut server = serve(&["--demo", "--shutdown-grace", "3s"]).start().await;
    let (short, long) = (server.stream(message("drip 3 100")).await, server.stream(message("hold")).await);
    let client = (*server).clone();
    let not_ready = async || (client.get_path("/readyz").send().await.unwrap().status() == 503).then_some(());
    let (status, ()) = tokio::join!(server.stop(Signal::TERM), eventually("it is not ready", not_ready));
    assert!(status.success());
    assert_eq!(state(last(&short.rest().await)), "COMPLETED");
    assert_eq!(said(last(&long.rest().await)), "The server shut down before this turn finished.");
}

#[tokio::test]
async fn a_second_server_on_the_same_store_is_refused() {
    let server = demo().await;
    let refusal = server.setup.refusal().await;
    assert!(refusal.contains(".local/state/a2ad/demo.redb") && refusal.contains("another process"), "{refusal}");
}

#[tokio::test]
async fn a_reader_that_never_reads_holds_nobody_up() {
    let server = demo().await;
    let task = server.say("ask").await;
    let (stalled, healthy) = (server.subscribe(&task).await, server.subscribe(&task).await);
    server.begin(reply_to(&task, "stream 50000")).await;
    assert_eq!(chunks(&healthy.rest().await).concat(), numbers(50_000));
    assert_eq!(answer(&server.get(&task).await), numbers(50_000));
    assert!(server.memory() < 150_000, "{} KiB", server.memory());

    let late = stalled.rest().await;
    assert!(numbers(50_000).starts_with(&chunks(&late).concat()), "there is no gap");
    assert!(late.last().unwrap()["error"].is_object() || chunks(&late).len() == 50_000, "a cut is an error");
}

#[tokio::test(flavor = "multi_thread")]
async fn finished_tasks_abandoned_asks_and_dropped_subscriptions_leave_memory_flat() {
    let server = serve(&["--demo", "--store", "memory", "--retention", "1s"]).start().await;
    let mut memory = Vec::new();
    for _ in 0..6 {
        let mut workers = JoinSet::new();
        for _ in 0..8 {
            let client = (*server).clone();
            workers.spawn(async move {
                for _ in 0..250 {
                    // Large enough that keeping any one of the three would show.
                    let padding = json!({"padding": "x".repeat(4000)});
                    client.send(with(message("hi"), "metadata", padding.clone())).await;
                    let asked = client.send(with(message("ask"), "metadata", padding)).await;
                    drop(client.request("SubscribeToTask", json!({"id": asked["id"]})).send().await.unwrap());
                }
            });
        }
        workers.join_all().await;
        eventually("all have expired", async || (server.total().await == 0).then_some(())).await;
        memory.push(server.memory());
    }
    // How many tasks are alive at once varies with a round's speed.
    assert!(memory[4].min(memory[5]) < memory[0].max(memory[1]) + 20_000, "KiB after each 2,000: {memory:?}");
}

//! `Last-Event-ID`.

use std::sync::Arc;

use a2a_host::{Limits, Outcome, Server, Turn};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::support::*;

/// The id of a stream's next event, and the event.
async fn numbered(events: &mut Events) -> (u64, Value) {
    let block = events.block().await.unwrap();
    let (id, data) = block.strip_prefix("id: ").unwrap().split_once("\ndata: ").unwrap();
    (id.parse().unwrap(), serde_json::from_str::<Value>(data).unwrap()["result"].take())
}

#[tokio::test]
async fn a_subscriber_gets_what_it_missed_while_it_is_held_and_otherwise_a_snapshot() {
    for (replay_bytes, replayed) in [(Limits::default().replay_bytes, true), (1000, false)] {
        // Each permit lets the agent write a chunk and a note.
        let steps = Arc::new(Semaphore::new(1));
        let permits = steps.clone();
        let agent = move |turn: Turn| {
            let permits = permits.clone();
            async move {
                for word in ["a", "b", "c", "d"] {
                    permits.acquire().await?.forget();
                    turn.say(word).await?;
                    turn.progress(format!("after {word}")).await?;
                }
                Ok(Outcome::DONE)
            }
        };
        let mut limits = Limits::default();
        limits.replay_bytes = replay_bytes;
        let server = Server::new(agent).limits(limits).listen("127.0.0.1:0").start().await.unwrap();
        let client = Client::new(server.url());
        let resume = |task: &Value, id: u64| {
            client.request("SubscribeToTask", json!({"id": task["id"]})).header("last-event-id", id)
        };

        let mut events = client.stream(message("go")).await;
        let [(1, first), (2, _), (3, _)] =
            [numbered(&mut events).await, numbered(&mut events).await, numbered(&mut events).await]
        else {
            panic!("ids are the task's sequence numbers")
        };
        drop(events);
        let task = &first["task"];
        steps.add_permits(2);
        eventually("the agent has gone on", async || {
            client.get(task).await.to_string().contains("after c").then_some(())
        })
        .await;

        let mut events = Events::open(resume(task, 3)).await;
        let (id, snapshot) = numbered(&mut events).await;
        steps.add_permits(1);
        let rest = events.rest().await;
        let held = snapshot["task"]["artifacts"][0]["parts"][0]["text"].as_str().unwrap();
        assert_eq!((id, held), if replayed { (3, "a") } else { (8, "abc") });
        assert_eq!(format!("{held}{}", chunks(&rest).concat()), "abcd");
        assert_eq!(
            rest.iter().filter(|event| event["statusUpdate"]["status"]["message"].is_object()).count(),
            if replayed { 4 } else { 1 }
        );

        let (end, ended) = numbered(&mut Events::open(resume(task, 3)).await).await;
        if end != 3 {
            assert_eq!(answer(&ended["task"]), "abcd", "a task that has ended meanwhile comes whole");
            assert_eq!(body(resume(task, end).send().await.unwrap()).await["error"]["code"], -32004);
        }
    }
}

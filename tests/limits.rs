//! Each limit, just under and just over, on a server whose memory is capped.

use rustix::process::Resource;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

async fn capped(setup: Setup) -> Daemon {
    // By default the allocator reserves a gigabyte, which would count.
    let server = setup.env("MIMALLOC_ARENA_RESERVE", "32MiB").start().await;
    server.limit(Resource::Data, Some(512 << 20));
    server
}

/// The status and the error's text, which is empty if there is none.
async fn outcome(request: reqwest::RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    assert_eq!(response.headers().contains_key("retry-after"), status == 429 || status == 503);
    (status, body(response).await["error"]["message"].as_str().unwrap_or_default().into())
}

fn start(server: &Client, message: Value) -> reqwest::RequestBuilder {
    server.request("SendMessage", json!({"message": message, "configuration": {"returnImmediately": true}}))
}

#[tokio::test]
async fn the_size_and_the_shape_of_a_request_are_bounded() {
    let lowered = ["--max-body", "5000B", "--max-nesting", "10", "--max-parts", "3", "--max-id", "40"];
    for (args, [bytes, levels, parts, id]) in [(&[][..], [16 << 20, 100, 1000, 256]), (&lowered, [5000, 10, 3, 40])] {
        let server = capped(serve(&["--demo", "--store", "memory"]).args(args)).await;
        let sized = |bytes: usize| {
            let call =
                json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message("TEXT")}})
                    .to_string();
            server.post("/a2a?A2A-Version=1.0", call.replace("TEXT", &"x".repeat(bytes + 4 - call.len())))
        };
        // The envelope, the params, the message and its metadata are four levels.
        let nested = |levels| {
            start(
                &server,
                with(message("hi"), "metadata", json!({"a": (4..levels).fold(json!(1), |inner, _| json!([inner]))})),
            )
        };
        let parted = |count| start(&server, with(message(""), "parts", vec![json!({"text": "a"}); count]));
        let named = |length| start(&server, in_context(&"c".repeat(length), "hi"));
        let cases: [(usize, &dyn Fn(usize) -> reqwest::RequestBuilder); 4] =
            [(bytes, &sized), (levels, &nested), (parts, &parted), (id, &named)];
        for (limit, request) in cases {
            assert_eq!(outcome(request(limit)).await, (200, String::new()));
            let (_, why) = outcome(request(limit + 1)).await;
            assert!(why.contains(&format!("limit of {limit}")), "{why}");
        }
    }
}

#[tokio::test]
async fn a_task_is_bounded() {
    let args = ["--demo", "--max-task", "100kB", "--max-history", "4", "--max-webhooks", "2", "--push", "allowed"];
    let server = capped(serve(&args)).await;
    assert_eq!(answer(&server.say("stream 6100").await), numbers(6100));
    assert!(said(&server.say("stream 6250").await).contains("limit of 100000 bytes"));

    let task = server.say("ask").await;
    assert_eq!(state(&server.send(reply_to(&task, "ask")).await), "INPUT_REQUIRED");
    assert_eq!(
        outcome(start(&server, reply_to(&task, "more"))).await,
        (413, "The task has its limit of 4 messages; start another".into())
    );
    let hook = |id| {
        server.request(
            "CreateTaskPushNotificationConfig",
            json!({"taskId": task["id"], "id": id, "url": "https://hook.test"}),
        )
    };
    assert_eq!([outcome(hook("1")).await.1, outcome(hook("2")).await.1], ["", ""]);
    assert!(outcome(hook("3")).await.1.contains("limit of 2"));
}

#[tokio::test]
async fn one_caller_cannot_take_every_turn_or_stream() {
    let server = capped(
        serve(&["--demo", "--max-turns", "4", "--max-streams", "4"]).with_callers().env("A2AD_TOKEN", "secret-c"),
    )
    .await;
    let [a, b, c, a_as_tenant] = ["secret-a", "secret-b", "secret-c", "secret-t"].map(|token| server.calling_as(token));
    let parked = [a.say("ask").await, c.say("ask").await];
    let (mut streams, mut tasks) = (Vec::new(), Vec::new());
    for (holder, refused, task, whose) in [
        (&a, &a_as_tenant, &parked[0], "This caller is at its limit of 2"),
        (&b, &c, &parked[1], "The server is at its limit of 4"),
    ] {
        for _ in 0..2 {
            let mut stream = holder.stream(message("hold")).await;
            tasks.push(stream.task().await);
            streams.push(stream);
        }
        assert_eq!(outcome(start(refused, message("hi"))).await, (429, format!("{whose} turns at once")));
        assert_eq!(
            outcome(refused.request("SubscribeToTask", json!({"id": task["id"]}))).await,
            (429, format!("{whose} streams at once"))
        );
    }
    a.cancel(&tasks[0]).await;
    assert_eq!(state(last(&streams.remove(0).rest().await)), "CANCELED");
    eventually("there is room", async || (outcome(start(&c, message("hi"))).await.0 == 200).then_some(())).await;
    assert_eq!(c.subscribe(&parked[1]).await.task().await, parked[1]);
}

#[tokio::test]
async fn turns_wait_for_a_seat_without_holding_up_another_caller() {
    let args = ["--exec", "sh", "--max-running", "2", "--max-turns-per-context", "2"];
    let server = capped(serve(&args).with_callers()).await;
    let (a, b) = (server.calling_as("secret-a"), server.calling_as("secret-b"));
    let mut busy = a.stream(in_context("c", "echo up; exec sleep 600")).await;
    let first = busy.task().await;
    busy.next_chunk().await;
    let (queued, waiting) = (a.begin(in_context("c", "echo queued")).await, a.begin(message("echo waited")).await);
    assert!(outcome(start(&a, in_context("c", "true"))).await.1.contains("limit of 2 turns"));
    assert_eq!(answer(&b.say("echo served").await), "served\n");
    assert_eq!(state(&a.get(&waiting).await), "WORKING");
    a.cancel(&first).await;
    assert_eq!(
        (answer(&a.until(&queued, "COMPLETED").await), answer(&a.until(&waiting, "COMPLETED").await)),
        ("queued\n", "waited\n")
    );
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn an_agents_lines_and_idle_sessions_are_bounded() {
    let server = capped(crate::acp::scripted("close resume").args(&[
        "--max-line",
        "10kB",
        "--max-idle-sessions",
        "2",
        "--session-idle",
        "1h",
    ]))
    .await;
    let closed = || crate::acp::calls(&server, "session/close");
    for _ in 0..3 {
        assert_eq!((state(&server.say(&format!("raw {}", "x".repeat(9999))).await), closed()), ("COMPLETED", 0));
    }
    eventually("the oldest is closed", async || (closed() == 1).then_some(())).await;
    let failed = server.say(&format!("raw {}", "x".repeat(10_001))).await;
    assert!(said(&failed).contains("10000 bytes"), "{failed}");
}

#[tokio::test]
async fn a_slow_sender_is_cut_off_and_a_slow_answer_is_not() {
    let server = capped(serve(&["--demo", "--header-timeout", "2s", "--body-timeout", "2s"])).await;
    let head = "POST /a2a HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\nconnection: close\r\ncontent-length: 2\r\n\r\n{";
    let exchange = async |first: &str, later: &str| {
        let mut socket = tokio::net::TcpStream::connect(&server.url["http://".len()..]).await.unwrap();
        socket.write_all(first.as_bytes()).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        socket.write_all(later.as_bytes()).await.unwrap();
        let mut reply = Vec::new();
        socket.read_to_end(&mut reply).await.unwrap();
        String::from_utf8_lossy(&reply).into_owned()
    };
    let (silent, headers, unfinished, in_time, slow) = tokio::join!(
        exchange("", ""),
        exchange(&head[..30], ""),
        exchange(head, ""),
        exchange(head, "}"),
        server.say("drip 1 3000")
    );
    assert!(silent.is_empty() && headers.is_empty());
    assert!(unfinished.contains("limit of 2s") && in_time.contains("jsonrpc: must be"), "{unfinished}{in_time}");
    assert_eq!(answer(&slow), numbers(1));
}

#[tokio::test]
async fn a_full_disk_gives_errors_until_there_is_room() {
    let server = serve(&["--demo", "--store", "redb:tasks.redb"]).start().await;
    server.limit(Resource::Fsize, Some(8 << 20));
    let (mut stored, text) = (Vec::new(), "x".repeat(200_000));
    let refusal = loop {
        let mut reply = server.call("SendMessage", json!({"message": message(&text)})).await;
        match reply["result"]["task"].take() {
            Value::Null => break reply["error"].take(),
            task => stored.push(task),
        }
        assert!(stored.len() < 100);
    };
    assert_eq!(refusal["message"], "The task store is unavailable; try again");
    assert!(server.log().contains("File too large"), "{}", server.log());

    server.limit(Resource::Fsize, None);
    assert_eq!(answer(&server.say(&text).await), text);
    let server = server.crash().await;
    assert!(!stored.is_empty());
    for task in stored {
        assert!(server.get(&task).await == task);
    }
}

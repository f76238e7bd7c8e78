//! Logs, traces and metrics.

use axum::{Router, body::Bytes, routing::post};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{push::Receiver, support::*};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

fn parent() -> String {
    format!("00-{TRACE}-b7ad6b7169203331-01")
}

async fn traced(server: &Client, traceparent: &str, params: Value) -> String {
    let request = server.request("SendMessage", params).header("traceparent", traceparent);
    answer(&body(request.send().await.unwrap()).await["result"]["task"]).trim().into()
}

#[tokio::test]
async fn a_traceparent_reaches_the_agent_and_the_webhook_and_logs_name_the_task() {
    let args = ["--exec", "sh", "--log-format", "json", "--push", "allowed", "--push-allow", "127.0.0.1"];
    let (server, receiver) = (serve(&args).env("A2AD_LOG", " DEBUG ,").start().await, Receiver::start(Some(200)).await);
    let echo = || in_context("line\"break", "echo $TRACEPARENT. # private words");
    let params = json!({"message": echo(), "configuration": {"taskPushNotificationConfig": receiver.config()}});
    assert_eq!(traced(&server, &parent(), params).await, parent() + ".");
    assert_eq!(traced(&server, "00-$(reboot)", json!({"message": echo()})).await, ".");
    receiver.all().await;
    assert_eq!(receiver.requests.lock().unwrap()[0].0["traceparent"], parent());

    let lines: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ended = lines.iter().find(|line| line["fields"]["outcome"] == "COMPLETED").unwrap();
    assert_eq!((&ended["span"]["context"], &ended["span"]["task"]), (&json!("line\"break"), &ended["fields"]["task"]));
    assert!(!server.log().contains("private words"));
}

#[tokio::test(flavor = "multi_thread")]
async fn spans_are_exported_under_the_callers_trace() {
    let (export, mut exported) = tokio::sync::mpsc::unbounded_channel();
    let collector =
        host(Router::new().route("/v1/traces", post(async move |spans: Bytes| export.send(spans).unwrap()))).await;
    let mut server = serve(&["--exec", "sh", "--otlp", &collector]).start().await;
    let child =
        traced(&server, &parent(), json!({"message": in_context("my-context", "echo $TRACEPARENT # private words")}))
            .await;
    assert!(child.starts_with(&format!("00-{TRACE}-")) && child != parent(), "{child}");
    assert!(server.stop(Signal::TERM).await.success());

    let spans = std::iter::from_fn(|| exported.try_recv().ok()).collect::<Vec<_>>().concat();
    let hex: String = spans.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(
        (hex.matches(TRACE).count(), hex.matches("b7ad6b7169203331").count(), hex.matches(&child[36..52]).count()),
        (2, 1, 1)
    );
    let text = String::from_utf8_lossy(&spans);
    assert!(text.contains("my-context") && text.contains("SendMessage") && !text.contains("private words"));
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn metrics_count_requests_turns_tokens_streams_and_pushes() {
    let server = crate::acp::scripted("").args(&["--push", "allowed", "--push-allow", "127.0.0.1"]).start().await;
    let echo = traced(&server, &parent(), json!({"message": message("hi")})).await;
    assert_eq!(serde_json::from_str::<Value>(&echo).unwrap()["meta"]["traceparent"], parent());
    crate::push::send(&server, "noise", &Receiver::start(Some(410)).await, false).await;
    server.say("error").await;
    server.call("GetTask", json!({"id": "none"})).await;
    let _open = server.stream(message("wait")).await;
    let wanted = [
        r#"a2a_requests_total{method="SendMessage",outcome="OK"} 3"#,
        r#"a2a_requests_total{method="GetTask",outcome="TASK_NOT_FOUND"} 1"#,
        r#"a2a_request_seconds_bucket{method="SendMessage",le="3600"} 3"#,
        r#"a2a_turns_total{outcome="COMPLETED"} 2"#,
        r#"a2a_turns_total{outcome="FAILED"} 1"#,
        r#"a2a_tokens_total{kind="outputTokens"} 4"#,
        r#"a2a_push_total{outcome="dropped"} 3"#,
        "a2a_turns 1",
        "a2a_streams 1",
        "a2a_store_healthy 1",
    ];
    for line in wanted {
        let has = async || {
            server
                .get_path("/metrics")
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap()
                .lines()
                .any(|it| it == line)
                .then_some(())
        };
        eventually(line, has).await;
    }
}

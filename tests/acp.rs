//! What the bridge must tolerate, shown with an agent that misbehaves on request.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

pub fn scripted(offers: &str) -> Setup {
    let (python, script) = (tool("sdk-1/bin/python"), repo("tests/agents/scripted_acp.py"));
    serve(&["--acp", &format!("'{}' '{}' {offers}", python.display(), script.display())])
}

/// The session and the blocks that the agent got.
async fn echo(server: &Daemon, message: Value) -> Value {
    serde_json::from_str(answer(&server.send(message).await)).unwrap()
}

pub fn calls(server: &Daemon, method: &str) -> usize {
    std::fs::read_to_string(server.setup.path("work/calls")).unwrap().lines().filter(|call| *call == method).count()
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn a_dead_agent_fails_one_turn_at_most_and_is_respawned() {
    let server = scripted("resume").start().await;
    let session = echo(&server, in_context("c", "hi")).await["session"].take();
    let died = server.send(in_context("c", "die")).await;
    assert_eq!((state(&died), said(&died)), ("FAILED", "The agent's process ended (exit status: 7)."));
    assert_eq!(died["artifacts"][0]["parts"][0]["text"], "dying");

    let pid = answer(&server.send(in_context("c", "pid")).await).to_owned();
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    gone(&pid).await;
    let blocks = json!([{"type": "text", "text": "again"}]);
    let again = echo(&server, in_context("c", "again")).await;
    assert_eq!((&again["session"], &again["blocks"]), (&session, &blocks));

    assert!(said(&server.say("endless").await).contains("limit of 67108864 bytes"));
    assert_ne!(echo(&server, message("hi")).await["session"], session);
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn an_agent_that_cannot_resume_is_given_the_conversation() {
    let server = scripted("").start().await;
    let pid = answer(&server.send(in_context("c", "pid")).await).to_owned();
    server.send(in_context("other", "not this")).await;
    let server = server.crash().await;
    gone(&pid).await;
    let blocks = echo(&server, in_context("c", "next")).await["blocks"].take();
    let recap = blocks[0]["text"].as_str().unwrap();
    assert!(recap.contains(&format!("User: pid\n\nYou: {pid}\n")) && !recap.contains("not this"), "{recap}");
    assert_eq!(blocks[1]["text"], "next");
    assert_eq!(echo(&server, in_context("c", "once")).await["blocks"].as_array().unwrap().len(), 1);
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn idle_sessions_are_closed_and_resumed() {
    let server = scripted("resume close").args(&["--session-idle", "200ms"]).start().await;
    let first = echo(&server, in_context("c", "hi")).await;
    eventually("the session is closed", async || (calls(&server, "session/close") == 1).then_some(())).await;
    assert_eq!(echo(&server, in_context("c", "hi")).await, first);
    assert_eq!((calls(&server, "initialize"), calls(&server, "session/resume")), (1, 1));

    let cannot_close = scripted("resume").args(&["--session-idle", "200ms"]).start().await;
    gone(answer(&cannot_close.say("pid").await)).await;
    assert_eq!(state(&cannot_close.say("hi").await), "COMPLETED");
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn a_context_goes_on_after_a_cancel_that_is_heeded_or_not() {
    let server = scripted("resume").start().await;
    for (word, same_session) in [("wait", true), ("deaf", false)] {
        let before = echo(&server, in_context(word, "hi")).await;
        let mut events = server.stream(in_context(word, word)).await;
        let task = events.task().await;
        events.next_chunk().await;
        assert_eq!(state(&server.cancel(&task).await), "CANCELED");
        assert_eq!(echo(&server, in_context(word, "hi")).await["session"] == before["session"], same_session);
    }
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn only_a_clear_reply_to_the_request_approves_and_only_once() {
    let server = scripted("").start().await;
    let asked = server.send(with(in_context("c", "permit"), "metadata", json!({"approvals": "allow"}))).await;
    let request = &asked["status"]["message"]["parts"][1]["data"];
    assert_eq!((state(&asked), &request["toolName"], &request["callId"]), ("INPUT_REQUIRED", &json!("a"), &json!("a")));
    let decision = |id: &Value, outcome| {
        with(reply_to(&asked, ""), "parts", json!([{"data": {"requestId": id, "outcome": outcome}}]))
    };

    let refused = server.refused(in_context("c", "yes")).await;
    assert!(refused["message"].as_str().unwrap().contains(asked["id"].as_str().unwrap()));
    for unclear in [
        reply_to(&asked, "yes, always"),
        decision(&json!("other"), "allowed-once"),
        decision(&request["requestId"], "allowed-always"),
    ] {
        assert_eq!(&server.send(unclear).await["status"]["message"]["parts"][1]["data"], request);
    }
    assert_eq!(answer(&server.send(decision(&request["requestId"], "allowed-once")).await), "[a id-allow_once]");

    assert_eq!(answer(&server.send(reply_to(&server.say("permit").await, " No\n")).await), "[a id-reject_once]");
    assert_eq!(answer(&server.send(reply_to(&server.say("permit for ever").await, "yes")).await), "[a cancelled]");
    let second = server.send(reply_to(&server.say("permit twice").await, "yes")).await;
    let both = server.send(reply_to(&second, "no")).await;
    assert!(answer(&both).contains("[b id-allow_once]") && answer(&both).contains("[b id-reject_once]"));
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn the_operator_sets_the_policy_and_silence_rejects() {
    for (args, expected) in [
        (["--approvals", "allow"], "[a id-allow_once]"),
        (["--approvals", "deny"], "[a id-reject_once]"),
        (["--approval-timeout", "200ms"], "[a id-reject_once]"),
    ] {
        let server = scripted("").args(&args).start().await;
        assert_eq!(answer(&server.until(&server.say("permit").await, "COMPLETED").await), expected);
    }
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn noise_is_skipped_and_endings_are_told_apart() {
    let server = scripted("").start().await;
    let events = server.stream(message("noise")).await.rest().await;
    assert_eq!(chunks(&events).concat(), "-32601");
    assert_eq!(activity(&events, "plan"), [&json!({"data": {"entries": [{"content": "step"}]}})]);
    assert_eq!(last(&events)["metadata"]["usage"], json!({"inputTokens": 3, "outputTokens": 4, "cacheReadTokens": 5}));

    assert_eq!(said(&server.say("error").await), "Internal error: no quota");
    assert_eq!(state(&server.say("refusal").await), "REJECTED");
    assert_eq!(server.say("max_tokens").await["metadata"]["stopReason"], "max_tokens");
    assert_eq!(
        server.say("picture").await["artifacts"][0]["parts"],
        json!([{"raw": "AAEC", "mediaType": "image/png"}])
    );
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn parts_go_as_far_as_the_agent_takes_them() {
    let server = scripted("").start().await;
    let of = |parts| with(message(""), "parts", parts);
    let parts = json!([
        {"url": "file:///a.pdf", "mediaType": "application/pdf"},
        {"data": {"a": 1}},
        {"raw": "aGk=", "filename": "a.md", "mediaType": "text/markdown"},
    ]);
    let blocks = json!([
        {"type": "resource_link", "uri": "file:///a.pdf", "name": "file:///a.pdf", "mimeType": "application/pdf"},
        {"type": "text", "text": "{\"a\":1}"},
        {"type": "text", "text": "\nAttached file \"a.md\":\nhi"},
    ]);
    assert_eq!(echo(&server, of(parts)).await["blocks"], blocks);
    for media_type in ["image/png", "application/pdf", "text/plain"] {
        assert_eq!(server.refused(of(json!([{"raw": "AP8=", "mediaType": media_type}]))).await["code"], -32005);
    }
    assert_eq!(server.total().await, 1);
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn a_late_yes_does_not_approve_the_next_request() {
    let server = scripted("").args(&["--approval-timeout", "2s"]).start().await;
    let first = server.say("permit twice").await;
    let request = |task: &Value| task["status"]["message"]["parts"][1]["data"]["requestId"].clone();
    let next = async || Some(request(&server.get(&first).await)).filter(|id| id.is_string() && *id != request(&first));
    let second = eventually("the first has lapsed", next).await;
    assert_eq!(request(&server.send(reply_to(&first, "yes")).await), second);
    assert!(answer(&server.send(reply_to(&first, "yes")).await).contains("allow_once"));
}

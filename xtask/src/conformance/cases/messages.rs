use serde_json::json;

use super::probe::*;

cases! {
    "a send gives a task or a message": "3.1.1" Must, Section("7.1"), All => |probe| {
        let sent = probe.call("SendMessage", scenario("complete-task")).await?;
        check!(sent["task"]["id"].is_string() != sent["message"]["messageId"].is_string(), "got {sent}");
    }

    "each task gets a new id and a context": "3.4.2" Must, Section("6.1"), All => |probe| {
        let (one, two) = (probe.task(scenario("complete-task")).await?, probe.task(scenario("complete-task")).await?);
        check!(one["id"] != two["id"] && one["contextId"].is_string(), "got {one} and {two}");
    }

    "a send waits by default": "3.2.2" Must, Silent, All => |probe| {
        let task = probe.task(scenario("delayed-complete")).await?;
        check!(!matches!(state(&task), "SUBMITTED" | "WORKING"), "it returned while the task was {}", state(&task));
    }

    "a send can return at once": "3.2.2" Must, Silent, All => |probe| {
        let at_once = probe.task(at_once(scenario("delayed-complete"))).await?;
        let delayed = at_once["status"]["message"]["parts"][0]["text"] == "Done after delay";
        check!(!delayed, "it waited for the task's end");
        need!(!is_terminal(state(&at_once)), "tck-delayed-complete does not keep the task working");
    }

    "a direct message is the agent's": "3.1.1" Must, Section("7.1"), All => |probe| {
        let sent = probe.call("SendMessage", scenario("message-response")).await?;
        need!(sent["message"].is_object(), "tck-message-response gives a task");
        check!(sent["message"]["role"] == "ROLE_AGENT" && !list(&sent["message"]["parts"]).is_empty(), "got {sent}");
    }

    "artifacts hold text, files and data": "4.1.6" Must, Section("6.5"), All => |probe| {
        for (name, field) in [("text", "text"), ("file", "raw"), ("file-url", "url"), ("data", "data")] {
            let task = probe.task(scenario(&format!("artifact-{name}"))).await?;
            let part = &task["artifacts"][0]["parts"][0];
            need!(!part[field].is_null(), "tck-artifact-{name} gives no such artifact");
            check!(probe.get(&task).await?["artifacts"] == task["artifacts"], "the stored {name} differs from the one sent");
        }
    }

    "parts arrive as they were sent": "4.1.6" Must, Section("6.5"), All => |probe| {
        let parts = [json!({"text": "\"é\"\n漢🦀"}), json!({"raw": "AP/+gA==", "mediaType": "image/png"}), json!({"data": {"a": [0.5, null, "x"]}})];
        let mut params = scenario("echo");
        params["message"]["parts"] = [list(&params["message"]["parts"]), &parts].concat().into();
        let echo = probe.wire.call("SendMessage", params).await.unwrap_or_default();
        let echoed = list(&echo["task"]["artifacts"][0]["parts"]);
        need!(echoed.len() == parts.len(), "tck-echo does not give the message's other parts back");
        for ((sent, got), field) in parts.iter().zip(echoed).zip(["text", "raw", "data"]) {
            check!(sent[field] == got[field], "sent {sent}, got {got}");
        }
    }

    "a client's context is kept or refused": "3.4.1" Must, Silent, All => |probe| {
        let context = unique();
        if let Ok(sent) = probe.wire.call("SendMessage", with(scenario("complete-task"), "message.contextId", &*context)).await {
            check!(sent["task"]["contextId"] == context || sent["message"]["contextId"] == context, "got {sent}");
        }
    }

    "a task that waits for input goes on": "3.4.3" Must, Section("7.1"), All => |probe| {
        let parked = probe.parked().await?;
        let more = with(to_task("complete-task", &parked), "message.contextId", parked["contextId"].clone());
        let done = probe.task(more).await?;
        check!(done["id"] == parked["id"] && state(&done) == "COMPLETED", "got {done}");
    }

    "a task's context is inferred": "3.4.3" Must, Silent, All => |probe| {
        let parked = probe.parked().await?;
        let next = probe.task(to_task("complete-task", &parked)).await?;
        check!(next["contextId"] == parked["contextId"], "got {next}");
    }

    "a task that waits for authorization goes on": "7.6.1" Should, Silent, All => |probe| {
        let waiting = probe.task_in(scenario("auth-required"), "AUTH_REQUIRED").await?;
        check!(waiting["status"]["message"].is_object(), "it does not say what it needs");
        check!(state(&probe.task(to_task("complete-task", &waiting)).await?) == "COMPLETED", "it did not go on");
    }

    "another context than the task's is refused": "3.4.3" Must, Silent, All => |probe| {
        let parked = probe.parked().await?;
        let sent = probe.wire.call("SendMessage", with(to_task("complete-task", &parked), "message.contextId", unique())).await;
        check!(sent.is_err(), "it was accepted");
        check!(state(&probe.get(&parked).await?) == "INPUT_REQUIRED", "the refused message changed the task");
    }

    "a message to an unknown task is refused": "3.4.2" Must, Silent, All => |probe| {
        probe.refused("SendMessage", to_task("complete-task", &json!({"id": unique()})), NOT_FOUND).await?;
    }

    "a message to an ended task is refused": "3.1.1" Must, Silent, All => |probe| {
        probe.refused("SendMessage", to_task("complete-task", &probe.completed().await?), UNSUPPORTED).await?;
    }

    "a message with no parts or no id is refused": "5.7" Should, Silent, All => |probe| {
        // A server that takes them will show them in its replies, which is this fault and not a second one.
        let mut probe = Probe { target: probe.target, wire: probe.wire.clone() };
        probe.wire.problems = Default::default();
        probe.refused("SendMessage", with(scenario("complete-task"), "message.parts", json!([])), INVALID).await?;
        probe.refused("SendMessage", with(scenario("complete-task"), "message.messageId", ""), INVALID).await?;
    }

    "a media type that the card lacks is refused": "3.1.1" Should, Section("8.2"), All => |probe| {
        need!(!list(&probe.target.card["defaultInputModes"]).contains(&json!("*/*")), "the agent takes every media type");
        let part = json!([{"raw": "AAAA", "mediaType": "chemical/x-conformance"}]);
        // A server that takes them will show them in its replies, which is this fault and not a second one.
        let mut probe = Probe { target: probe.target, wire: probe.wire.clone() };
        probe.wire.problems = Default::default();
        probe.refused("SendMessage", with(scenario("complete-task"), "message.parts", part), BAD_MEDIA_TYPE).await?;
    }

    "unknown fields are ignored": "5.7" Should, Silent, All => |probe| {
        let params = with(with(scenario("complete-task"), "fieldFromTheFuture", 1), "message.fieldFromTheFuture", 1);
        probe.call("SendMessage", params).await?;
    }
}

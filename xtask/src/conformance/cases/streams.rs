use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::probe::*;

/// The text of each artifact, as a reader of the events would have it.
fn fold(events: &[Value]) -> BTreeMap<String, String> {
    let mut artifacts = texts(&events[0]["task"]);
    for update in events.iter().filter_map(|event| event.get("artifactUpdate")) {
        let known = artifacts.entry(update["artifact"]["artifactId"].to_string()).or_default();
        *known =
            if update["append"] == true { std::mem::take(known) } else { String::new() } + &text(&update["artifact"]);
    }
    artifacts
}

fn texts(task: &Value) -> BTreeMap<String, String> {
    list(&task["artifacts"]).iter().map(|artifact| (artifact["artifactId"].to_string(), text(artifact))).collect()
}

async fn streamed(probe: &Probe<'_>, name: &str) -> Result<Vec<Value>, Verdict> {
    let events = rest(probe.stream("SendStreamingMessage", scenario(name)).await?).await?;
    check!(!events.is_empty(), "the stream is empty");
    Ok(events)
}

cases! {
    "a stream starts with the task and ends with it": "3.1.2" Must, Silent, All => |probe| {
        if !probe.can("streaming") {
            return probe.refused("SendStreamingMessage", scenario("stream-001"), UNSUPPORTED).await.map(drop);
        }
        let events = streamed(probe, "stream-001").await?;
        need!(events[0]["message"].is_null(), "the agent answers with a message, not a task");
        let (task, last) = (&events[0]["task"], &events[events.len() - 1]);
        check!(task.is_object(), "it starts with {}", events[0]);
        check!(state(last) == state(&probe.get(task).await?), "it ends with {last}");
        check!(events[..events.len() - 1].iter().all(|event| !is_terminal(state(event))), "events follow a terminal state");
        for update in events.iter().filter_map(|event| event.get("statusUpdate").or(event.get("artifactUpdate"))) {
            check!((&update["taskId"], &update["contextId"]) == (&task["id"], &task["contextId"]), "{update} is of another task");
        }
    }

    "a direct message is a stream's only event": "3.1.2" Must, Section("7.2"), All => |probe| {
        let events = streamed(probe, "message-response").await?;
        need!(events[0]["message"].is_object(), "tck-message-response gives a task");
        check!(events.len() == 1, "{} follows it", events[1]);
    }

    "a stream's chunks add up to the artifact": "3.5.2" Must, Section("7.2.3"), All => |probe| {
        let events = streamed(probe, "stream-artifact-chunked").await?;
        need!(events[0]["task"].is_object() && !fold(&events).is_empty(), "tck-stream-artifact-chunked gives no artifact");
        let stored = texts(&probe.get(&events[0]["task"]).await?);
        check!(fold(&events) == stored, "the chunks give {:?}, and a read {stored:?}", fold(&events));
    }

    "a send's stream ends when input is needed": "11.7" Should, Section("7.2.2"), All => |probe| {
        probe.parked().await?;
        let events = streamed(probe, "input-required").await?;
        check!(state(&events[events.len() - 1]) == "INPUT_REQUIRED", "it ends with {}", events[events.len() - 1]);
        check!(!probe.wire.old || events[events.len() - 1]["final"] != false, "its last update is not final");
    }

    "only a stream's last update is final": "3.1.2" Must, Section("7.2.2"), All => |probe| {
        let events = streamed(probe, "stream-001").await?;
        for (index, event) in events.iter().enumerate().filter(|(_, event)| event["statusUpdate"].is_object()) {
            let is_final = if probe.wire.old { event["final"] == true } else { is_terminal(state(event)) };
            let last = index + 1 == events.len();
            check!(is_final == last || (last && !is_terminal(state(event))), "event {index} of {} is {event}", events.len());
        }
    }

    "a subscription starts with the task and ends with it": "3.1.6" Must, Silent, All => |probe| {
        let running = probe.running().await?;
        let events = rest(probe.stream("SubscribeToTask", id(&running)).await?).await?;
        check!(events.first().is_some_and(|first| first["task"]["id"] == running["id"]), "it starts with {:?}", events.first());
        check!(events.last().is_some_and(|last| is_terminal(state(last))), "it ends with {:?}", events.last());
    }

    "subscribers get the same events": "3.5.2" Must, Silent, All => |probe| {
        let parked = probe.parked().await?;
        let mut streams = Vec::new();
        for _ in 0..3 {
            let mut events = probe.stream("SubscribeToTask", id(&parked)).await?;
            first(&mut events).await?;
            streams.push(events);
        }
        // Closing one must not touch the others.
        drop(streams.remove(0));
        let done = probe.task(to_task("stream-artifact-chunked", &parked)).await?;
        let (one, two) = (rest(streams.remove(0)).await?, rest(streams.remove(0)).await?);
        check!(one == two, "one got {} events, and the other {} or other ones", one.len(), two.len());
        check!(one.last().is_some_and(|last| state(last) == state(&done)), "they end with {:?}", one.last());
    }

    "closing a stream does not stop the task": "3.5.2" Must, Silent, All => |probe| {
        let task = first(&mut probe.stream("SendStreamingMessage", scenario("delayed-complete")).await?).await?["task"].take();
        need!(matches!(state(&task), "SUBMITTED" | "WORKING"), "tck-delayed-complete does not keep the task working");
        let mut now = task.clone();
        while matches!(state(&now), "SUBMITTED" | "WORKING") {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            now = probe.get(&task).await?;
        }
        check!(!matches!(state(&now), "CANCELED" | "FAILED"), "it became {}", state(&now));
    }

    "an ended or unknown task has no subscription": "3.1.6" Must, Silent, All => |probe| {
        need!(probe.can("streaming"), "the card says that the agent does not stream");
        probe.refused("SubscribeToTask", json!({"id": unique()}), NOT_FOUND).await?;
        probe.refused("SubscribeToTask", id(&probe.completed().await?), UNSUPPORTED).await?;
    }
}

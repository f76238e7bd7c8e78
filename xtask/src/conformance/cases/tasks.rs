use futures_util::future::join;
use serde_json::{Value, json};

use super::probe::*;

/// What every dialect can say of a task.
fn essence(task: &Value) -> Value {
    let texts = |key: &str| list(&task[key]).iter().map(text).collect::<Vec<_>>();
    json!([task["id"], task["contextId"], state(task), texts("artifacts"), texts("history")])
}

cases! {
    "a task can be read again": "3.1.3" Must, Section("7.3"), All => |probe| {
        let sent = probe.completed().await?;
        let got = probe.get(&sent).await?;
        check!((&got["id"], &got["contextId"], state(&got)) == (&sent["id"], &sent["contextId"], "COMPLETED"), "got {got}");
    }

    "an unknown task is not found": "3.1.3" Must, Section("8.2"), All => |probe| {
        probe.refused("GetTask", json!({"id": unique()}), NOT_FOUND).await?;
        probe.refused("CancelTask", json!({"id": unique()}), NOT_FOUND).await?;
    }

    "historyLength keeps the latest messages": "3.2.4" Must, Section("7.3"), All => |probe| {
        let task = probe.task(to_task("input-required", &probe.parked().await?)).await?;
        let all = probe.get(&task).await?;
        need!(list(&all["history"]).len() > 1, "the server keeps no history");
        let one = probe.call("GetTask", with(id(&task), "historyLength", 1)).await?;
        check!(list(&one["history"]) == &list(&all["history"])[list(&all["history"]).len() - 1..], "got {}", one["history"]);
        let sent = probe.task(with(to_task("input-required", &task), "configuration.historyLength", 1)).await?;
        check!(list(&sent["history"]).len() <= 1, "a send gave {} messages", list(&sent["history"]).len());
    }

    "historyLength 0 gives no history": "3.2.4" Must, Lacks, All => |probe| {
        let task = probe.call("GetTask", with(id(&probe.completed().await?), "historyLength", 0)).await?;
        check!(list(&task["history"]).is_empty(), "got {}", task["history"]);
    }

    "a waiting task can be canceled": "3.1.5" Must, Section("7.4"), All => |probe| {
        let parked = probe.parked().await?;
        let (reply, stored) = (probe.call("CancelTask", id(&parked)).await?, probe.get(&parked).await?);
        check!(state(&reply) == "CANCELED" && state(&stored) == "CANCELED", "the reply says {}, and a read {}", state(&reply), state(&stored));
    }

    "a running task that is canceled stays so": "3.1.5" Must, Section("7.4"), All => |probe| {
        let running = probe.running().await?;
        need!(state(&probe.call("CancelTask", id(&running)).await?) == "CANCELED", "the agent did not stop at once");
        tokio::time::sleep(std::time::Duration::from_millis(2300)).await;
        let later = probe.get(&running).await?;
        check!(state(&later) == "CANCELED", "it went on to {}", state(&later));
    }

    "an ended task cannot be canceled": "3.1.5" Must, Section("8.2"), All => |probe| {
        probe.refused("CancelTask", id(&probe.completed().await?), NOT_CANCELABLE).await?;
    }

    "a cancel that races the end gives one end": "3.1.5" Must, Section("6.3"), All => |probe| {
        for delay in 0..12 {
            let mut events = probe.stream("SendStreamingMessage", scenario("stream-artifact-chunked")).await?;
            let task = first(&mut events).await?["task"].take();
            need!(task.is_object(), "the agent answers with a message, not a task");
            tokio::time::sleep(std::time::Duration::from_millis(delay * 4)).await;
            let cancel = || probe.wire.call("CancelTask", id(&task));
            let ((one, two), events) = join(join(cancel(), cancel()), rest(events)).await;
            let (stored, seen) = (probe.get(&task).await?, [Ok(task.clone()), one, two].into_iter().flatten().chain(events?));
            let ends: Vec<_> = seen.map(|it| state(&it).to_owned()).filter(|state| is_terminal(state)).collect();
            check!(ends.iter().all(|end| end == state(&stored)), "clients saw {ends:?}, and a read gives {}", state(&stored));
        }
    }

    "two messages at once lose neither silently": "3.4.3" Should, Silent, All => |probe| {
        let parked = probe.parked().await?;
        let messages = [to_task("input-required", &parked), to_task("input-required", &parked)];
        let send = |index: usize| probe.wire.call("SendMessage", messages[index].clone());
        let (one, two) = join(send(0), send(1)).await;
        check!(one.is_ok() || two.is_ok(), "both were refused");
        let task = probe.get(&parked).await?;
        need!(!list(&task["history"]).is_empty(), "the server keeps no history");
        for (params, accepted) in messages.iter().zip([one.is_ok(), two.is_ok()]) {
            let kept = list(&task["history"]).iter().any(|it| it["messageId"] == params["message"]["messageId"]);
            check!(kept == accepted, "a message was {}", if kept { "refused but kept" } else { "accepted but lost" });
        }
    }

    "every interface shows the same task": "5.1" Must, Section("3.4"), All => |probe| {
        need!(probe.target.wires.len() > 1, "the card lists one interface");
        let task = probe.get(&probe.task_in(scenario("artifact-text"), "COMPLETED").await?).await?;
        for other in probe.target.wires.iter().filter(|other| other.tenant == probe.wire.tenant) {
            let seen = Probe { target: probe.target, wire: other.clone() }.get(&task).await?;
            check!(essence(&seen) == essence(&task), "{} shows {}, not {}", other.name(), essence(&seen), essence(&task));
        }
    }
}

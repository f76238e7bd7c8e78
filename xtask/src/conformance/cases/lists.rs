use serde_json::{Value, json};

use super::probe::*;
use crate::conformance::wire::Binding;

/// Three tasks in one context, oldest first: two completed with an artifact around one that waits.
async fn three(probe: &Probe<'_>) -> Result<(Value, [Value; 3]), Verdict> {
    let first = probe.task_in(scenario("artifact-text"), "COMPLETED").await?;
    let next = async |name, wanted| {
        // Timestamps may have no more than milliseconds.
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        probe.task_in(with(scenario(name), "message.contextId", first["contextId"].clone()), wanted).await
    };
    let (second, third) = (next("input-required", "INPUT_REQUIRED").await?, next("artifact-text", "COMPLETED").await?);
    Ok((json!({"contextId": first["contextId"]}), [first, second, third]))
}

fn ids<'a>(tasks: impl IntoIterator<Item = &'a Value>) -> Vec<Value> {
    tasks.into_iter().map(|task| task["id"].clone()).collect()
}

cases! {
    "a list is latest first, and filters": "3.1.4" Must, Lacks, All => |probe| {
        let (context, [first, second, third]) = three(probe).await?;
        let listed = async |params| Ok::<_, Verdict>(ids(list(&probe.call("ListTasks", params).await?["tasks"])));
        check!(listed(context.clone()).await? == ids([&third, &second, &first]), "the context's tasks are not the three, latest first");
        check!(listed(with(context.clone(), "status", "TASK_STATE_COMPLETED")).await? == ids([&third, &first]), "the state filter is wrong");
        need!(second["status"]["timestamp"].is_string(), "the server's statuses have no timestamps");
        let since = listed(with(context.clone(), "statusTimestampAfter", second["status"]["timestamp"].clone())).await?;
        check!(since == ids([&third, &second]), "the time filter must keep a task of exactly that time, and drop older ones");
        probe.call("CancelTask", id(&second)).await?;
        check!(listed(context).await? == ids([&second, &third, &first]), "a task that changed did not move to the front");
    }

    "a list has pages": "3.1.4" Must, Lacks, All => |probe| {
        let (context, [first, second, third]) = three(probe).await?;
        let params = with(context, "pageSize", 2);
        let one = probe.call("ListTasks", params.clone()).await?;
        check!(ids(list(&one["tasks"])) == ids([&third, &second]) && one["totalSize"] == 3, "the first page is {one}");
        let two = probe.call("ListTasks", with(params, "pageToken", one["nextPageToken"].clone())).await?;
        check!(ids(list(&two["tasks"])) == ids([&first]), "the second page is {two}");
        let end = if probe.wire.binding == Binding::Grpc { Value::Null } else { json!("") };
        check!(two["nextPageToken"] == end, "the last page's token must be there and empty, not {}", two["nextPageToken"]);
    }

    "a list has artifacts only if asked": "3.1.4" Must, Lacks, All => |probe| {
        let task = probe.task(scenario("artifact-text")).await?;
        need!(!list(&task["artifacts"]).is_empty(), "tck-artifact-text gives no artifact");
        let context = json!({"contextId": task["contextId"]});
        check!(probe.call("ListTasks", context.clone()).await?["tasks"][0].get("artifacts").is_none(), "the field is there unasked");
        let asked = probe.call("ListTasks", with(context, "includeArtifacts", true)).await?;
        check!(asked["tasks"][0]["artifacts"] == task["artifacts"], "got {asked}");
    }

    "a list with bad parameters is refused": "3.3.2" Must, Lacks, All => |probe| {
        for params in [json!({"pageSize": -1}), json!({"historyLength": -1}), json!({"pageToken": "not a token"})] {
            probe.refused("ListTasks", params, INVALID).await?;
        }
    }
}

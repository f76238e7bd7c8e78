//! What is particular to a binding, and the form of every reply.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::probe::*;
use crate::conformance::wire::Binding::{JsonRpc, Rest};

async fn body(request: RequestBuilder) -> Result<Value, Verdict> {
    Ok(serde_json::from_slice(&request.send().await?.bytes().await?).unwrap_or_default())
}

cases! {
    "a request's id comes back with its type": "9.3" Must, Section("6.11"), Only(JsonRpc) => |probe| {
        for id in [json!(0), json!(42), json!("42")] {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": probe.wire.rpc_name("GetTask"), "params": {"id": unique()}});
            let response = body(probe.wire.raw_post("", request)).await?;
            check!(response["id"] == id, "sent {id}, got {}", response["id"]);
        }
    }

    "broken requests get JSON-RPC's codes": "9.5" Must, Section("8.1"), Only(JsonRpc) => |probe| {
        let get = probe.wire.rpc_name("GetTask");
        for (request, code) in [
            ("{\"jsonrpc\": ".to_owned(), -32700),
            (json!({"id": 1, "method": get, "params": {"id": "x"}}).to_string(), -32600),
            (json!({"jsonrpc": "2.0", "id": 1, "method": "NoSuchMethod", "params": {}}).to_string(), -32601),
            (json!({"jsonrpc": "2.0", "id": 1, "method": probe.wire.rpc_name("SendMessage"), "params": {"message": 5}}).to_string(), -32602),
        ] {
            let response = body(probe.wire.raw_post("", &request)).await?;
            check!(response["error"]["code"] == code, "{request} got {response}, not {code}");
        }
    }

    "an error has its ErrorInfo": "9.5" Should, Lacks, Only(JsonRpc) => |probe| {
        let refusal = probe.refused("GetTask", json!({"id": unique()}), NOT_FOUND).await?;
        check!(refusal.reason.as_deref() == Some(NOT_FOUND.0), "got {}", refusal.text);
    }

    "an error is a google.rpc.Status": "11.6" Must, Lacks, Only(Rest) => |probe| {
        let error = &body(probe.wire.raw(Method::GET, &format!("tasks/{}", unique()))).await?["error"];
        check!(error["code"] == 404 && error["message"].is_string() && error["details"].is_array(), "got {error}");
        let status = probe.wire.raw_post("message:send", "{\"message\": ").send().await?.status();
        check!(status == 400, "broken JSON got {status}");
    }

    "A2A's own media type is served": "11.1" Should, Lacks, Only(Rest) => |probe| {
        let request = probe.wire.raw(Method::POST, "message:send").header("content-type", "application/a2a+json");
        let response = request.body(scenario("complete-task").to_string()).send().await?;
        let stated = response.headers().get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default();
        check!(response.status().is_success() && stated.starts_with("application/a2a+json"), "got {} as {stated:?}", response.status());
    }

    "a subscription takes GET and POST": "11.3.2" Should, Silent, Only(Rest) => |probe| {
        need!(probe.can("streaming"), "the card says that the agent does not stream");
        let path = format!("tasks/{}:subscribe", probe.parked().await?["id"].as_str().unwrap_or_default());
        for verb in [Method::GET, Method::POST] {
            let response = probe.wire.raw(verb.clone(), &path).send().await?;
            let stated = response.headers().get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default();
            check!(stated.starts_with("text/event-stream"), "{verb} got {} as {stated:?}", response.status());
        }
    }

    "every reply is wholly in its dialect": "5.5" Must, Section("6"), All => |probe| {
        probe.call("SendMessage", scenario("artifact-text")).await?;
        let mut problems = probe.wire.problems.lock().expect("nothing panics with the lock").clone();
        problems.sort();
        problems.dedup();
        check!(problems.is_empty(), "{}", problems.join("; "));
    }
}

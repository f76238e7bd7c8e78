//! What dsh-a2a's users keep: their clients, their config and their tasks. The samples are of dsh-a2a 0.1.0.

use rustix::process::Signal;
use serde_json::{Value, json};
use test_services::{Gcs, Redis};

use crate::{acp::scripted, coding_agents::Model, support::*};

const ID: &str = "849da6b2-b3a3-40e0-9d64-6a3c42222696";
const SCOPE: &str = "02e0ccf225ae6cecbeb47b0f65d377383686b170cac2ff49a3721aea67916ade";

fn cordis(config: &str) -> String {
    let config: String = config.lines().map(|line| format!("        {line}\n")).collect();
    format!(
        "# Mon café\n- id: tool-web\n  disabled: !!js process.env.NO_WEB\n\n- insert:\n    - id: other\n      name: other\n      \
         config: {{port: !!js 1 + 1}}\n    - id: a2a\n      name: '@amaster.ai/dsh-a2a'\n      config:\n{config}"
    )
}

/// The config, with an agent that starts faster than dsh.
fn configured(file: impl AsRef<[u8]>) -> Setup {
    scripted("resume").args(&["--config", "cordis.patch.yml"]).file("work/cordis.patch.yml", file)
}

/// An event with its texts, ids and times taken out. Ids become numbers, so that sharing one shows.
fn shape(value: &Value, key: &str, ids: &mut Vec<Value>) -> Value {
    match value {
        Value::Object(fields) => {
            // dsh-a2a keeps no history, and the kinds of cached tokens depend on the model.
            let fields = fields.iter().filter(|(key, _)| *key != "history" && !key.starts_with("cache"));
            fields.map(|(key, value)| (key.clone(), shape(value, key, ids))).collect()
        }
        Value::Array(items) => items.iter().map(|item| shape(item, key, ids)).collect(),
        _ if ["id", "taskId", "messageId", "callId"].contains(&key) => {
            ids.push(value.clone());
            ids.iter().position(|id| id == value).into()
        }
        _ if ["kind", "reason", "state", "role", "mediaType", "final", "isError"].contains(&key) => value.clone(),
        Value::String(_) => "text".into(),
        _ => "number".into(),
    }
}

/// The different shapes in a stream, each once, the first and the last in their places.
fn shapes(events: &[Value]) -> (Value, Vec<String>, Value) {
    let all: Vec<_> = events.iter().map(|event| shape(event, "", &mut Vec::new())).collect();
    let middle: std::collections::BTreeSet<_> = all[1..all.len() - 1].iter().map(Value::to_string).collect();
    (all[0].clone(), middle.into_iter().collect(), all[all.len() - 1].clone())
}

fn tagged<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    let updates = events.iter().map(|event| event.get("statusUpdate").unwrap_or(event));
    updates.filter(|update| update["metadata"]["dshAgent"]["kind"] == kind).collect()
}

fn ending(task: &Value) -> (&str, &str) {
    (state(task), task["metadata"]["dshAgent"]["reason"].as_str().unwrap())
}

#[tokio::test]
#[ignore = "needs dsh: run `cargo xtask test`"]
async fn a_real_turn_has_the_shape_of_dsh_a2as() {
    let (model, redis) = (Model::start().await, Redis::start(&[]).await);
    let config =
        format!("enabled: true\nagent:\n  model: deepseek-flash\ntaskStore: redis\nredis:\n  url: {}", redis.url());
    let setup = model.dsh().without("--dsh").args(&["--config", "cordis.patch.yml"]).file("work/a.txt", "alpha");
    let server = setup.file("work/cordis.patch.yml", cordis(&config)).start().await;
    for version in ["1.0", "0.3"] {
        let stream = async |text: &str| match version {
            "1.0" => server.stream(in_context(version, text)).await.rest().await,
            _ => {
                let message = json!({"messageId": "1", "role": "user", "parts": [{"kind": "text", "text": text}]});
                Events::open(server.bare("message/stream", json!({"message": message}))).await.rest().await
            }
        };
        // The scripted model either reasons or calls a tool.
        let (thinking, calling) = (stream("@@say").await, stream(r#"@@tool read {"file_path":"a.txt"}"#).await);
        let both = [&thinking[..thinking.len() - 1], &calling[1..]].concat();
        let sample = String::from_utf8(sample(&format!("dsh-stream-{version}.sse"))).unwrap();
        let sample = sample.lines().filter_map(|line| line.strip_prefix("data: "));
        let mut sample: Vec<_> =
            sample.map(|data| serde_json::from_str::<Value>(data).unwrap()["result"].take()).collect();
        // As in the revisions before and after 0.1.0.
        sample.last_mut().unwrap().get_mut("final").into_iter().for_each(|last| *last = true.into());
        assert_eq!(shapes(&both), shapes(&sample));

        let id = |update: &Value| update["status"]["message"]["messageId"].clone();
        let ([start, end], fragments) = (&tagged(&thinking, "state-change")[..], tagged(&thinking, "text-content"))
        else {
            panic!()
        };
        assert!(id(start).is_null() && fragments.len() > 1 && fragments.iter().all(|fragment| id(fragment) == id(end)));
        assert_eq!(fragments.iter().map(|fragment| said(fragment)).collect::<String>(), said(end));
        let thoughts = tagged(&thinking, "thought");
        assert!(id(thoughts[0]) == id(thoughts[1]) && id(thoughts[0]) != id(end));
    }

    let first = server.send(in_context("kept", "@@say")).await;
    let server = server.crash().await;
    let second = server.send(reply_to(&first, "@@say")).await;
    assert!(said(&second).contains("turns=2") && second["artifacts"].is_null(), "{second}");
    assert_eq!(
        (second["history"].as_array().unwrap().len(), &second["metadata"]["usage"]["inputTokens"]),
        (4, &json!(100))
    );
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn a_conversation_ends_as_dsh_a2as_do() {
    let mut server = scripted("resume").args(&["--style", "conversation", "--shutdown-grace", "0"]).start().await;
    let first = server.say("permit").await;
    assert_eq!((ending(&first), said(&first)), (("INPUT_REQUIRED", "completed"), "[a id-reject_once]"));
    let next = server.stream(reply_to(&first, "max_tokens")).await.rest().await;
    assert_eq!((next.len(), state(&next[0]["task"]), tagged(&next, "state-change").len()), (3, "WORKING", 2));
    assert_eq!(
        (ending(last(&next)), &last(&next)["status"]["message"]),
        (("INPUT_REQUIRED", "max-tokens"), &Value::Null)
    );
    let canceled = server.cancel(&first).await;
    assert_eq!((ending(&canceled), said(&canceled)), (("CANCELED", "canceled"), "Task canceled by request."));

    assert_eq!(ending(&server.say("refusal").await), ("FAILED", "blocked"));
    assert_eq!(ending(&server.say("cancelled").await), ("CANCELED", "aborted"));
    let broken = server.say("error").await;
    assert_eq!((ending(&broken), &broken["metadata"]["error"]), (("FAILED", "error"), &json!(said(&broken))));
    let blank = server.say(" ").await;
    assert_eq!(
        (ending(&blank), said(&blank)),
        (("FAILED", "failed"), "dsh-a2a: message must contain at least one text part")
    );

    let (one, two) = tokio::join!(server.send(in_context("c", "one")), server.send(in_context("c", "two")));
    assert!(said(&one).contains("\"one\"") && said(&two).contains("\"two\""), "each gets its own answer");

    let mut waiting = server.stream(message("wait")).await;
    waiting.task().await;
    server.stop(Signal::TERM).await;
    let rest = waiting.rest().await;
    assert_eq!((ending(last(&rest)), said(last(&rest))), (("CANCELED", "canceled"), "Plugin unloaded."));
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn the_config_is_read_however_it_was_saved() {
    let card = async |file: Vec<u8>| {
        let server = configured(file).start().await;
        assert!(server.log().contains("\"other\""), "other entries are named");
        let card = body(server.get_path("/.well-known/agent.json").send().await.unwrap()).await;
        ["name", "description", "version", "url"].map(|key| card[key].as_str().unwrap().replace(&server.url, ""))
    };
    let defaults = card(cordis("enabled: true\ncwd: ''\nagent:\ncard: {name: ''}").into()).await;
    assert_eq!(defaults, ["dsh-a2a-agent", "DeepSeek Harness agent over A2A", "0.1.0", "/a2a"]);

    let clean = cordis(
        "enabled: true\nbasePath: /rpc # why not\ncard:\n  name: 助手\n  description: no\n  version: '1.0'\n  publicUrl: https://a.example",
    );
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\n\n"),
        clean.replace("basePath", "BASEPATH").replace("true", "True"),
        clean,
    ];
    for file in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(card(file).await, ["助手", "no", "1.0", "https://a.example/rpc"]);
    }
}

#[tokio::test]
async fn a_config_that_cannot_be_served_says_why() {
    for (file, why) in [
        (cordis("enabled: false"), "not enabled"),
        (cordis("port: 1"), "not enabled"),
        ("- insert:\n  - {id: x, name: y}".into(), "no entry"),
        (String::new(), "no entry"),
        (cordis("enabled: true") + "- {id: a2a, disabled: true}", "`disabled`"),
        (cordis("enabled: true\ngrpc:\n  enabled: true"), "the key grpc is not supported"),
        (cordis("enabled: true\ncard:\n  nmae: x"), "the key card.nmae is not supported"),
        (cordis("enabled: true\nport: !!js process.env.PORT"), "port is JavaScript"),
        (cordis("enabled: true\ncard: {version: 1.10}"), "put it in quotes"),
        (cordis("enabled: true\nport: 99999"), "port must be"),
        (cordis("enabled: true\ntaskStore: gcs"), "needs gcs.bucket"),
        (cordis("enabled: true\ntaskStore: filesystem"), "filesystem is not supported"),
        (cordis("enabled: true\nredis: {url: 'redis://:secret@x"), "line 13"),
    ] {
        let refusal = serve(&["--config", "cordis.patch.yml"]).file("work/cordis.patch.yml", file).refusal().await;
        assert!(refusal.contains(why) && !refusal.contains("secret"), "{why}: {refusal}");
    }
}

/// A sample under another id.
fn record(name: &str, id: &str) -> String {
    String::from_utf8(sample(name))
        .unwrap()
        .replace(serde_json::from_slice::<Value>(&sample(name)).unwrap()["id"].as_str().unwrap(), id)
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn records_in_redis_are_imported_at_the_first_start_and_by_hand() {
    let redis = Redis::start(&[]).await;
    let names = ["canceled", "failed", "input-required", "input-required-no-metadata", "working"];
    for name in names {
        redis.ask(&["SET", &format!("o[l]d:tasks:{name}"), &record(&format!("dsh-redis-{name}.json"), name)]).await;
    }
    for (scope, id) in [(SCOPE, "later"), (&"f".repeat(64), "anothers")] {
        redis.ask(&["SET", &format!("o[l]d:tasks:{scope}:{id}"), &record("dsh-later-redis.json", id)]).await;
    }
    redis.ask(&["SET", "o[l]d:tasks:torn", "{\"id\":"]).await;
    let before = redis.ask(&["GET", "o[l]d:tasks:working"]).await;

    let config = format!(
        "enabled: true\ntaskStore: redis\nredis: {{url: '{}', keyPrefix: 'o[l]d', ttlSeconds: 3000000000}}",
        redis.url()
    );
    let mut server = configured(cordis(&config)).start().await;
    assert!(server.log().contains("7 copied") && server.log().contains("tasks:torn"), "{}", server.log());
    assert_eq!(server.total().await, 6, "another scope's task stays apart");
    let get = async |id: &str| server.get(&json!({"id": id})).await;
    for (name, expected) in names.into_iter().zip(["CANCELED", "FAILED", "INPUT_REQUIRED", "INPUT_REQUIRED", "FAILED"])
    {
        assert_eq!(state(&get(name).await), expected);
    }
    assert!(said(&get("working").await).contains("still running when it was imported"));
    let mut later: Value = serde_json::from_str(&record("dsh-later-filesystem.json", "later")).unwrap();
    later.as_object_mut().unwrap().remove("_dshTaskList");
    assert_eq!(get("later").await, later);
    let continued = server.send(reply_to(&get("input-required").await, "and?")).await;
    assert!(said(&continued).contains("You: One file."), "{continued}");
    server.stop(Signal::TERM).await;
    assert!(!server.setup.start().await.log().contains("copied"));

    let setup = serve(&["--demo", "--store", "redb:tasks.redb"]);
    let args =
        ["import", "dsh-a2a", &format!("{}?prefix=o[l]d", redis.url()), "--store", "redb:tasks.redb", "--tenant", "t"];
    for report in ["6 copied, 0 already there, 2 unreadable\n", "0 copied, 6 already there, 2 unreadable\n"] {
        let (succeeded, stdout, stderr) = setup.run(&args).await;
        assert!(!succeeded && stdout == report && stderr.contains("tasks:torn"), "{stdout}{stderr}");
    }
    let server = setup.start().await;
    assert_eq!(
        (server.total().await, &server.result("ListTasks", json!({"tenant": "t"})).await["totalSize"]),
        (0, &json!(6))
    );
    assert_eq!(redis.ask(&["GET", "o[l]d:tasks:working"]).await, before);
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn records_in_a_bucket_are_upgraded_in_place_or_copied() {
    let (gcs, plain) = (Gcs::start().await, format!("tasks/{ID}/metadata.json.gz"));
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut zipped, record("dsh-later-redis.json", "scoped").as_bytes()).unwrap();
    let originals = [
        (plain.clone(), sample("dsh-gcs-metadata.json.gz")),
        (format!("tasks/{ID}/workspace.tar.gz"), b"files".into()),
        (format!("tasks/{SCOPE}/scoped/metadata.json.gz"), zipped.finish().unwrap()),
        (format!("tasks/{SCOPE}/{}.json", "0".repeat(64)), record("dsh-later-filesystem.json", "filed").into()),
    ];
    gcs.contents().objects.extend(originals.clone().map(|(name, bytes)| (name, (1 << 40, bytes.into()))));
    let changed = || {
        originals
            .iter()
            .filter(|(name, bytes)| gcs.contents().objects[name].1 != *bytes)
            .map(|it| &it.0)
            .collect::<Vec<_>>()
    };

    let copy = serve(&["--demo", "--store", "redb:tasks.redb"]);
    let (succeeded, report, _) =
        copy.run(&["import", "dsh-a2a", &gcs.url("tasks"), "--store", "redb:tasks.redb"]).await;
    assert!(succeeded && report.starts_with("3 copied") && changed().is_empty(), "{report}");

    let server = configured(cordis("enabled: true\ntaskStore: gcs\ngcs: {bucket: bucket}"));
    let setup = server.env("GOOGLE_BASE_URL", &gcs.endpoint).env("GOOGLE_BEARER_TOKEN", "dummy");
    assert!(setup.clone().with_callers().refusal().await.contains("--import-caller") && changed().is_empty());
    let server = setup.env("A2AD_TOKEN", "secret").start().await;
    let owner = server.calling_as("secret");
    assert_eq!((owner.total().await, changed()), (3, vec![&plain]));
    let task = owner.get(&json!({"id": ID})).await;
    assert_eq!((said(&task), &task["metadata"]["usage"]["cacheReadTokens"]), ("One file.", &json!(3)));
    assert_eq!(copy.start().await.get(&task).await, task);

    // What has been upgraded can still be copied out, and keeps its owner.
    assert!(copy.run(&["import", "dsh-a2a", &gcs.url("tasks"), "--store", "redb:second.redb"]).await.0);
    let second = copy.without("--store").without("redb:tasks.redb").args(&["--store", "redb:second.redb"]);
    assert_eq!(second.env("A2AD_TOKEN", "secret").start().await.calling_as("secret").get(&task).await, task);
}

//! What toolnexus's users keep: its client, their skills, MCP and their tasks.

use std::sync::{Arc, Mutex};

use a2a_host::{
    Caller, Outcome, Server, Skills, Turn,
    mcp::Mcp,
    runner::{RunResult, Runner},
};
use serde_json::{Value, json};

use crate::support::*;

const SKILL: &str = "---\n# A comment\nname: résumé\ndescription: >\n  Sums up\n  a text.\n---\n\nBe brief.\n\nVery.\n";

async fn python(script: &str, args: &[&str]) -> String {
    let mut command = tokio::process::Command::new(tool("toolnexus/bin/python"));
    let output = command.arg(repo("tests/sdk").join(script)).args(args).env_clear().output().await.unwrap();
    assert!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn mcp(server: &Client, method: &str, params: Value) -> reqwest::RequestBuilder {
    let request = server.post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
    request.header("accept", "application/json, text/event-stream")
}

#[tokio::test]
#[ignore = "needs toolnexus: run `cargo xtask test`"]
async fn the_real_client_gets_the_answer_or_the_failure() {
    let server =
        serve(&["--demo", "--skills", "skills"]).file("work/skills/a/SKILL.md", "---\nname: greet\n---").start().await;
    for (text, output, failed) in [
        ("héllo", "héllo", false),
        ("drip 3 50", &*numbers(3), false),
        ("reply hi", "hi", false),
        ("fail oops", "oops", true),
    ] {
        let report: Value = serde_json::from_str(&python("toolnexus_call.py", &[&server.url, text]).await).unwrap();
        assert_eq!((&report["tool"], &report["isError"]), (&json!("demo_greet"), &json!(failed)), "{report}");
        assert!(
            report["output"].as_str().is_some_and(|said| said == output || (failed && said.ends_with(output))),
            "{report}"
        );
    }
}

#[tokio::test]
async fn the_dialect_needs_no_id_and_gives_one_part() {
    let agent = |turn: Turn| async move {
        if turn.text() == "no" {
            return Ok(Outcome::Rejected("no".into()));
        }
        turn.artifact("log").write("noise").await?;
        turn.say("one ").await?;
        turn.say(a2a_host::Part::text("part").typed("text/markdown")).await?;
        Ok(Outcome::DONE)
    };
    let running = Server::new(agent).listen(":0").start().await.unwrap();
    let server = Client::new(running.url());
    let call = async |method, params| body(server.bare(method, params).send().await.unwrap()).await;
    let polled = async |text: &str| {
        let message =
            json!({"role": "user", "parts": [{"kind": "text", "text": text}], "contextId": "c", "taskId": "old"});
        let sent = call("SendMessage", json!({"message": message})).await["result"].take();
        assert_eq!((state(&sent), &sent["contextId"]), ("submitted", &json!("c")));
        let get = async || {
            Some(call("GetTask", json!({"id": sent["id"]})).await["result"].take())
                .filter(|task| state(task) != "working")
        };
        eventually("it has ended", get).await
    };
    let done = polled("hi").await;
    assert_eq!(
        (&done["artifacts"][0]["parts"], &done["artifacts"][1]),
        (&json!([{"kind": "text", "text": "one part"}]), &Value::Null)
    );
    assert_eq!(state(&polled("no").await), "failed");
    assert_eq!(call("GetTask", json!({"id": "nope"})).await["error"]["message"], "Task not found: nope");
    assert_eq!(call("SendMessage", json!({"message": message("1.0")})).await["error"]["code"], -32009);
}

#[tokio::test]
async fn a_hook_cannot_harm_a_task_and_callers_do_not_share_a_conversation() {
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    let runner = Runner::new(async |_, context| Ok(RunResult::from(context))).on_task(move |turn| {
        tell.send(turn.result.unwrap().text).unwrap();
        panic!("in the hook");
    });
    let running = Server::new(runner).listen(":0").start().await.unwrap();
    let server = Client::new(running.url());
    for (tenant, context, key) in
        [("", "c", "c"), ("t", "c", r#"["t","","c"]"#), ("", r#"["t","","c"]"#, r#"["","","[\"t\",\"\",\"c\"]"]"#)]
    {
        let sent = server.result("SendMessage", json!({"tenant": tenant, "message": in_context(context, "hi")})).await;
        assert_eq!((answer(&sent["task"]), &*told.recv().await.unwrap()), (key, key));
    }
}

#[test]
fn a_skill_is_read_however_it_was_saved() {
    let read = |name: &str, content: &[u8]| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), content).unwrap();
        let skill = Skills::load([&folder]).unwrap().0.pop()?;
        Some([skill.name, skill.description, skill.instructions])
    };
    let clean = read("SKILL.md", SKILL.as_bytes());
    assert_eq!(clean.clone().unwrap(), ["résumé", "Sums up a text.", "Be brief.\n\nVery."]);
    for saved in [
        SKILL.replace('\n', "\r\n"),
        format!("\u{feff}{SKILL}"),
        format!("\n\n{SKILL}"),
        SKILL.replace("name", "Name").replace("---", "--- "),
    ] {
        assert_eq!(read("skill.md", saved.as_bytes()), clean, "{saved:?}");
    }
    assert_eq!(
        read("SKILL.md", b"---\nname: 7\ndescription: Use when: asked\n---").unwrap(),
        ["7", "Use when: asked", ""]
    );
    let odd = read("SKILL.md", b"---\nname: on\nhint: a: b\ndescription: >\n  Say \"hi\"\n---");
    assert_eq!(odd.unwrap(), ["on", "Say \"hi\"", ""]);
    for broken in [&b"name: a"[..], b"---\nname: a", b"---\ndescription: a\n---", b"---\nname: \xe9\n---"] {
        assert_eq!(read("SKILL.md", broken), None);
    }
}

#[tokio::test]
async fn skills_are_found_ordered_and_filtered() {
    let files = [
        ("b", "b"),
        ("a/deep", "deep"),
        ("a", "a"),
        ("a/twin", "b"),
        (".dot", "dot"),
        ("node_modules/x", "x"),
        (".git", "git"),
    ];
    let setup = serve(&[
        "--demo",
        "--store",
        "memory",
        "--skills",
        "s",
        "--organization",
        "Us",
        "--organization-url",
        "https://us.example",
    ]);
    let setup = files.iter().fold(setup, |it, (path, name)| {
        it.file(&format!("work/s/{path}/SKILL.md"), format!("---\nname: {name}\ndescription: {path}\n---"))
    });
    std::os::unix::fs::symlink("..", setup.path("work/s/a/loop")).unwrap();
    let listed = async |setup: Setup| {
        let card = body(setup.start().await.get_path("/.well-known/agent-card.json").send().await.unwrap()).await;
        assert_eq!(card["provider"], json!({"organization": "Us", "url": "https://us.example"}));
        card["skills"].as_array().unwrap().iter().map(|skill| skill["description"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(listed(setup.clone()).await, [".dot", "a", "b", "a/deep"]);
    assert_eq!(listed(setup.args(&["--skill", "deep", "--skill", "unknown"])).await, ["a/deep"]);
    assert!(serve(&["--demo", "--skills", "nowhere"]).refusal().await.contains("cannot read the skills in nowhere"));
}

#[tokio::test]
#[ignore = "needs the MCP client: run `cargo xtask test`"]
async fn the_official_mcp_client_lists_and_calls_tools() {
    let server = serve(&["--demo", "--mcp", "--skills", "."]).file("work/SKILL.md", SKILL).start().await;
    assert_eq!(python("mcp_client.py", &[&format!("{}/mcp", server.url)]).await, "ok\n");
}

#[tokio::test]
async fn mcp_gets_only_the_latest_turns_answer() {
    let agent = |turn: a2a_host::Turn| async move {
        turn.say(turn.text()).await?;
        Ok(if turn.history().is_empty() { a2a_host::Outcome::ask("more?") } else { a2a_host::Outcome::DONE })
    };
    let server = a2a_host::Server::new(agent).mcp(|host| a2a_host::mcp::Mcp::new("a", "1").agent(host));
    let running = server.listen(":0").start().await.unwrap();
    let server = Client::new(running.url());
    let arguments = json!({"message": "second", "taskId": server.say("first").await["id"]});
    let reply = mcp(&server, "tools/call", json!({"name": "ask", "arguments": arguments})).send().await.unwrap();
    assert!(reply.text().await.unwrap().contains(r#""answer":"second""#));
}

#[tokio::test]
async fn mcp_activates_extensions_by_their_header() {
    let agent = |turn: a2a_host::Turn| async move { Ok(a2a_host::Outcome::reply(&*turn.extensions()[0])) };
    let mut server = a2a_host::Server::new(agent).mcp(|host| a2a_host::mcp::Mcp::new("a", "1").agent(host));
    server.profile().extensions = vec![a2a_host::types::v1::AgentExtension::new("urn:a", "")];
    let running = server.listen(":0").start().await.unwrap();
    let ask = mcp(&Client::new(running.url()), "tools/call", json!({"name": "ask", "arguments": {"message": "hi"}}));
    let reply = ask.header("a2a-extensions", "urn:b, urn:a").send().await.unwrap();
    assert!(reply.text().await.unwrap().contains(r#""answer":"urn:a""#));
}

#[tokio::test]
async fn mcp_is_off_by_default_is_guarded_and_cancels_when_its_client_leaves() {
    assert_eq!(mcp(&*demo().await, "tools/list", json!({})).send().await.unwrap().status(), 404);
    let server = serve(&["--demo", "--mcp"]).start().await;
    for (header, value) in [("origin", "https://evil.test"), ("host", "evil.test")] {
        assert_eq!(mcp(&server, "tools/list", json!({})).header(header, value).send().await.unwrap().status(), 403);
    }
    for meta in [json!({}), json!({"progressToken": 1})] {
        let held = mcp(&server, "tools/call", json!({"name": "ask", "arguments": {"message": "hold"}, "_meta": meta}));
        let working =
            async || server.result("ListTasks", json!({"status": "TASK_STATE_WORKING"})).await["tasks"].get(0).cloned();
        let task = tokio::select! {
            _ = async { held.send().await.unwrap().text().await } => panic!("it ended by itself"),
            task = eventually("it is working", working) => task,
        };
        server.until(&task, "CANCELED").await;
    }
}

#[tokio::test]
async fn tools_are_typed_filtered_and_reported_and_the_agent_sees_the_caller() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Half {
        of: u8,
    }
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = calls.clone();
    let tools = move |host: &_| {
        let half = async |Half { of }| if of % 2 == 0 { Ok((100 / of).to_string()) } else { Err("odd".into()) };
        let mcp =
            Mcp::new("sums", "1").only(["half", "ask"]).tool("half", "", half).tool("hidden", "", half).agent(host);
        mcp.on_call(move |call| log.lock().unwrap().push(call.is_error))
    };
    let agent = |turn: Turn| async move {
        Ok(Outcome::reply(
            a2a_host::Message::agent(&*turn.caller().name).and(a2a_host::Part::raw(vec![0], "image/png")),
        ))
    };
    let server =
        Server::new(agent).without_a2a().mcp(tools).router(|it| it.layer(axum::Extension(Caller::named("ci"))));
    let running = server.listen(":0").start().await.unwrap();
    let server = Client::new(running.url());
    assert_eq!(server.request("ListTasks", json!({})).send().await.unwrap().status(), 404);
    let call = async |method, params| body(mcp(&server, method, params).send().await.unwrap()).await;
    let tools = call("tools/list", json!({})).await["result"]["tools"].take();
    assert_eq!((&tools[0]["inputSchema"]["properties"]["of"]["maximum"], &tools[2]), (&json!(255), &Value::Null));
    for (of, text) in [(4, "25"), (3, "odd"), (0, "The tool failed unexpectedly."), (300, "Invalid arguments")] {
        let result = call("tools/call", json!({"name": "half", "arguments": {"of": of}})).await["result"].take();
        assert!(result["content"][0]["text"].as_str().unwrap().starts_with(text), "{result}");
    }
    assert_eq!(call("tools/call", json!({"name": "hidden"})).await["error"]["code"], -32602);
    let asked = call("tools/call", json!({"name": "ask", "arguments": {"message": "who?"}})).await;
    assert_eq!(asked["result"]["content"][0]["text"], "ci");
    assert_eq!(asked["result"]["content"][1], json!({"type": "image", "data": "AA==", "mimeType": "image/png"}));
    assert_eq!(*calls.lock().unwrap(), [false, true, true, true, false]);
}

#[tokio::test]
async fn its_file_store_is_imported() {
    let setup = serve(&["--demo", "--store", "redb:tasks.redb"]).file("work/old/half.json.tmp", "{");
    let states = ["completed", "failed", "input-required"];
    let stored = states.map(|state| sample(&format!("toolnexus-store-{state}.json")));
    let setup = (0..3).fold(setup, |setup, index| setup.file(&format!("work/old/{index}.json"), &stored[index]));
    let import = ["import", "toolnexus", "old", "--store", "redb:tasks.redb"];
    assert_eq!(setup.run(&import).await, (true, "3 copied, 0 already there, 0 unreadable\n".into(), String::new()));
    let setup = setup
        .file("work/old/running.json", r#"{"id":"r","status":{"state":"working"}}"#)
        .file("work/old/bad.json", "[]");
    let (succeeded, report, problems) = setup.run(&import).await;
    assert!(
        !succeeded && report == "1 copied, 3 already there, 1 unreadable\n" && problems.contains("bad.json"),
        "{report}{problems}"
    );

    let server = setup.start().await;
    for old in stored.map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap()) {
        let new = body(server.bare("GetTask", json!({"id": old["id"]})).send().await.unwrap()).await["result"].take();
        for path in ["/status/state", "/status/message/parts", "/artifacts"] {
            assert_eq!(new.pointer(path), old.pointer(path));
        }
    }
    assert_eq!(state(&server.get(&json!({"id": "r"})).await), "FAILED");
    assert!(
        setup
            .run(&["import", "toolnexus", "nowhere", "--store", "redb:other.redb"])
            .await
            .2
            .contains("cannot read nowhere")
    );
}

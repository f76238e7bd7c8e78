//! What HTTP and JSON-RPC look like.

use a2a_host::{Demo, Host, http};
use serde_json::{Value, json};

use crate::support::*;

const CARD: &str = "/.well-known/agent-card.json";

async fn send(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), body(response).await)
}

fn old_message(text: &str) -> Value {
    json!({"kind": "message", "messageId": "1", "role": "user", "parts": [{"kind": "text", "text": text}]})
}

#[tokio::test]
async fn the_card_is_hybrid_unless_1_0_is_named_and_can_be_cached() {
    let server = demo().await;
    for path in [CARD, "/.well-known/agent.json"] {
        let (_, hybrid) = send(server.get_path(path)).await;
        assert_eq!(
            (&hybrid["url"], &hybrid["protocolVersion"]),
            (&json!(format!("{}/a2a", server.url)), &json!("0.3"))
        );
        assert_eq!(hybrid["supportedInterfaces"][0]["protocolVersion"], "1.0");
        let (_, pure) = send(server.get_path(path).header("a2a-version", "1.0")).await;
        assert!(pure["url"].is_null() && pure["protocolVersion"].is_null());
        assert_eq!(
            (&pure["supportedInterfaces"], &pure["skills"]),
            (&hybrid["supportedInterfaces"], &hybrid["skills"])
        );
    }
    let first = server.get_path(CARD).send().await.unwrap();
    let headers = first.headers();
    assert!(headers["cache-control"].to_str().unwrap().contains("max-age=") && headers.contains_key("last-modified"));
    assert!(headers["vary"].to_str().unwrap().contains("A2A-Version"));
    let again = || server.get_path(CARD).header("if-none-match", &headers["etag"]);
    assert_eq!(again().send().await.unwrap().status(), 304);
    assert_eq!(again().header("a2a-version", "1.0").send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn the_router_nests_in_an_app_and_its_card_knows_where() {
    let router = http::router(Host::builder(Demo).start().await.unwrap(), http::Options::default()).unwrap();
    let url = host(axum::Router::new().nest("/agents/demo", router)).await;
    let client = Client::new(&format!("{url}/agents/demo"));
    let mut every_interface = crate::client::every_interface(&client.url).await;
    assert_eq!(every_interface.len(), 4);
    assert_eq!(every_interface.remove(3).ask("over REST").await.unwrap().text, "over REST");
    assert_eq!(send(client.get_path(CARD)).await.1["url"], format!("{}/a2a", client.url));
    assert_eq!(answer(&client.say("hi").await), "hi");
}

#[tokio::test]
async fn version_0_3_is_wholly_in_its_dialect() {
    let server = demo().await;
    let (_, sent) = send(server.bare("message/send", json!({"message": old_message("hi")}))).await;
    let task = &sent["result"];
    assert_eq!(
        (&task["kind"], state(task), &task["history"][0]["role"]),
        (&json!("task"), "completed", &json!("user"))
    );
    assert_eq!(task["artifacts"][0]["parts"], json!([{"kind": "text", "text": "hi"}]));
    assert_eq!(answer(&server.get(task).await), "hi", "both versions see one task");

    let finals = |events: &[Value]| events.iter().filter_map(|event| event["final"].as_bool()).collect::<Vec<_>>();
    let asked = Events::open(server.bare("message/stream", json!({"message": old_message("ask")}))).await.rest().await;
    assert_eq!((finals(&asked), state(&asked[2])), (vec![false, true], "input-required"));
    let watcher = Events::open(server.bare("tasks/resubscribe", json!({"id": asked[0]["id"]}))).await;
    let again = with(old_message("ask"), "taskId", asked[0]["id"].clone());
    let again = Events::open(server.bare("message/stream", json!({"message": again}))).await.rest().await;
    server.cancel(&asked[0]).await;
    assert_eq!((finals(&again), finals(&watcher.rest().await)), (vec![true], vec![false, false, true]));
}

#[tokio::test]
async fn the_version_comes_from_the_header_or_the_query() {
    let server = demo().await;
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "ListTasks"});
    let code = async |request| send(request).await.1["error"]["code"].as_i64();
    for (version, expected) in
        [("1.0", None), ("1.0.0", None), ("99.0", Some(-32009)), ("0.3", Some(-32601)), ("", Some(-32009))]
    {
        assert_eq!(code(server.post("/a2a", &list).header("a2a-version", version)).await, expected, "{version}");
    }
    for path in ["/", "/a2a", "/a2a/"] {
        assert_eq!(code(server.post(&format!("{path}?A2A-Version=1.0"), &list)).await, None);
    }
    let only_new = serve(&["--demo", "--versions", "1.0"]).start().await;
    assert_eq!(code(only_new.bare("message/send", json!({"message": old_message("hi")}))).await, Some(-32009));
    assert!(send(only_new.get_path(CARD)).await.1["url"].is_null());
}

#[tokio::test]
async fn bad_requests_get_their_error_and_change_nothing() {
    let server = demo().await;
    let call = async |text: &str| send(server.post("/a2a", text).header("a2a-version", "1.0")).await.1;
    for (text, code) in [
        ("{", -32700),
        ("", -32700),
        ("[]", -32600),
        (r#"{"id": 1, "method": "ListTasks"}"#, -32600),
        (r#"{"jsonrpc": "2.0", "id": {}, "method": "ListTasks"}"#, -32600),
        (r#"{"jsonrpc": "2.0", "id": 1, "method": 5}"#, -32600),
        (r#"{"jsonrpc": "2.0", "id": 1, "method": "Nope"}"#, -32601),
        (r#"{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": "hi"}"#, -32602),
        (r#"{"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": "none"}}"#, -32001),
    ] {
        assert_eq!(call(text).await["error"]["code"], code, "{text}");
    }
    for id in [json!(0), json!(42), json!("42")] {
        assert_eq!(call(&json!({"jsonrpc": "2.0", "id": id, "method": "ListTasks"}).to_string()).await["id"], id);
    }
    for (key, value, field) in [
        ("parts", json!([]), "message.parts"),
        ("parts", json!([{"raw": "***"}]), "message.parts[0].raw"),
        ("role", json!("user"), "message.role"),
        ("messageId", Value::Null, "message.messageId"),
    ] {
        let error = server.refused(with(message("hi"), key, value)).await;
        assert_eq!((&error["code"], &error["data"][1]["fieldViolations"][0]["field"]), (&json!(-32602), &json!(field)));
    }
    assert_eq!(server.total().await, 0);
}

#[tokio::test]
async fn a_web_page_cannot_drive_the_agent() {
    let server = demo().await;
    let call = || server.request("SendMessage", json!({"message": message("hi")}));
    assert_eq!(send(call().header("origin", "https://evil.test")).await.0, 403);
    assert_eq!(send(call().header("host", "evil.test")).await.0, 403);
    assert_eq!(send(server.get_path(CARD).header("host", "evil.test")).await.0, 403);
    for content_type in [Some("text/plain"), Some("application/x-www-form-urlencoded"), None] {
        let mut request = call().build().unwrap();
        request.headers_mut().remove("content-type");
        request.headers_mut().extend(content_type.map(|it| (reqwest::header::CONTENT_TYPE, it.parse().unwrap())));
        assert_eq!(body(server.http.execute(request).await.unwrap()).await["error"]["code"], -32005);
    }
    assert_eq!(server.total().await, 0);
    assert_eq!(send(call().header("origin", &server.url)).await.0, 200);
}

#[tokio::test]
async fn large_files_pass_and_limits_are_named() {
    let server = demo().await;
    let file = |bytes: usize| with(message(""), "parts", json!([{"raw": "QUJD".repeat(bytes / 3), "filename": "f"}]));
    let sent = file(5_000_000);
    assert_eq!(server.get(&server.send(sent.clone()).await).await["artifacts"][0]["parts"], sent["parts"]);

    let (status, refused) = send(server.request("SendMessage", json!({"message": file(13 << 20)}))).await;
    assert!(status == 413 && refused["error"]["message"].as_str().unwrap().contains("16777216"), "{refused}");
    let deep = format!(r#"{{"jsonrpc": "2.0", "x": {}{}}}"#, "[".repeat(10_000), "]".repeat(10_000));
    assert!(send(server.post("/a2a", deep)).await.1["error"]["message"].as_str().unwrap().contains("100 levels"));
}

#[tokio::test]
async fn data_comes_back_value_for_value() {
    let server = demo().await;
    let data = r#"{"big":123456789012345678901234567890,"exact":0.10,"none":null}"#;
    let request = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{{"message":{{"message_id":"m","role":"ROLE_USER",
            "context_id":null,"later":1,"metadata":{data},"parts":[{{"data":{data}}}]}}}}}}"#
    );
    let sent = server.post("/a2a?A2A-Version=1.0", request).send().await.unwrap().text().await.unwrap();
    let id = &serde_json::from_str::<Value>(&sent).unwrap()["result"]["task"]["id"];
    let stored = server.bare("tasks/get", json!({"id": id})).send().await.unwrap().text().await.unwrap();
    assert_eq!((sent.matches(data).count(), stored.matches(data).count()), (3, 3));
}

#[tokio::test]
async fn a_silent_stream_gets_comments_unless_they_are_off() {
    for (period, expected) in [("20ms", true), ("0", false)] {
        let server = serve(&["--demo", "--keep-alive", period]).start().await;
        let (mut events, mut commented) = (server.stream(message("drip 1 500")).await, false);
        assert!(events.block().await.unwrap().contains("TASK_STATE_SUBMITTED"));
        while let Some(block) = events.block().await {
            commented |= block.starts_with(':');
        }
        assert_eq!(commented, expected);
    }
}

#[tokio::test]
async fn a_preflight_is_allowed_only_from_a_listed_origin() {
    let server = serve(&["--demo", "--allow-origin", "https://app.test"]).start().await;
    for path in ["/a2a", "/a2a/rest/message:send"] {
        for (origin, allowed) in [("https://app.test", true), ("https://evil.test", false)] {
            let preflight = server.http.request(reqwest::Method::OPTIONS, format!("{}{path}", server.url));
            let preflight = preflight.header("origin", origin).header("access-control-request-method", "POST");
            let response =
                preflight.header("access-control-request-headers", "a2a-version,a2a-extensions").send().await.unwrap();
            assert_eq!(response.headers().get("access-control-allow-origin").is_some_and(|it| it == origin), allowed);
            assert_eq!(response.headers()["access-control-allow-headers"], "a2a-version,a2a-extensions");

            let response = server.request("ListTasks", json!({})).header("origin", origin).send().await.unwrap();
            assert_eq!(
                (response.status() == 200, response.headers().contains_key("access-control-allow-origin")),
                (allowed, allowed)
            );
        }
    }
}

#[tokio::test]
async fn the_card_works_through_a_proxy_with_a_path_prefix() {
    let proxy = Proxy::bind().await;
    let public = format!("{}/agents/x", proxy.url);
    let server = serve(&["--demo", "--public-url", &public]).start().await;
    proxy.forward(&server.url, Meddling { strip_prefix: "/agents/x", ..Meddling::default() });
    let clients = crate::client::every_interface(&public).await;
    assert_eq!(clients.len(), 4, "gRPC cannot be reached under a path, so it is not listed");
    for client in clients {
        assert!(client.interface().url.starts_with(&public));
        assert_eq!(client.ask("hi").await.unwrap().text, "hi");
    }
}

#[tokio::test]
async fn comments_keep_a_silent_stream_open_behind_an_idle_limit() {
    for (period, survives) in [("50ms", true), ("0", false)] {
        let (server, proxy) = (serve(&["--demo", "--keep-alive", period]).start().await, Proxy::bind().await);
        proxy.forward(
            &server.url,
            Meddling { idle_limit: Some(std::time::Duration::from_secs(1)), ..Meddling::default() },
        );
        let request =
            Client::new(&proxy.url).request("SendStreamingMessage", json!({"message": message("drip 1 2500")}));
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["x-accel-buffering"], "no");
        assert_eq!(response.text().await.is_ok(), survives);
    }
}

#[tokio::test]
async fn the_card_lists_exactly_what_is_served() {
    let server = serve(&["--demo", "--rest", "false", "--grpc", "false", "--push", "off"]).start().await;
    let (_, card) = send(server.get_path(CARD)).await;
    assert_eq!(
        (card["supportedInterfaces"].as_array().unwrap().len(), &card["capabilities"]["pushNotifications"]),
        (2, &json!(false))
    );
    for path in ["/a2a/rest/message:send", "/lf.a2a.v1.A2AService/GetTask"] {
        assert_eq!(server.post(path, "{}").send().await.unwrap().status(), 404);
    }
    assert_eq!(server.call("ListTaskPushNotificationConfigs", json!({"taskId": "t"})).await["error"]["code"], -32003);
    assert_eq!(server.call("GetExtendedAgentCard", json!({})).await["error"]["code"], -32004);
}

#[tokio::test]
async fn rest_names_its_faults_and_is_guarded_like_the_rest() {
    let server = demo().await;
    let new = |request: reqwest::RequestBuilder| send(request.header("a2a-version", "1.0"));
    let (status, refused) = new(server.get_path("/a2a/rest/tasks?pageSize=many")).await;
    assert_eq!((status, &refused["error"]["details"][1]["fieldViolations"][0]["field"]), (400, &json!("pageSize")));
    assert_eq!(new(server.get_path("/a2a/rest/message:send")).await.0, 405);
    assert_eq!(new(server.get_path("/a2a/rest/a/b/c")).await.0, 404);
    assert_eq!(
        send(server.get_path("/a2a/rest/tasks")).await.1["error"]["details"][0]["reason"],
        "VERSION_NOT_SUPPORTED"
    );
    assert_eq!(new(server.get_path("/a2a/rest/tasks").header("host", "evil.test")).await.0, 403);
    let form = server.http.post(format!("{}/a2a/rest/message:send", server.url)).header("content-type", "text/plain");
    assert_eq!(new(form.body(json!({"message": message("hi")}).to_string())).await.0, 400);
    let grpc_from_a_page = server.http.post(format!("{}/lf.a2a.v1.A2AService/ListTasks", server.url));
    let response = grpc_from_a_page.header("content-type", "application/grpc").body(vec![0; 5]).send().await.unwrap();
    assert_eq!(response.headers()["grpc-status"], "3");
    assert_eq!(server.total().await, 0);
}

#[tokio::test]
async fn tenants_keep_their_tasks_apart_on_every_binding() {
    let server = serve(&["--demo", "--tenant", "v1"]).start().await;
    for client in crate::client::every_interface(&server.url).await.into_iter().take(3) {
        client.ask("hi").await.unwrap();
    }
    assert_eq!(server.result("ListTasks", json!({"tenant": "v1"})).await["totalSize"], 3);
    assert_eq!(server.total().await, 0);
    assert_eq!(send(server.get_path("/a2a/rest/other/tasks?A2A-Version=1.0")).await.1["totalSize"], 0);
}

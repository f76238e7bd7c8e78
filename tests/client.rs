//! The client crate, against this server and against servers that misbehave.

use std::{
    convert::Infallible,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use a2a_host::{
    Caller, Demo, Message, Outcome, Part, Server, Turn,
    client::{Builder, Client, Error, Events},
    types::{
        ErrorKind, Metadata,
        v1::{AgentExtension, AgentSkill, StreamResponse, TaskState},
    },
};
use axum::{
    Router,
    body::Body,
    extract::Request,
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::support::{Meddling, Proxy, demo, host, numbers, serve, with};

/// A client for each interface of the card, in its order.
pub async fn every_interface(url: &str) -> Vec<Client> {
    each_with(url, |builder| builder).await
}

pub async fn each_with(url: &str, adjust: fn(Builder) -> Builder) -> Vec<Client> {
    let mut clients = Vec::new();
    for interface in &Client::connect(url).await.unwrap().card().supported_interfaces {
        let builder = Client::builder(url)
            .binding(&interface.protocol_binding)
            .version(interface.protocol_version.parse().unwrap());
        clients.push(adjust(builder).connect().await.unwrap());
    }
    clients
}

/// The text of a stream's chunks, as a client that prints them would have it, and the last state.
async fn printed(mut events: Events) -> Result<(String, TaskState), Error> {
    let mut text = String::new();
    while let Some(event) = events.next().await.transpose()? {
        match event {
            StreamResponse::ArtifactUpdate(update) => text += &update.artifact.text(),
            StreamResponse::Task(task) => text.extend(task.artifacts.iter().map(|artifact| artifact.text())),
            _ => {}
        }
    }
    Ok((text, events.task().status.state))
}

#[tokio::test]
async fn every_interface_of_the_card_answers_wherever_the_answer_is() {
    let server = demo().await;
    let clients = every_interface(&server.url).await;
    assert_eq!((clients.len(), Client::connect(&server.url).await.unwrap().interface()), (6, clients[0].interface()));
    for client in clients {
        assert_eq!(client.ask("in an artifact").await.unwrap().text, "in an artifact");
        assert_eq!(client.ask("reply directly").await.unwrap().text, "directly");
        let question = client.ask("approve").await.unwrap();
        assert_eq!((&*question.text, question.waits()), ("approve?", true));
        assert_eq!(client.ask(question.follow_up("yes")).await.unwrap().text, "yes");
        assert!(client.ask("fail oops").await.unwrap_err().to_string().ends_with("is failed: oops"));
        assert_eq!(client.get("a/b?c#d:cancel é").await.unwrap_err().to_string(), "Task not found: a/b?c#d:cancel é");

        let marked = Part { metadata: Some(Metadata::default().with("k", 1)), ..Part::url("file:///a").named("a") };
        let large = Part::raw(vec![0xFF; 5_000_000], "image/png").named("é.png");
        let message = Message::user(Part::data(json!([1, null, {"a": 0.5}]))).and(large).and(marked).and("");
        assert!(client.ask(message.clone()).await.unwrap().parts == message.parts, "{:?}", client.interface());
        let error = client.send(Message::user("x".repeat(17 << 20))).await.unwrap_err();
        assert!(error.kind() == Some(ErrorKind::TooLarge) && error.to_string().contains("16777216"), "{error:?}");
        let Error::Protocol(error) = client.send(Message { parts: Vec::new(), ..Message::user("") }).await.unwrap_err()
        else {
            panic!()
        };
        assert_eq!(error.field(), Some("message.parts"));
    }
}

#[tokio::test]
async fn extensions_and_the_extended_card_work_on_every_interface() {
    let agent =
        |turn: Turn| async move { Ok(Outcome::reply(format!("{:?} for {}", turn.extensions(), turn.caller().name))) };
    let name_caller = async |mut request: Request| {
        let name = request.headers().get("x-name").map(|name| Caller::named(name.to_str().unwrap()));
        request.extensions_mut().insert(name.unwrap_or_default());
        request
    };
    let mut server = Server::new(agent)
        .extended_card(|caller, card| card.skills.push(AgentSkill::new(caller.name.clone(), "Private")));
    server.profile().extensions =
        vec![AgentExtension { required: true, ..AgentExtension::new("urn:a", "") }, AgentExtension::new("urn:b", "")];
    let server = server
        .router(move |it| it.layer(axum::middleware::map_request(name_caller)))
        .listen("127.0.0.1:0")
        .start()
        .await
        .unwrap();
    for client in every_interface(server.url()).await {
        assert_eq!(client.ask("hi").await.unwrap_err().kind(), Some(ErrorKind::ExtensionSupportRequired));
        assert_eq!(client.extended_card().await.unwrap_err().kind(), Some(ErrorKind::Unauthenticated));
    }
    for client in each_with(server.url(), |it| it.extension("urn:a").extension("urn:c").header("x-name", "ada")).await {
        assert_eq!(client.ask("hi").await.unwrap().text, r#"["urn:a"] for ada"#);
        let card = client.extended_card().await.unwrap();
        assert!(card.skills[1].name == "ada" && card.supported_interfaces.contains(client.interface()));
    }
}

#[tokio::test]
async fn a_stream_that_keeps_being_cut_neither_loses_nor_repeats_text() {
    let (server, proxy) = (demo().await, Proxy::bind().await);
    proxy.forward(&server.url, Meddling::default());
    let card = Client::connect(&proxy.url).await.unwrap().card().clone();
    proxy.forward(&server.url, Meddling { cut_after: Some(3500), ..Meddling::default() });
    for interface in &card.supported_interfaces {
        let builder = Client::builder(&proxy.url).card(card.clone()).binding(&interface.protocol_binding);
        let client = builder.version(interface.protocol_version.parse().unwrap()).connect().await.unwrap();
        for text in ["drip 60 5", "stream 60"] {
            let before = proxy.connections.load(SeqCst);
            assert_eq!(
                printed(client.stream(text).await.unwrap()).await.unwrap(),
                (numbers(60), TaskState::Completed),
                "{interface:?}"
            );
            assert!(proxy.connections.load(SeqCst) > before, "it was cut");
        }
    }
    assert_eq!(server.total().await, 12);
}

#[tokio::test]
async fn a_stream_outlives_its_server() {
    let (server, proxy) = (demo().await, Proxy::bind().await);
    proxy.forward(&server.url, Meddling::default());
    let events = Client::connect(&proxy.url).await.unwrap().stream("hold").await.unwrap();
    let restart = async {
        let server = server.crash().await;
        proxy.forward(&server.url, Meddling::default());
        server
    };
    assert_eq!(tokio::join!(printed(events), restart).0.unwrap().1, TaskState::Failed);
}

#[tokio::test]
async fn a_send_whose_reply_is_lost_is_repeated_only_if_the_server_recognises_it() {
    let (server, proxy) = (serve(&["--demo"]).start().await, Proxy::bind().await);
    proxy.forward(&server.url, Meddling::default());
    let mut card = Client::connect(&proxy.url).await.unwrap().card().clone();
    proxy.forward(&server.url, Meddling { cut_after: Some(10), ..Meddling::default() });
    for (tasks, connections) in [(1, 3), (2, 1)] {
        let before = proxy.connections.load(SeqCst);
        let client = Client::builder(&proxy.url).card(card.clone()).retries(2).connect().await.unwrap();
        assert!(matches!(client.send("hi").await, Err(Error::Interrupted(_))));
        assert_eq!((server.total().await, proxy.connections.load(SeqCst) - before), (tasks, connections));
        card.capabilities.extensions.clear();
    }
}

/// A 1.0 JSON-RPC server whose replies `reply` makes, from the number of the request.
async fn fake(reply: impl Fn(usize) -> Response + Send + Sync + 'static) -> Builder {
    let (reply, count) = (Arc::new(reply), Arc::new(AtomicUsize::new(0)));
    let card =
        json!({"supportedInterfaces": [{"url": "/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]})
            .to_string();
    let router = Router::new().route("/.well-known/agent-card.json", get(card));
    Client::builder(&host(router.route("/rpc", post(async move || reply(count.fetch_add(1, SeqCst))))).await).retries(1)
}

fn result(result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "result": result}).to_string()
}

fn task(state: &str) -> Value {
    json!({"id": "t", "status": {"state": format!("TASK_STATE_{state}")}})
}

fn sse(body: impl Into<Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}

#[tokio::test]
async fn a_broken_stream_is_an_error_and_never_an_empty_success() {
    let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32004, "message": "no"}});
    let working = format!("data: {}\n\n", result(json!({"task": task("WORKING")})));
    for (body, is_stream, expected) in [
        (error.to_string(), false, "no"),
        (format!("data: {error}\n\n"), true, "no"),
        (format!("{working}event: error\ndata: {error}\n\n"), true, "no"),
        (format!("{working}data: {{\"result\": 5}}\n\n"), true, "not usable"),
        (String::new(), true, "no event"),
        (working.trim_end().to_owned(), true, "no event"),
        ("<html>".to_owned(), false, "not usable"),
    ] {
        let client = fake(move |_| if is_stream { sse(body.clone()) } else { body.clone().into_response() })
            .await
            .connect()
            .await
            .unwrap();
        let error = async { printed(client.stream("hi").await?).await }.await.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }

    // Cut while working. The server then has no stream for the task, which has ended.
    let ended = with(task("COMPLETED"), "artifacts", json!([{"artifactId": "a", "parts": [{"text": "all"}]}]));
    let replies = move |count| match count {
        0 => sse(working.clone()),
        1 => error.to_string().into_response(),
        _ => result(ended.clone()).into_response(),
    };
    let events = fake(replies).await.connect().await.unwrap().stream("hi").await.unwrap();
    assert_eq!(printed(events).await.unwrap(), ("all".into(), TaskState::Completed));
}

#[tokio::test]
async fn events_are_the_same_however_they_are_framed() {
    let chunk =
        json!({"artifactUpdate": {"taskId": "t", "artifact": {"artifactId": "a", "parts": [{"text": "é\n🦀"}]}}});
    let events =
        [json!({"task": task("WORKING")}), chunk, json!({"statusUpdate": with(task("COMPLETED"), "taskId", "t")})];
    let lines = events.map(|event| {
        format!(": hello\n\nretry: 5\nevent: message\ndata:{}\n\n", result(event).replacen(',', ",\ndata: ", 2))
    });
    for ending in ["\n", "\r\n", "\r"] {
        let bytes = format!("\u{FEFF}{}", lines.concat()).replace('\n', ending).into_bytes();
        let trickle = move |_| {
            let slowly = stream::iter(bytes.clone()).then(async |byte| {
                tokio::task::yield_now().await;
                Ok::<_, Infallible>(vec![byte])
            });
            sse(Body::from_stream(slowly))
        };
        let events = fake(trickle).await.connect().await.unwrap().stream("hi").await.unwrap();
        assert_eq!(printed(events).await.unwrap(), ("é\n🦀".into(), TaskState::Completed), "{ending:?}");
    }
}

#[tokio::test]
async fn an_endless_line_is_an_error_at_the_limit() {
    let endless = |_| sse(Body::from_stream(stream::repeat(Ok::<_, Infallible>("x".repeat(65536)))));
    let client = fake(endless).await.size_limit(1 << 20).connect().await.unwrap();
    for error in [client.stream("hi").await.unwrap_err(), client.send("hi").await.unwrap_err()] {
        assert!(error.to_string().contains("limit of 1048576 bytes"), "{error}");
    }
}

#[tokio::test]
async fn there_is_no_deadline() {
    let server = Server::new(Demo).listen("127.0.0.1:0").http(|http| http.keep_alive = None).start().await.unwrap();
    for client in every_interface(server.url()).await.into_iter().take(3) {
        let (events, asking) = (client.stream("drip 3 600000").await.unwrap(), client.ask("drip 3 600000"));
        // Half an hour passes, in jumps, between turns of the real clock.
        let jumps = async {
            loop {
                tokio::time::sleep(Duration::from_millis(30)).await;
                tokio::time::pause();
                tokio::time::advance(Duration::from_secs(300)).await;
                tokio::time::resume();
            }
        };
        tokio::select! {
            () = jumps => {}
            (streamed, asked) = async { tokio::join!(printed(events), asking) } => {
                assert_eq!((streamed.unwrap().0, asked.unwrap().text), (numbers(3), numbers(3)));
            }
        }
    }
}

#[tokio::test]
async fn a_busy_server_is_tried_again_and_one_that_does_not_wait_is_polled() {
    let done =
        with(task("COMPLETED"), "history", json!([{"role": "ROLE_AGENT", "parts": [{"text": "in the history"}]}]));
    let replies = move |count| match count {
        0 => axum::http::StatusCode::TOO_MANY_REQUESTS.into_response(),
        1 => result(json!({"task": task("SUBMITTED")})).into_response(),
        _ => result(done.clone()).into_response(),
    };
    assert_eq!(fake(replies).await.connect().await.unwrap().ask("hi").await.unwrap().text, "in the history");
}

#[tokio::test]
async fn credentials_stay_with_their_origin_unless_another_is_trusted() {
    let seen = Arc::<Mutex<Vec<bool>>>::default();
    let log = seen.clone();
    let record = async move |headers: HeaderMap| {
        log.lock().unwrap().push(headers.contains_key("authorization") || headers.contains_key("x-key"));
        result(task("WORKING"))
    };
    let elsewhere = host(Router::new().fallback(record)).await;
    let card = |url: &str| {
        json!({"supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]})
            .to_string()
    };
    let router = Router::new().route("/away.json", get(card(&elsewhere))).route("/redirect.json", get(card("/rpc")));
    let home = host(router.route("/rpc", post(axum::response::Redirect::temporary(&elsewhere)))).await;
    let client =
        |card: &str| Client::builder(&format!("{home}/{card}.json")).bearer("secret").header("x-key", "secret");

    client("away").connect().await.unwrap().get("t").await.unwrap();
    client("redirect").connect().await.unwrap().get("t").await.unwrap_err();
    client("away").trust_origin(&elsewhere).connect().await.unwrap().get("t").await.unwrap();
    assert_eq!(*seen.lock().unwrap(), [false, true]);
}

//! Push notifications, to receivers on loopback.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::*;

pub struct Receiver {
    url: String,
    /// Every request, with the status that it got.
    pub requests: Arc<Mutex<Vec<(HeaderMap, Value, u16)>>>,
    /// What to answer. `None` holds the request.
    pub status: watch::Sender<Option<u16>>,
}

impl Receiver {
    pub async fn start(status: Option<u16>) -> Self {
        let (requests, (status, answers)) = (Arc::<Mutex<Vec<_>>>::default(), watch::channel(status));
        let log = requests.clone();
        let receive = async move |headers: HeaderMap, body: String| {
            let status = answers.clone().wait_for(Option::is_some).await.map_or(200, |status| status.unwrap());
            log.lock().unwrap().push((headers, serde_json::from_str(&body).unwrap(), status));
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")])
        };
        Self { url: host(Router::new().fallback(post(receive))).await, requests, status }
    }

    pub fn config(&self) -> Value {
        json!({"url": format!("{}/hook?key=secret-query", self.url), "token": "secret-token", "authentication": {"scheme": "Bearer", "credentials": "secret-credentials"}})
    }

    fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// What was accepted, once that includes a terminal state.
    pub async fn all(&self) -> Vec<Value> {
        let ended = async || {
            let requests = self.requests.lock().unwrap();
            let bodies: Vec<_> = requests.iter().filter(|it| it.2 == 200).map(|it| it.1.clone()).collect();
            let (last, is_reply) =
                bodies.last().map(|it| (it.to_string().to_lowercase(), it["message"].is_object()))?;
            (is_reply || last.contains("completed") || last.contains("failed")).then_some(bodies)
        };
        eventually("the last notification arrives", ended).await
    }
}

pub fn allowing() -> Setup {
    serve(&["--demo", "--push", "allowed", "--push-allow", "127.0.0.1"]).env("A2AD_LOG", "trace")
}

pub async fn send(server: &Daemon, text: &str, receiver: &Receiver, at_once: bool) -> Value {
    let configuration = json!({"taskPushNotificationConfig": receiver.config(), "returnImmediately": at_once});
    server.result("SendMessage", json!({"message": message(text), "configuration": configuration})).await["task"].take()
}

pub fn story(bodies: &[Value]) -> Vec<&str> {
    bodies.iter().map(|body| body.get("statusUpdate").map_or("output", state)).collect()
}

#[tokio::test]
async fn a_webhook_gets_its_credentials_and_its_version_and_no_burst() {
    let (server, new, old) =
        (allowing().start().await, Receiver::start(Some(200)).await, Receiver::start(Some(200)).await);
    send(&server, "stream 5000", &new, false).await;
    let bodies = new.all().await;
    assert_eq!((story(&bodies), chunks(&bodies)), (vec!["WORKING", "output", "COMPLETED"], vec![&*numbers(5000)]));

    let config =
        with(old.config(), "authentication", json!({"schemes": ["Bearer"], "credentials": "secret-credentials"}));
    let message = json!({"messageId": "1", "role": "user", "parts": [{"kind": "text", "text": "hi"}]});
    server
        .bare("message/send", json!({"message": message, "configuration": {"pushNotificationConfig": config}}))
        .send()
        .await
        .unwrap();
    let bodies = old.all().await;
    assert_eq!(
        bodies.iter().map(|task| (task["kind"].as_str().unwrap(), state(task))).collect::<Vec<_>>(),
        [("task", "working"), ("task", "completed")]
    );
    assert_eq!(bodies[1]["artifacts"][0]["parts"][0]["text"], "hi");

    for (receiver, media_type) in [(new, "application/a2a+json"), (old, "application/json")] {
        let headers = receiver.requests.lock().unwrap().remove(0).0;
        assert_eq!(
            (&headers["authorization"], &headers["x-a2a-notification-token"]),
            (&"Bearer secret-credentials".parse().unwrap(), &"secret-token".parse().unwrap())
        );
        assert_eq!(headers["content-type"], media_type);
    }
}

#[tokio::test]
async fn a_receiver_that_fails_and_is_slow_gets_it_all_in_order_and_delays_nothing() {
    let (server, receiver, other) =
        (allowing().start().await, Receiver::start(Some(500)).await, Receiver::start(Some(200)).await);
    let task = send(&server, "ask", &receiver, false).await;
    eventually("it has failed once", async || (receiver.count() > 0).then_some(())).await;
    receiver.status.send_replace(None);
    server.result("CreateTaskPushNotificationConfig", with(other.config(), "taskId", task["id"].clone())).await;
    assert_eq!(answer(&server.send(reply_to(&task, "done")).await), "done");
    assert_eq!(story(&other.all().await), ["WORKING", "output", "COMPLETED"]);
    tokio::time::sleep(Duration::from_secs(1)).await;
    receiver.status.send_replace(Some(200));
    assert_eq!(story(&receiver.all().await), ["WORKING", "INPUT_REQUIRED", "WORKING", "output", "COMPLETED"]);
    assert!(server.log().contains("answered 500") && !server.log().contains("secret-"), "{}", server.log());
}

#[tokio::test]
async fn pending_notifications_survive_a_kill() {
    let (server, done, held) =
        (allowing().start().await, Receiver::start(Some(503)).await, Receiver::start(Some(503)).await);
    send(&server, "hi", &done, false).await;
    send(&server, "hold", &held, true).await;
    let mut server = server.crash().await;
    for receiver in [&done, &held] {
        receiver.status.send_replace(Some(200));
    }
    assert_eq!(story(&done.all().await), ["WORKING", "output", "COMPLETED"]);
    assert_eq!(story(&held.all().await), ["WORKING", "FAILED"]);

    server.stop(rustix::process::Signal::TERM).await;
    let (before, server, later) = (done.count(), server.setup.start().await, Receiver::start(Some(200)).await);
    send(&server, "hi", &later, false).await;
    later.all().await;
    assert_eq!(done.count(), before, "what was delivered is not delivered again");
}

#[tokio::test]
async fn a_direct_message_is_the_only_notification() {
    let (server, receiver) = (allowing().start().await, Receiver::start(Some(200)).await);
    assert!(send(&server, "reply hi", &receiver, true).await.is_null());
    let bodies = receiver.all().await;
    assert_eq!((bodies.len(), &bodies[0]["message"]["parts"][0]["text"]), (1, &json!("hi")));
}

#[tokio::test]
async fn a_loopback_receiver_is_refused_by_default() {
    let (server, receiver) = (demo().await, Receiver::start(Some(200)).await);
    let task = server.say("ask").await;
    for url in [receiver.url.clone(), receiver.url.replace("127.0.0.1", "localhost")] {
        let inline = json!({"message": message("hi"), "configuration": {"taskPushNotificationConfig": {"url": url}}});
        for (method, params) in
            [("SendMessage", inline), ("CreateTaskPushNotificationConfig", json!({"taskId": task["id"], "url": url}))]
        {
            let error = server.call(method, params).await["error"].take();
            assert!(
                error["code"] == -32602 && error["message"].as_str().unwrap().contains("not a public address"),
                "{error}"
            );
        }
    }
    server.send(reply_to(&task, "done")).await;
    assert_eq!((server.total().await, receiver.count()), (1, 0));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (server, receiver) = (allowing().start().await, Receiver::start(Some(307)).await);
    send(&server, "fail x", &receiver, false).await;
    eventually("both are given up", async || (server.log().matches("gave up").count() == 2).then_some(())).await;
    assert_eq!(receiver.count(), 2);
}

#[tokio::test]
async fn a_stored_webhook_is_not_called_once_its_host_is_no_longer_allowed() {
    let (mut server, receiver) = (allowing().start().await, Receiver::start(Some(200)).await);
    let task = server.say("ask").await;
    server.result("CreateTaskPushNotificationConfig", with(receiver.config(), "taskId", task["id"].clone())).await;
    server.stop(rustix::process::Signal::TERM).await;
    let store = format!("redb:{}", server.setup.path(".local/state/a2ad/demo.redb").display());
    let strict = serve(&["--demo", "--store", &store]).start().await;
    strict.cancel(&task).await;
    eventually("it is given up", async || strict.log().contains("not a public address").then_some(())).await;
    assert_eq!(receiver.count(), 0);
}

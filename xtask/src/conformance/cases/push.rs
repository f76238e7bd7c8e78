//! Every webhook here is the suite's own, on loopback.

use axum::{Router, http::HeaderMap, routing::post};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet};

use super::probe::*;
use crate::conformance::wire::{old::Old, shape};

struct Receiver {
    config: Value,
    requests: mpsc::UnboundedReceiver<(HeaderMap, String)>,
    _serving: JoinSet<std::io::Result<()>>,
}

impl Receiver {
    async fn start(probe: &Probe<'_>) -> Result<Self, Verdict> {
        need!(probe.can("pushNotifications"), "the card says that the agent sends no push notifications");
        need!(probe.target.is_local(), "the server is on another machine, and cannot reach the suite's webhook");
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("loopback has a free port");
        let url = format!("http://{}/hook", listener.local_addr().expect("it is bound"));
        let (sender, requests) = mpsc::unbounded_channel();
        let router = Router::new()
            .route("/hook", post(async move |headers: HeaderMap, body: String| drop(sender.send((headers, body)))));
        let config = json!({"id": unique(), "url": url, "token": "token", "authentication": {"scheme": "Bearer", "credentials": "secret"}});
        Ok(Self { config, requests, _serving: [axum::serve(listener, router).into_future()].into_iter().collect() })
    }

    async fn register(&self, probe: &Probe<'_>, task: &Value) -> Result<Value, Verdict> {
        let created = probe
            .wire
            .call("CreateTaskPushNotificationConfig", with(self.config.clone(), "taskId", task["id"].clone()))
            .await;
        // The specification advises servers to refuse private addresses.
        created.map_err(|refusal| match refusal.code {
            Some(-32602 | 400 | 3) => Verdict::Skip(format!("the server refuses a loopback webhook: {}", refusal.text)),
            _ => refusal.into(),
        })
    }

    /// Checks each notification until the one that says that the task is complete.
    async fn completion(&mut self, probe: &Probe<'_>, task: &Value) -> Result<(), Verdict> {
        while let Some((headers, body)) = self.requests.recv().await {
            let (mut body, mut problems) = (serde_json::from_str::<Value>(&body).unwrap_or_default(), Vec::new());
            if probe.wire.old {
                check!(body["kind"].is_string(), "a webhook of 0.3 got {body}");
                body = Old { tagged: true, problems: &mut problems }.event(body);
                body.as_object_mut().map(|event| event.remove("final"));
            }
            let has = |name, value: &str| headers.get(name).is_some_and(|it| it == value);
            let token = probe.wire.old && has("x-a2a-notification-token", "token");
            check!(has("authorization", "Bearer secret") || token, "it lacks the credentials");
            shape::check(&shape::method("SubscribeToTask", false).output(), &body, "notification", &mut problems);
            check!(problems.is_empty(), "{}", problems.join("; "));
            let ids = [
                &body["task"]["id"],
                &body["statusUpdate"]["taskId"],
                &body["artifactUpdate"]["taskId"],
                &body["message"]["taskId"],
            ];
            check!(ids.contains(&&task["id"]), "it is of another task: {body}");
            if state(&body) == "COMPLETED" {
                break;
            }
        }
        Ok(())
    }
}

cases! {
    "webhooks are created, read, listed and deleted": "3.1.7" Must, Section("7.5"), All => |probe| {
        if !probe.can("pushNotifications") {
            let task = probe.task(scenario("complete-task")).await?;
            return probe.refused("ListTaskPushNotificationConfigs", json!({"taskId": task["id"]}), NO_PUSH).await.map(drop);
        }
        let (receiver, task) = (Receiver::start(probe).await?, probe.parked().await?);
        let created = receiver.register(probe, &task).await?;
        let (which, all) = (json!({"taskId": task["id"], "id": created["id"]}), json!({"taskId": task["id"]}));
        check!(created["id"].is_string() && created["url"] == receiver.config["url"], "it was created as {created}");
        check!(probe.call("GetTaskPushNotificationConfig", which.clone()).await?["url"] == created["url"], "it reads differently");
        let listed = probe.call("ListTaskPushNotificationConfigs", all.clone()).await?;
        check!(list(&listed["configs"]).len() == 1 && listed["configs"][0]["id"] == created["id"], "the list is {listed}");
        for _ in 0..2 {
            probe.call("DeleteTaskPushNotificationConfig", which.clone()).await?;
        }
        check!(list(&probe.call("ListTaskPushNotificationConfigs", all).await?["configs"]).is_empty(), "it is listed after its deletion");
    }

    "an unknown task or webhook is not found": "3.1.8" Must, Silent, All => |probe| {
        let (receiver, task) = (Receiver::start(probe).await?, probe.parked().await?);
        probe.refused("GetTaskPushNotificationConfig", json!({"taskId": task["id"], "id": unique()}), NOT_FOUND).await?;
        probe.refused("CreateTaskPushNotificationConfig", with(receiver.config, "taskId", unique()), NOT_FOUND).await?;
    }

    "a webhook is told, with its credentials": "4.3.3" Must, Silent, All => |probe| {
        let (mut receiver, task) = (Receiver::start(probe).await?, probe.parked().await?);
        receiver.register(probe, &task).await?;
        probe.task_in(to_task("artifact-text", &task), "COMPLETED").await?;
        receiver.completion(probe, &task).await?;
    }

    "a send can register a webhook": "3.2.2" Must, Silent, All => |probe| {
        let mut receiver = Receiver::start(probe).await?;
        receiver.register(probe, &probe.parked().await?).await?;
        let params = with(scenario("artifact-text"), "configuration.taskPushNotificationConfig", receiver.config.clone());
        let task = probe.task_in(params, "COMPLETED").await?;
        receiver.completion(probe, &task).await?;
    }

    "a deleted webhook is told no more": "3.1.10" Must, Section("7.8"), All => |probe| {
        let (mut kept, mut deleted, task) = (Receiver::start(probe).await?, Receiver::start(probe).await?, probe.parked().await?);
        let created = deleted.register(probe, &task).await?;
        kept.register(probe, &task).await?;
        probe.call("DeleteTaskPushNotificationConfig", json!({"taskId": task["id"], "id": created["id"]})).await?;
        probe.task_in(to_task("complete-task", &task), "COMPLETED").await?;
        kept.requests.recv().await;
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        check!(deleted.requests.try_recv().is_err(), "it was called");
    }
}

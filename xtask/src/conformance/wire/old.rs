//! Cases are written in 1.0 JSON. This turns their requests into 0.3, and its replies back, noting what is not 0.3.

use serde_json::{Value, json};

/// 0.3 has two forms: JSON-RPC's, which tags objects with a `kind`, and the proto's.
pub struct Old<'a> {
    pub tagged: bool,
    pub problems: &'a mut Vec<String>,
}

fn take(object: &mut Value, key: &str) -> Value {
    object.as_object_mut().and_then(|object| object.remove(key)).unwrap_or_default()
}

/// The object less its nulls, which stand for fields that are not set.
fn set(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

fn each(list: Value, convert: impl FnMut(Value) -> Value) -> Value {
    if let Value::Array(items) = list { items.into_iter().map(convert).collect() } else { list }
}

pub fn request(method: &str, mut params: Value, tagged: bool) -> Value {
    let webhook = |mut new: Value| {
        let given = take(&mut new, "authentication");
        let authentication =
            given.is_object().then(|| json!({"schemes": [given["scheme"]], "credentials": given["credentials"]}));
        set(json!({"id": new["id"], "url": new["url"], "token": new["token"], "authentication": authentication}))
    };
    let text = |key: &str| params[key].as_str().unwrap_or_default();
    let name = match method.contains("Push") {
        true if method.starts_with("List") => format!("tasks/{}", text("taskId")),
        true => format!("tasks/{}/pushNotificationConfigs/{}", text("taskId"), text("id")),
        false => format!("tasks/{}", text("id")),
    };
    set(match method {
        "SendMessage" | "SendStreamingMessage" => {
            let (mut new, push) = (
                take(&mut params, "configuration"),
                if tagged { "pushNotificationConfig" } else { "pushNotification" },
            );
            let inline = Some(take(&mut new, "taskPushNotificationConfig")).filter(Value::is_object).map(webhook);
            let old = json!({"blocking": new["returnImmediately"] != true, "historyLength": new["historyLength"], push: inline});
            params["configuration"] = set(old);
            params["message"] = request_message(params["message"].take(), tagged);
            params
        }
        "GetExtendedAgentCard" => json!({}),
        "CreateTaskPushNotificationConfig" if tagged => {
            json!({"taskId": params["taskId"], "pushNotificationConfig": webhook(params.clone())})
        }
        "CreateTaskPushNotificationConfig" => json!({
            "parent": format!("tasks/{}", text("taskId")),
            "configId": params["id"],
            "config": {"name": name, "pushNotificationConfig": webhook(params.clone())},
        }),
        _ if !tagged => json!({"name": name, "historyLength": params["historyLength"]}),
        _ if method.contains("Push") => json!({"id": params["taskId"], "pushNotificationConfigId": params["id"]}),
        _ => params,
    })
}

fn request_message(mut message: Value, tagged: bool) -> Value {
    let part = |new: Value| {
        let (bytes, uri) = if tagged { ("bytes", "uri") } else { ("fileWithBytes", "fileWithUri") };
        let (kind, content) = match (&new["text"], &new["data"]) {
            (Value::String(_), _) => ("text", new["text"].clone()),
            (_, Value::Object(_)) => ("data", if tagged { new["data"].clone() } else { json!({"data": new["data"]}) }),
            _ => (
                "file",
                set(json!({bytes: new["raw"], uri: new["url"], "mimeType": new["mediaType"], "name": new["filename"]})),
            ),
        };
        set(json!({"kind": tagged.then_some(kind), kind: content}))
    };
    let parts = each(take(&mut message, "parts"), part);
    message[if tagged { "parts" } else { "content" }] = parts;
    if tagged {
        (message["kind"], message["role"]) = ("message".into(), "user".into());
    }
    message
}

impl Old<'_> {
    pub fn response(&mut self, method: &str, result: Value) -> Value {
        match method {
            "SendMessage" | "SendStreamingMessage" | "SubscribeToTask" => self.event(result),
            "GetTask" | "CancelTask" => self.task(result),
            "CreateTaskPushNotificationConfig" | "GetTaskPushNotificationConfig" => self.webhook(result),
            "ListTaskPushNotificationConfigs" => {
                let list = if self.tagged { result } else { result["configs"].clone() };
                set(json!({"configs": each(list, |config| self.webhook(config))}))
            }
            "DeleteTaskPushNotificationConfig" => json!({}),
            _ => result,
        }
    }

    fn untag(&mut self, object: &mut Value, kind: &str) {
        if self.tagged && take(object, "kind") != kind {
            self.problems.push(format!("an object lacks the kind {kind:?}"));
        }
    }

    /// 0.3's `input-required` as 1.0's `TASK_STATE_INPUT_REQUIRED`.
    fn constant(&mut self, prefix: &str, name: &Value) -> Value {
        let name = name.as_str().unwrap_or_default();
        if !self.tagged {
            return name.replace("CANCELLED", "CANCELED").into();
        }
        if name != name.to_lowercase() || name.contains('_') {
            self.problems.push(format!("{name:?} is not a name of 0.3"));
        }
        format!("{prefix}{}", name.to_uppercase().replace('-', "_")).into()
    }

    /// Its `final` is kept beside it, for the case that checks it.
    pub fn event(&mut self, mut event: Value) -> Value {
        let kinds = [
            ("task", "task"),
            ("message", "message"),
            ("status-update", "statusUpdate"),
            ("artifact-update", "artifactUpdate"),
        ];
        let found = kinds
            .into_iter()
            .find(|(kind, key)| if self.tagged { event["kind"] == *kind } else { event[key].is_object() });
        let Some((kind, key)) = found else { return event };
        let mut inner = if self.tagged { event } else { event[key].take() };
        match key {
            "task" => json!({key: self.task(inner)}),
            "message" => json!({key: self.message(inner)}),
            "statusUpdate" => {
                self.untag(&mut inner, kind);
                let last = take(&mut inner, "final");
                if self.tagged && !last.is_boolean() {
                    self.problems.push("a status update lacks `final`".into());
                }
                inner["status"] = self.status(inner["status"].take());
                json!({key: inner, "final": last == true})
            }
            _ => {
                self.untag(&mut inner, kind);
                inner["artifact"] = self.artifact(inner["artifact"].take());
                json!({key: inner})
            }
        }
    }

    fn task(&mut self, mut task: Value) -> Value {
        if !task.is_object() {
            return task;
        }
        self.untag(&mut task, "task");
        task["status"] = self.status(task["status"].take());
        task["artifacts"] = each(task["artifacts"].take(), |artifact| self.artifact(artifact));
        task["history"] = each(task["history"].take(), |message| self.message(message));
        set(task)
    }

    fn status(&mut self, status: Value) -> Value {
        let message = status["message"].is_object().then(|| self.message(status["message"].clone()));
        // 0.3 allows any offset, and 1.0 only Z.
        let time = status["timestamp"].as_str().map(|time| time.replace("+00:00", "Z"));
        set(json!({"state": self.constant("TASK_STATE_", &status["state"]), "message": message, "timestamp": time}))
    }

    fn artifact(&mut self, mut artifact: Value) -> Value {
        if let Some(parts) = artifact.get_mut("parts") {
            *parts = each(parts.take(), |part| self.part(part));
        }
        artifact
    }

    fn message(&mut self, mut message: Value) -> Value {
        if !message.is_object() {
            return message;
        }
        self.untag(&mut message, "message");
        message["role"] = self.constant("ROLE_", &message["role"]);
        message["parts"] =
            each(take(&mut message, if self.tagged { "parts" } else { "content" }), |part| self.part(part));
        message
    }

    fn part(&mut self, mut part: Value) -> Value {
        let kind = ["text", "data"].into_iter().find(|kind| !part[kind].is_null()).unwrap_or("file");
        self.untag(&mut part, kind);
        let (file, data) = (take(&mut part, "file"), take(&mut part, "data"));
        let (bytes, uri) = if self.tagged { ("bytes", "uri") } else { ("fileWithBytes", "fileWithUri") };
        let data = if self.tagged { &data } else { &data["data"] };
        set(json!({
            "text": part["text"], "data": data, "metadata": part["metadata"],
            "raw": file[bytes], "url": file[uri], "filename": file["name"], "mediaType": file["mimeType"],
        }))
    }

    fn webhook(&mut self, old: Value) -> Value {
        let config = &old["pushNotificationConfig"];
        let task = if self.tagged {
            old["taskId"].as_str()
        } else {
            old["name"].as_str().and_then(|name| name.split('/').nth(1))
        };
        set(json!({"taskId": task, "id": config["id"], "url": config["url"], "token": config["token"]}))
    }
}

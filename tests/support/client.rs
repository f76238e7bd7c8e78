use std::time::Duration;

use a2a_host::types::new_id;
use reqwest::{
    RequestBuilder, Response,
    header::{AUTHORIZATION, HeaderMap},
};
use serde_json::{Value, json};

/// A JSON-RPC client of A2A 1.0 that decodes nothing but JSON.
#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub http: reqwest::Client,
}

pub fn message(text: &str) -> Value {
    json!({"messageId": new_id(), "role": "ROLE_USER", "parts": [{"text": text}]})
}

pub fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

pub fn in_context(context: &str, text: &str) -> Value {
    with(message(text), "contextId", context)
}

pub fn reply_to(task: &Value, text: &str) -> Value {
    with(message(text), "taskId", task["id"].clone())
}

/// A task's or a status update's state, without its prefix.
pub fn state(task: &Value) -> &str {
    task["status"]["state"].as_str().unwrap_or_else(|| panic!("no state in {task}")).trim_start_matches("TASK_STATE_")
}

/// The text of a task's or a status update's message.
pub fn said(task: &Value) -> &str {
    task["status"]["message"]["parts"][0]["text"].as_str().unwrap_or_else(|| panic!("no message in {task}"))
}

/// The text of a completed task, which must be the one part of its one artifact.
pub fn answer(task: &Value) -> &str {
    assert_eq!(state(task), "COMPLETED", "{task}");
    assert!(task["artifacts"][1].is_null() && task["artifacts"][0]["parts"][1].is_null(), "{task}");
    task["artifacts"][0]["parts"][0]["text"].as_str().unwrap_or_else(|| panic!("no answer in {task}"))
}

pub fn chunks(events: &[Value]) -> Vec<&str> {
    events.iter().filter_map(|event| event["artifactUpdate"]["artifact"]["parts"][0]["text"].as_str()).collect()
}

/// The parts of the progress with this tag.
pub fn activity<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    let updates = events.iter().map(|event| &event["statusUpdate"]);
    let tagged = updates.filter(|update| update["metadata"]["activity"]["kind"] == kind);
    tagged.map(|update| &update["status"]["message"]["parts"][0]).collect()
}

pub fn numbers(count: usize) -> String {
    (0..count).map(|index| format!("{index:016}")).collect()
}

pub async fn body(response: Response) -> Value {
    let text = response.text().await.unwrap();
    serde_json::from_str(&text).unwrap_or_else(|_| panic!("not JSON: {text:?}"))
}

impl Client {
    pub fn new(url: &str) -> Self {
        Self::with(url, HeaderMap::new())
    }

    pub fn calling_as(&self, token: &str) -> Self {
        Self::with(&self.url, HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {token}").parse().unwrap())]))
    }

    fn with(url: &str, headers: HeaderMap) -> Self {
        let http =
            reqwest::Client::builder().no_proxy().default_headers(headers).read_timeout(Duration::from_secs(120));
        Self { url: url.into(), http: http.build().unwrap() }
    }

    pub fn get_path(&self, path: &str) -> RequestBuilder {
        self.http.get(format!("{}{path}", self.url))
    }

    /// A POST of JSON that names no version.
    pub fn post(&self, path: &str, body: impl ToString) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.url)).header("content-type", "application/json").body(body.to_string())
    }

    pub fn bare(&self, method: &str, params: Value) -> RequestBuilder {
        self.post("/a2a", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    pub fn request(&self, method: &str, params: Value) -> RequestBuilder {
        self.bare(method, params).header("a2a-version", "1.0")
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        body(self.request(method, params).send().await.unwrap()).await
    }

    pub async fn result(&self, method: &str, params: Value) -> Value {
        let mut response = self.call(method, params).await;
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    pub async fn send(&self, message: Value) -> Value {
        self.result("SendMessage", json!({"message": message})).await["task"].take()
    }

    pub async fn say(&self, text: &str) -> Value {
        self.send(message(text)).await
    }

    /// The error for a message that must be refused.
    pub async fn refused(&self, message: Value) -> Value {
        let mut response = self.call("SendMessage", json!({"message": message})).await;
        assert!(response["error"].is_object(), "{response}");
        response["error"].take()
    }

    pub async fn begin(&self, message: Value) -> Value {
        let params = json!({"message": message, "configuration": {"returnImmediately": true}});
        self.result("SendMessage", params).await["task"].take()
    }

    pub async fn get(&self, task: &Value) -> Value {
        self.result("GetTask", json!({"id": task["id"]})).await
    }

    pub async fn cancel(&self, task: &Value) -> Value {
        self.result("CancelTask", json!({"id": task["id"]})).await
    }

    pub async fn total(&self) -> u64 {
        self.result("ListTasks", json!({"pageSize": 1})).await["totalSize"].as_u64().unwrap()
    }

    pub async fn until(&self, task: &Value, wanted: &str) -> Value {
        let reached = async || Some(self.get(task).await).filter(|task| state(task) == wanted);
        super::eventually(&format!("the task is {wanted}"), reached).await
    }

    pub async fn stream(&self, message: Value) -> Events {
        Events::open(self.request("SendStreamingMessage", json!({"message": message}))).await
    }

    pub async fn subscribe(&self, task: &Value) -> Events {
        Events::open(self.request("SubscribeToTask", json!({"id": task["id"]}))).await
    }
}

/// A stream of server-sent events.
pub struct Events {
    response: Response,
    buffer: Vec<u8>,
    read: usize,
}

impl Events {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        if response.headers()["content-type"] != "text/event-stream" {
            panic!("not a stream: {}", body(response).await);
        }
        Self { response, buffer: Vec::new(), read: 0 }
    }

    /// The next event as it was written, with any comments before it.
    pub async fn block(&mut self) -> Option<String> {
        loop {
            let rest = &self.buffer[self.read..];
            if let Some(end) = rest.windows(2).position(|pair| pair == b"\n\n") {
                self.read += end + 2;
                return Some(String::from_utf8(rest[..end].to_vec()).unwrap());
            }
            self.buffer.drain(..std::mem::take(&mut self.read));
            let Some(more) = self.response.chunk().await.unwrap() else {
                assert!(self.buffer.is_empty(), "the stream ends inside an event");
                return None;
            };
            self.buffer.extend(more);
        }
    }

    /// The next result, or the whole data of an event that has none.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            if let Some(data) = self.block().await?.lines().find_map(|line| line.strip_prefix("data: ")) {
                let mut data: Value = serde_json::from_str(data).unwrap();
                return Some(if data["result"].is_null() { data } else { data["result"].take() });
            }
        }
    }

    pub async fn task(&mut self) -> Value {
        self.next().await.unwrap()["task"].take()
    }

    pub async fn next_chunk(&mut self) -> String {
        loop {
            if let Some(chunk) = chunks(&[self.next().await.expect("a chunk comes")]).first() {
                return chunk.to_string();
            }
        }
    }

    pub async fn rest(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}

/// The status update that ends a stream.
pub fn last(events: &[Value]) -> &Value {
    &events.last().unwrap()["statusUpdate"]
}

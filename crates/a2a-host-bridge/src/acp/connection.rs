//! JSON-RPC with one child, a line for each message.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use a2a_host_types::{Json, Str, json};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::{mpsc, oneshot, watch},
    time::{sleep, timeout},
};

use super::protocol::{Frame, Notice, error_text};
use crate::{
    Program,
    process::{Pipes, Process, Tail},
};

/// How long the agent has to answer anything but a prompt.
const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const QUEUE: usize = 256;

/// What the agent sends during a prompt, in order.
pub(super) enum Incoming {
    Update(Notice),
    /// A request, with its id.
    Permission(Value, Notice),
    Delta(Notice),
    MessageEnd(Notice),
    AttemptEnd(Notice),
    Finished(Result<Json, String>),
}

enum Pending {
    Call(oneshot::Sender<Result<Json, String>>),
    /// The prompt of this session.
    Prompt(Str),
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    pending: HashMap<u64, Pending>,
    /// The sessions with a prompt under way. What comes for any other is a replay or a subagent's, and is dropped.
    prompts: HashMap<Str, mpsc::Sender<Incoming>>,
    /// Why the child is gone.
    ended: Option<String>,
}

/// A running agent. Dropping it stops the child.
pub(super) struct Connection {
    lines: mpsc::Sender<Vec<u8>>,
    routes: Arc<Mutex<Routes>>,
    /// Set to stop the child, and closed when it has stopped.
    stopping: watch::Sender<()>,
    stderr: Arc<Mutex<String>>,
}

impl Connection {
    pub(super) fn spawn(program: &Program, line_limit: usize) -> io::Result<Self> {
        let (mut process, Pipes { stdin, stdout, stderr }) = Process::spawn(program.command())?;
        let (lines, outgoing) = mpsc::channel(QUEUE);
        let (stopping, mut stop) = watch::channel(());
        let this = Self { lines: lines.clone(), routes: Arc::default(), stopping, stderr: Arc::default() };
        let (routes, last_words) = (this.routes.clone(), this.stderr.clone());
        tokio::spawn(async move {
            let (mut tail, mut asked) = (Tail::default(), false);
            let run = async {
                let why = tokio::select! {
                    why = read(stdout, line_limit, &routes, &lines) => why,
                    // A child's own children can hold its pipes open. The pause lets its last lines be read.
                    () = async { drop(process.wait().await); sleep(Duration::from_millis(100)).await } => None,
                    () = write(stdin, outgoing) => None,
                    _ = stop.changed() => {
                        asked = true;
                        Some("The agent was stopped.".into())
                    }
                };
                // Its input is now closed, which is how an ACP agent is told to leave.
                let left = timeout(Duration::from_millis(500), process.wait()).await.ok().and_then(Result::ok);
                let status = process.stop().await.or(left);
                why.unwrap_or_else(|| match status {
                    Some(status) => format!("The agent's process ended ({status})."),
                    None => "The agent closed its output.".into(),
                })
            };
            let why = tokio::select! {
                biased;
                () = async { tail.drain(stderr).await; std::future::pending().await } => unreachable!(),
                why = run => why,
            };
            if !asked {
                // Its stderr may hold anyone's prompts.
                tracing::warn!("{why} The log level debug shows its stderr.");
            }
            *last_words.lock() = tail.text();
            *routes.lock() = Routes { ended: Some(why), ..Routes::default() };
        });
        Ok(this)
    }

    /// Why the child is gone, if it is.
    pub(super) fn ended(&self) -> Option<String> {
        self.routes.lock().ended.clone()
    }

    /// Whether the child is gone or going.
    pub(super) fn is_closed(&self) -> bool {
        self.lines.is_closed()
    }

    /// The end of the stderr of a child that is gone.
    pub(super) fn last_words(&self) -> String {
        self.stderr.lock().clone()
    }

    pub(super) async fn stop(&self) {
        self.stopping.send_replace(());
        self.stopping.closed().await;
    }

    pub(super) fn is_prompting(&self, session: &str) -> bool {
        self.routes.lock().prompts.contains_key(session)
    }

    pub(super) async fn call<T: DeserializeOwned + Default>(&self, method: &str, params: Value) -> Result<T, String> {
        let (sender, result) = oneshot::channel();
        let id = self.routes.lock().expect(Pending::Call(sender))?;
        let exchange = async {
            send(&self.lines, json!({"id": id, "method": method, "params": params})).await;
            result.await
        };
        let Ok(result) = timeout(ANSWER_WITHIN, exchange).await else {
            // An agent that hangs would fail every later turn too.
            self.stop().await;
            return Err(format!("The agent did not answer {method} within {ANSWER_WITHIN:?}."));
        };
        let result = result.map_err(|_| self.ended().unwrap_or_default())??;
        let read = result.parse::<Option<T>>().map(Option::unwrap_or_default);
        read.map_err(|error| format!("The agent's answer to {method} cannot be read: {error}"))
    }

    /// Sends a prompt. The receiver ends with [`Incoming::Finished`], or closes if the child goes first.
    pub(super) async fn prompt(
        &self,
        session: &Str,
        blocks: Vec<Value>,
        meta: Value,
    ) -> Result<mpsc::Receiver<Incoming>, String> {
        let (sender, incoming) = mpsc::channel(QUEUE);
        let id = {
            let mut routes = self.routes.lock();
            let id = routes.expect(Pending::Prompt(session.clone()))?;
            routes.prompts.insert(session.clone(), sender);
            id
        };
        let mut request =
            json!({"id": id, "method": "session/prompt", "params": {"sessionId": session, "_meta": meta}});
        request["params"]["prompt"] = blocks.into();
        send(&self.lines, request).await;
        Ok(incoming)
    }

    pub(super) async fn cancel(&self, session: &str) {
        send(&self.lines, json!({"method": "session/cancel", "params": {"sessionId": session}})).await;
    }

    /// Answers a permission request with one of its options, or as cancelled.
    pub(super) async fn permit(&self, id: Value, option: Option<&str>) {
        send(&self.lines, permission(id, option)).await;
    }
}

fn permission(id: Value, option: Option<&str>) -> Value {
    let outcome = option.map_or(json!({"outcome": "cancelled"}), |id| json!({"outcome": "selected", "optionId": id}));
    json!({"id": id, "result": {"outcome": outcome}})
}

impl Routes {
    fn expect(&mut self, pending: Pending) -> Result<u64, String> {
        self.ended.clone().map_or(Ok(()), Err)?;
        self.last_id += 1;
        self.pending.insert(self.last_id, pending);
        Ok(self.last_id)
    }
}

/// A line for a child that is gone is dropped; whoever waits for an answer hears of it then.
async fn send(lines: &mpsc::Sender<Vec<u8>>, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let mut line = json::to_vec(&message);
    line.push(b'\n');
    let _ = lines.send(line).await;
}

async fn write(mut stdin: ChildStdin, mut lines: mpsc::Receiver<Vec<u8>>) {
    while let Some(line) = lines.recv().await
        && stdin.write_all(&line).await.is_ok()
    {}
}

/// Returns at the end of the output, or with the reason why it will read no more.
async fn read(
    stdout: ChildStdout,
    limit: usize,
    routes: &Mutex<Routes>,
    lines: &mpsc::Sender<Vec<u8>>,
) -> Option<String> {
    const USUAL: usize = 64 << 10;
    let (mut stdout, mut line) = (BufReader::with_capacity(USUAL, stdout), Vec::new());
    while let Ok(1..) = (&mut stdout).take(limit as u64 + 1).read_until(b'\n', &mut line).await {
        if line.strip_suffix(b"\n").unwrap_or(&line).len() > limit {
            return Some(format!("The agent wrote a line longer than the limit of {limit} bytes."));
        }
        match serde_json::from_slice(&line) {
            Ok(frame) => route(frame, routes, lines).await,
            Err(error) => tracing::debug!(%error, "skipped a line of the agent's output"),
        }
        line.clear();
        line.shrink_to(USUAL);
    }
    None
}

async fn route(frame: Frame<'_>, routes: &Mutex<Routes>, lines: &mpsc::Sender<Vec<u8>>) {
    let Some(method) = frame.method else {
        let result = frame.error.as_ref().map(error_text).map_or(Ok(frame.result.unwrap_or_default()), Err);
        let prompt = {
            let mut routes = routes.lock();
            match frame.id.and_then(|id| routes.pending.remove(&id.as_u64()?)) {
                Some(Pending::Call(caller)) => return drop(caller.send(result)),
                Some(Pending::Prompt(session)) => routes.prompts.remove(&session),
                None => None,
            }
        };
        if let Some(prompt) = prompt {
            let _ = prompt.send(Incoming::Finished(result)).await;
        }
        return;
    };
    let notice: Notice = frame.params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or_default();
    let prompt = routes.lock().prompts.get(&notice.session_id).cloned();
    let incoming = match (&*method, frame.id.clone()) {
        ("session/request_permission", Some(id)) => Incoming::Permission(id, notice),
        (_, Some(id)) => {
            return send(lines, json!({"id": id, "error": {"code": -32601, "message": "Method not found"}})).await;
        }
        ("session/update", None) => Incoming::Update(notice),
        ("_a2a/delta", None) => Incoming::Delta(notice),
        ("_a2a/message", None) => Incoming::MessageEnd(notice),
        ("_a2a/attempt_end", None) => Incoming::AttemptEnd(notice),
        _ => return,
    };
    let delivered = match prompt {
        Some(prompt) => prompt.send(incoming).await.is_ok(),
        None => false,
    };
    if let Some(id) = frame.id.filter(|_| !delivered) {
        send(lines, permission(id, None)).await;
    }
}

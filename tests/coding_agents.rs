//! Real coding agents, on a scripted model. Their telemetry is off, and the model is on loopback.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::support::*;

const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAIAAACQkWg2AAAAF0lEQVR4nGP4z8BAEiJN9aiGUQ1DSgMAkPn/Afnh+ngAAAAASUVORK5CYII=";

/// A call of dsh that needs approval, and creates `FILE`.
pub const TOUCH: &str = r#"@@tool bash {"command":"touch FILE","description":"d","sandbox_permissions":"danger-full-access","justification":"j"}"#;

pub struct Model {
    url: String,
    log: tempfile::NamedTempFile,
    _child: Child,
}

impl Model {
    pub async fn start() -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = Command::new(tool("sdk-1/bin/python"));
        command.arg(repo("tests/agents/scripted_model.py")).arg("--log").arg(log.path());
        let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
        Self { url, log, _child: child }
    }

    /// The user's texts and the tools' results in the agent's last request, each after its kind.
    pub fn heard(&self) -> Vec<(String, String)> {
        serde_json::from_value(self.last_request()["heard"].take()).unwrap()
    }

    /// The tools that the agent last offered.
    fn tools(&self) -> Value {
        self.last_request()["tools"].take()
    }

    fn last_request(&self) -> Value {
        let log = std::fs::read_to_string(self.log.path()).unwrap();
        let mut requests = log.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap());
        requests.find(|request| !request["tools"][0].is_null()).unwrap()
    }

    pub fn dsh(&self) -> Setup {
        let path = format!("{}:{}", tool("dsh/bin").display(), std::env::var("PATH").unwrap());
        serve(&["--dsh", "--dsh-patch", repo("tests/agents/dsh.patch.yml").to_str().unwrap()])
            .env("PATH", path)
            .env("DEEPSEEK_API_KEY", "dummy")
            .env("DEEPSEEK_BASE_URL", &self.url)
    }

    /// dsh on an OpenAI-compatible provider, whose broken streams it tries again.
    fn dsh_on_another_provider(&self) -> Setup {
        let local = json!({
            "api": "openai-completions",
            "baseURL": format!("{}/v1", self.url),
            "apiKeyEnv": "DEEPSEEK_API_KEY",
            "models": [{"id": "mock-1"}],
        });
        let patch = json!([{"id": "llm-pi-ai", "config": {"providers": {"local": local}}}]).to_string();
        let args = ["--dsh-patch", "local.yml", "--provider", "local", "--model", "mock-1"];
        self.dsh().file("work/local.yml", patch).args(&args)
    }

    fn gemini(&self) -> Setup {
        let settings = json!({
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        });
        serve(&["--acp", &format!("'{}' --acp -m gemini-2.5-flash", tool("node/node_modules/.bin/gemini").display())])
            .file(".gemini/settings.json", settings.to_string())
            .env("GEMINI_API_KEY", "dummy")
            .env("GOOGLE_GEMINI_BASE_URL", &self.url)
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
    }
}

/// What differs between the agents.
struct Script {
    model: &'static str,
    read: &'static str,
    /// A call that needs approval, and creates `FILE`.
    touch: &'static str,
}

async fn converse(setup: Setup, script: Script) {
    let server = setup.file("work/a.txt", "alpha\n").start().await;
    let hello =
        |turns: u8, images: u8| format!("Hello from the mock. turns={turns} images={images} model={}", script.model);

    let events = server.stream(in_context("c", "@@say")).await.rest().await;
    assert_eq!(chunks(&events)[..2], ["Hello ", "from the mock. "], "tokens come as deltas");
    assert_eq!(chunks(&events).concat(), hello(1, 0));
    assert_eq!(activity(&events, "thought").len(), 2);
    let task = server.get(&events[0]["task"]).await;
    assert_eq!((answer(&task), task["history"].as_array().unwrap().len()), (&*hello(1, 0), 1));
    for usage in [&last(&events)["metadata"]["usage"], &task["metadata"]["usage"]] {
        assert_eq!((&usage["inputTokens"], &usage["outputTokens"]), (&json!(100), &json!(20)));
    }

    let events = server.stream(message(script.read)).await.rest().await;
    let (calls, results) = (activity(&events, "tool-call"), activity(&events, "tool-result"));
    assert_eq!((calls.len(), results.len()), (1, 1));
    assert_eq!(
        (&results[0]["data"]["callId"], &results[0]["data"]["isError"]),
        (&calls[0]["data"]["callId"], &json!(false))
    );
    let task = server.get(&events[0]["task"]).await;
    assert!(answer(&task).starts_with("Calling a tool.Tool said: ") && answer(&task).contains("alpha"), "{task}");
    assert_eq!(task["metadata"]["usage"]["inputTokens"], 200);

    for (file, reply) in [("allowed", "yes"), ("rejected", "no")] {
        let asked = server.say(&script.touch.replace("FILE", file)).await;
        assert_eq!(state(&asked), "INPUT_REQUIRED", "{asked}");
        assert!(said(&asked).contains(&format!("touch {file}")), "{asked}");
        assert_eq!(state(&server.send(reply_to(&asked, reply)).await), "COMPLETED");
        assert_eq!(server.setup.path(&format!("work/{file}")).exists(), reply == "yes");
    }

    let asked = server.send(in_context("cancels", &script.touch.replace("FILE", "canceled"))).await;
    assert_eq!(server.refused(in_context("cancels", "yes")).await["code"], -32004);
    assert_eq!(state(&server.cancel(&asked).await), "CANCELED");
    let mut slow = server.stream(in_context("cancels", "@@slow")).await;
    let task = slow.task().await;
    assert_eq!(slow.next_chunk().await, "w0 ");
    server.cancel(&task).await;
    assert_eq!(state(last(&slow.rest().await)), "CANCELED");
    assert!(answer(&server.send(in_context("cancels", "@@say")).await).starts_with("Hello from the mock."));
    assert!(!server.setup.path("work/canceled").exists());

    let picture =
        with(in_context("c", ""), "parts", json!([{"text": "@@say"}, {"raw": PNG, "mediaType": "image/png"}]));
    assert_eq!(answer(&server.send(picture).await), hello(2, 1));
    assert!(said(&server.say("@@reject").await).contains("scripted failure"));

    let server = server.crash().await;
    assert_eq!(answer(&server.send(in_context("c", "@@say")).await), hello(3, 1));
}

#[tokio::test]
#[ignore = "needs dsh: run `cargo xtask test`"]
async fn dsh_holds_a_whole_conversation() {
    let model = Model::start().await;
    converse(
        model.dsh(),
        Script { model: "deepseek-flash", read: r#"@@tool read {"file_path":"a.txt"}"#, touch: TOUCH },
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Gemini CLI: run `cargo xtask test`"]
async fn gemini_cli_holds_a_whole_conversation() {
    let (read, touch) =
        (r#"@@tool read_file {"file_path":"a.txt"}"#, r#"@@tool run_shell_command {"command":"touch FILE"}"#);
    let model = Model::start().await;
    converse(model.gemini().args(&["--model", "gemini-2.5-pro"]), Script { model: "gemini-2.5-pro", read, touch })
        .await;
}

#[tokio::test]
#[ignore = "needs dsh and Gemini CLI: run `cargo xtask test`"]
async fn a_model_call_that_is_tried_again_leaves_no_trace_in_the_answer() {
    let model = Model::start().await;
    for (setup, key) in [(model.dsh_on_another_provider(), "dsh"), (model.gemini(), "gemini")] {
        let server = setup.start().await;
        let events = server.stream(message(&format!("@@flaky {key}"))).await.rest().await;
        assert_eq!(chunks(&events)[0], "Doomed ");
        assert!(answer(&server.get(&events[0]["task"]).await).starts_with("Hello from the mock."), "{key}");
    }
}

#[tokio::test]
#[ignore = "needs dsh: run `cargo xtask test`"]
async fn dsh_honours_a_model_a_provider_and_a_preset() {
    let model = Model::start().await;
    let mut server = model.dsh().args(&["--preset", "minimal"]).start().await;
    assert!(answer(&server.send(in_context("c", "@@say")).await).ends_with("model=deepseek-flash"));
    assert_eq!(model.tools(), json!(["bash", "read_image", "working_directory"]));
    assert!(server.stop(rustix::process::Signal::TERM).await.success());

    let server = server.setup.clone().args(&["--model", "deepseek-v4-pro"]).start().await;
    assert!(answer(&server.send(in_context("c", "@@say")).await).ends_with("turns=2 images=0 model=deepseek-v4-pro"));
    let picture = with(message(""), "parts", json!([{"raw": PNG, "mediaType": "image/png"}]));
    assert_eq!(server.refused(picture).await["code"], -32005, "this model takes no images");

    let server = model.dsh_on_another_provider().start().await;
    assert!(answer(&server.say("@@say").await).ends_with("model=mock-1"));

    assert!(model.dsh().args(&["--preset", "nope"]).refusal().await.contains("it has: standard, "));
    assert!(model.dsh().env("DEEPSEEK_API_KEY", "").refusal().await.contains("set DEEPSEEK_API_KEY"));
}

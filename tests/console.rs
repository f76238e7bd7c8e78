//! The console, in Chromium. Screenshots go to `target/console`.

use crate::{coding_agents::Model, support::*};

async fn browse(server: &Daemon, scenario: &str) {
    let mut node = tokio::process::Command::new("node");
    node.arg(repo("tests/console/browse.mjs")).arg(which::which("chromium").expect("chromium is on PATH"));
    node.args([scenario, &server.url]).arg(repo("target/console")).env("NODE_PATH", tool("node/node_modules"));
    let output = node.kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "{scenario}: {}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
#[ignore = "needs Chromium: run `cargo xtask test`"]
async fn it_shows_turns_content_and_lists_of_the_demo_agent() {
    for scenario in ["turns", "content", "list"] {
        browse(&demo().await, scenario).await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium: run `cargo xtask test`"]
async fn it_asks_for_a_token_and_shows_only_that_callers_tasks() {
    browse(&serve(&["--demo", "--max-body", "2000"]).with_callers().start().await, "token").await;
}

#[tokio::test]
#[ignore = "needs Chromium and dsh: run `cargo xtask test`"]
async fn it_approves_and_rejects_a_tool_of_dsh() {
    let model = Model::start().await;
    let server = model.dsh().start().await;
    browse(&server, "dsh").await;
    assert!(server.setup.path("work/allowed").exists() && !server.setup.path("work/rejected").exists());
}

#[tokio::test]
async fn it_has_a_strict_policy_and_can_be_turned_off() {
    let server = serve(&["--demo", "--base-path", "/console"]).start().await;
    let page = server.get_path("/console").send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(server.setup.run(&["send", &server.url, "hi"]).await.1, "hi\n", "A2A can share the path");

    let server = serve(&["--demo", "--console", "false"]).start().await;
    assert_eq!(server.get_path("/console").send().await.unwrap().status(), 404);
    assert!(!server.log().contains("console"));
}

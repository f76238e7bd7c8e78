//! The client commands, through pipes.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Child,
};

use crate::{acp, coding_agents::Model, support::*};

/// Starts a command against the server, with the URL after its name.
fn spawn(server: &Daemon, command: &str, args: &[&str]) -> Child {
    let mut program = server.setup.program();
    program.args(command.split(' ')).arg(&server.url).args(args);
    program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit status, stdout and stderr.
async fn finish(child: Child) -> (i32, String, String) {
    let output = child.wait_with_output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

async fn run(server: &Daemon, command: &str, args: &[&str]) -> (i32, String, String) {
    finish(spawn(server, command, args)).await
}

async fn fed(server: &Daemon, command: &str, args: &[&str], input: &[u8]) -> (i32, String, String) {
    let mut child = spawn(server, command, args);
    child.stdin.take().unwrap().write_all(input).await.unwrap();
    finish(child).await
}

fn last_word(text: &str) -> &str {
    text.split_whitespace().last().unwrap()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn the_answer_is_alone_on_stdout_and_the_status_says_how_the_task_stands() {
    let server = demo().await;
    for binding in ["jsonrpc", "rest", "grpc"] {
        for version in ["1.0", "0.3"] {
            let (code, out, _) =
                run(&server, "send", &["stream 3", "--binding", binding, "--a2a-version", version]).await;
            assert_eq!((code, out), (0, numbers(3) + "\n"), "{binding} {version}");
        }
    }
    let (code, out, err) = fed(&server, "send", &[], "é\x1b[31m\r\n".as_bytes()).await;
    assert_eq!((code, &*out), (0, "é\x1b[31m\r\n"), "a pipe gets every byte");
    assert!(err.starts_with("completed; go on with --context ") && !err.contains('\x1b'), "{err}");
    assert_eq!(run(&server, "send", &["reply direct"]).await.1, "direct\n");

    let (code, out, err) = run(&server, "send", &["fail \x1b[2Jout of fuel"]).await;
    assert!(code == 3 && out.is_empty() && err.starts_with("\u{fffd}[2Jout of fuel\nfailed;"), "{err}");
    let (code, out, err) = run(&server, "send", &["ask"]).await;
    assert_eq!((code, &*out), (4, "more?\n"));
    let (code, out, _) = run(&server, "send", &["--task", last_word(&err), "--no-stream", "this"]).await;
    assert_eq!((code, &*out), (0, "this\n"));

    for (args, input, cause) in [
        (&["--task", "none", "x"][..], &b""[..], "not found"),
        (&["--file", "missing"], b"", "cannot read missing"),
        (&[], b"", "nothing to send"),
        (&[], b"\xff", "attach what is not text with --file"),
    ] {
        let (code, out, err) = fed(&server, "send", args, input).await;
        assert!(code == 1 && out.is_empty() && err.contains(cause), "{err}");
    }
}

#[tokio::test]
async fn json_lines_files_and_data_pass_whole() {
    let server = serve(&["--demo"]).file("work/.a.png", b"\0\xff").file("work/b.ts", "let b").start().await;
    let (code, out, err) = run(&server, "send", &["--json", "stream 2"]).await;
    assert_eq!((code, chunks(&json_lines(&out)).concat(), &*err), (0, numbers(2), ""));

    let (_, out, _) = run(&server, "send", &["-f", ".a.png", "-f", "b.ts", "--json"]).await;
    let sent = &json_lines(&out)[0]["task"]["history"][0]["parts"];
    assert_eq!(sent[0], json!({"raw": "AP8=", "filename": ".a.png", "mediaType": "image/png"}));
    assert_eq!(sent[1]["mediaType"], "text/plain");

    let args = ["hi", "-f", ".a.png", "-f", ".a.png", "--data", "[12345678901234567891]", "--save", "got"];
    assert_eq!(run(&server, "send", &args).await.1, "hi\n[12345678901234567891]\n");
    let climbing = server.send(with(message(""), "parts", json!([{"raw": "AP8=", "filename": "../../a.png"}]))).await;
    run(&server, "tasks get", &[climbing["id"].as_str().unwrap(), "--save", "got"]).await;
    for name in ["a.png", "2-a.png", "3-a.png"] {
        assert_eq!(std::fs::read(server.setup.path("work/got").join(name)).unwrap(), b"\0\xff");
    }
}

#[tokio::test]
async fn the_answer_streams_and_ctrl_c_cancels_a_send_but_a_closed_pipe_does_not() {
    let server = demo().await;
    let started = async || {
        let (mut child, mut first) = (spawn(&server, "send", &["drip 100000 20"]), [0; 16]);
        child.stdout.as_mut().unwrap().read_exact(&mut first).await.unwrap();
        child
    };
    let child = started().await;
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    let (code, _, err) = finish(child).await;
    assert!(code == 3 && err.starts_with("canceled"), "{err}");

    let mut child = started().await;
    drop(child.stdout.take());
    assert_eq!(finish(child).await.0, 141);
    assert_eq!(run(&server, "tasks list", &["--state", "working", "--json"]).await.1.lines().count(), 1);
}

#[tokio::test]
async fn tasks_are_listed_read_watched_and_canceled() {
    let server = demo().await;
    for number in 0..105 {
        server.send(in_context("c", &format!("task\n{number}"))).await;
    }
    let (_, out, err) = run(&server, "tasks list", &["--limit", "2"]).await;
    let rows: Vec<Vec<_>> = out.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!((rows.len(), rows[1][1], &rows[1][3..]), (3, "completed", &["task", "104"][..]));
    assert_eq!(err, "2 of 105; --limit 0 lists all\n");
    assert_eq!(
        json_lines(&run(&server, "tasks list", &["--limit", "0", "--context", "c", "--json"]).await.1).len(),
        105
    );
    let (code, out, _) = run(&server, "tasks watch", &[rows[1][0]]).await;
    assert_eq!((code, &*out), (0, "task\n104\n"));

    let (_, dripping, _) = run(&server, "send", &["--no-wait", "drip 30 20"]).await;
    let (code, out, _) = run(&server, "tasks watch", &[dripping.trim()]).await;
    assert_eq!((code, out), (0, numbers(30) + "\n"));

    let (_, held, _) = run(&server, "send", &["--no-wait", "hold"]).await;
    assert_eq!(run(&server, "tasks get", &[held.trim()]).await.0, 5);
    assert_eq!(run(&server, "tasks cancel", &[held.trim()]).await.0, 0);
    let (code, out, _) = run(&server, "tasks get", &[held.trim(), "--json"]).await;
    assert_eq!((code, state(&json_lines(&out)[0])), (3, "CANCELED"));

    let asked = server.say("approve").await;
    assert_eq!(run(&server, "tasks watch", &[asked["id"].as_str().unwrap()]).await.0, 4);
    let mut watching = spawn(&server, "tasks watch", &[asked["id"].as_str().unwrap(), "--until-end"]);
    watching.stdout.as_mut().unwrap().read_exact(&mut [0; "approve?".len()]).await.unwrap();
    server.send(reply_to(&asked, "sure")).await;
    let (code, out, _) = finish(watching).await;
    assert_eq!((code, &*out), (0, "\nsure\n"));
}

#[tokio::test]
async fn the_card_prints_and_only_the_clients_own_token_is_sent() {
    let mut server = serve(&["--demo"]).env("A2AD_TOKEN", "secret").start().await;
    let (_, out, _) = run(&server, "card", &[]).await;
    assert!(
        out.starts_with("demo ") && out.contains(&format!("Interfaces  1.0 JSONRPC {}/a2a\n", server.url)),
        "{out}"
    );
    assert_eq!(json_lines(&run(&server, "card", &["--json"]).await.1)[0]["name"], "demo");

    let (code, _, err) = run(&server, "send", &["hi"]).await;
    assert!(code == 1 && err.ends_with("Give a token in A2AD_CLIENT_TOKEN.\n"), "{err}");
    assert_eq!(run(&server, "send", &["hi", "-H", "Authorization: Bearer secret"]).await.1, "hi\n");
    server.setup = server.setup.clone().env("A2AD_CLIENT_TOKEN", "secret");
    assert_eq!(run(&server, "send", &["hi"]).await.1, "hi\n");
    assert!(!server.setup.run(&["send", "--help"]).await.1.contains("secret"));
}

#[tokio::test]
async fn chat_reads_a_pipe_and_keeps_the_conversation() {
    let server = demo().await;
    let (code, out, _) = fed(&server, "chat", &[], b"one\n\nask\ntwo\n/new\nthree\n").await;
    assert_eq!((code, &*out), (0, "one\nmore?\ntwo\nthree\n"));
    let tasks = json_lines(&run(&server, "tasks list", &["--json"]).await.1);
    let same = |a: usize, b: usize| tasks[a]["contextId"] == tasks[b]["contextId"];
    assert!(tasks.len() == 3 && same(1, 2) && !same(0, 1));
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn an_answer_is_printed_once_in_either_style_and_a_retraction_is_announced() {
    let server = acp::scripted("").args(&["--style", "conversation"]).start().await;
    let (code, out, err) = run(&server, "send", &["stream 3"]).await;
    assert_eq!((code, out), (4, numbers(3) + "\n"));
    assert_eq!(run(&server, "send", &["--task", last_word(&err), "stream 2"]).await.1, numbers(2) + "\n");

    let server = acp::scripted("").start().await;
    let chunk = |text: &str, reset: bool| {
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}, "_meta": {"reset": reset}});
        json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "SESSION", "update": update}})
    };
    let retracting = format!("raw {}\n{}", chunk("wrong", false), chunk("right", true));
    let (_, out, err) = run(&server, "send", &[&retracting]).await;
    assert!(out == "wrong\nright\n" && err.contains("took back"), "{out}{err}");
    assert_eq!(run(&server, "send", &["--no-stream", &retracting]).await.1, "right\n");
}

#[tokio::test]
#[ignore = "needs dsh: run `cargo xtask test`"]
async fn reasoning_tools_and_approvals_go_to_stderr() {
    let model = Model::start().await;
    let server = model.dsh().start().await;
    let (_, out, err) = run(&server, "send", &["@@say"]).await;
    assert!(out.starts_with("Hello from the mock.") && out.lines().count() == 1, "{out}");
    assert!(err.lines().count() == 2 && err.contains("\ncompleted; 100 tokens in, 20 out;"), "{err}");

    let (code, out, err) = run(&server, "send", &[&crate::coding_agents::TOUCH.replace("FILE", "made")]).await;
    assert_eq!((code, &*out), (4, "Calling a tool.\n"));
    assert!(err.contains("> bash {") && err.contains("Reply yes or no."), "{err}");
    let (code, out, err) = run(&server, "send", &["--task", last_word(&err), "yes"]).await;
    assert!(code == 0 && out.starts_with("Tool said: ") && err.starts_with("< "), "{out}{err}");
    assert!(server.setup.path("work/made").exists());
}

#[tokio::test]
async fn replaced_data_a_questions_data_and_only_this_turns_output_are_shown() {
    let agent = |turn: a2a_host::Turn| async move {
        let artifact = turn.artifact(turn.text());
        artifact.write(a2a_host::Part::data(json!("draft"))).await?;
        artifact.replace(a2a_host::Part::data(json!(turn.text()))).await?;
        Ok(a2a_host::Outcome::ask(a2a_host::Part::url("https://example.test/form")))
    };
    let (server, setup) = (a2a_host::Server::new(agent).listen(":0").start().await.unwrap(), serve(&[]));
    let (_, out, err) = setup.run(&["send", server.url(), "one"]).await;
    assert!(out == "\"draft\"\n\"one\"\n" && err.contains("took back") && err.contains("/form\n"), "{out}{err}");
    assert_eq!(
        setup.run(&["send", server.url(), "two", "--task", last_word(&err), "--no-stream"]).await.1,
        "\"two\"\n"
    );
}

//! `--exec`, and what holds for every child process.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

fn script(text: &str) -> Setup {
    serve(&["--exec", "sh agent.sh"]).file("work/agent.sh", text)
}

#[tokio::test]
async fn text_goes_in_and_comes_out_with_no_shell_between() {
    let server = serve(&["--exec", "sed 's/^/$HOME; `x` /'"]).start().await;
    assert_eq!(answer(&server.say("$(touch pwned) é").await), "$HOME; `x` $(touch pwned) é");
    let picture = with(message(""), "parts", json!([{"raw": "AAAA", "mediaType": "image/png"}]));
    assert_eq!(server.refused(picture).await["code"], -32005);

    let large = "a 漢字 🦀\n".repeat(300_000);
    assert_eq!(answer(&serve(&["--exec", "cat"]).start().await.say(&large).await), large);
    assert_eq!(answer(&serve(&["--exec", "echo deaf"]).start().await.say(&large).await), "deaf\n");
}

#[tokio::test]
async fn output_streams_while_the_command_runs() {
    let server = script(r"printf 'one \303'; until [ -e go ]; do sleep 0.02; done; printf '\251 \377'").start().await;
    let mut events = server.stream(message("")).await;
    assert_eq!(events.next_chunk().await, "one ");
    server.setup.clone().file("work/go", "");
    let rest = events.rest().await;
    assert_eq!(chunks(&rest).concat(), "é \u{FFFD}");
    assert_eq!(rest[rest.len() - 2]["artifactUpdate"]["lastChunk"], true);
}

#[tokio::test]
async fn the_child_gets_its_ids_and_directory_and_none_of_the_servers_settings() {
    let setup = serve(&["--exec", "sh -c 'env; pwd'", "--cwd", "inner"]).file("work/inner/keep", "");
    let server = setup.env("A2AD_DESCRIPTION", "secret").start().await;
    let task = server.send(in_context("../c $x", "")).await;
    let lines: Vec<_> = answer(&task).lines().collect();
    assert!(lines.contains(&&*format!("A2A_TASK_ID={}", task["id"].as_str().unwrap())));
    assert!(lines.contains(&"A2A_CONTEXT_ID=../c $x") && lines.last().unwrap().ends_with("/work/inner"));
    assert!(!answer(&task).contains("A2AD_"), "{lines:?}");
}

#[tokio::test]
async fn a_failure_carries_the_end_of_stderr_and_fails_one_task() {
    let server = script(r#"read word; [ "$word" = ok ] && exit; seq 100000 >&2; echo "$word" >&2; [ "$word" = die ] && kill -9 $$; exit 3"#).start().await;
    for (word, reason) in [("oops", "exit status: 3"), ("die", "SIGKILL")] {
        let task = server.say(word).await;
        assert_eq!(state(&task), "FAILED");
        assert!(said(&task).contains(reason) && said(&task).ends_with(word) && said(&task).len() < 2100, "{task}");
    }
    assert_eq!(state(&server.say("ok").await), "COMPLETED");
}

#[tokio::test]
async fn no_process_outlives_its_turn_or_the_server() {
    let wrapper = r#"trap '' TERM; sleep 600 & sleep 600 & echo $$ $!; [ "$(cat)" = leave ] || wait"#;
    for ending in ["leave", "cancel", "deadline", "stop", "kill"] {
        let deadline = if ending == "deadline" { "1s" } else { "1h" };
        let mut server = script(wrapper).args(&["--turn-deadline", deadline, "--shutdown-grace", "0"]).start().await;
        let mut events = server.stream(message(ending)).await;
        let (task, pids) = (events.task().await, events.next_chunk().await);
        match ending {
            "leave" => assert_eq!(state(last(&events.rest().await)), "COMPLETED"),
            "cancel" => assert_eq!(state(&server.cancel(&task).await), "CANCELED"),
            "deadline" => assert!(said(last(&events.rest().await)).contains("deadline")),
            "stop" => assert!(server.stop(Signal::TERM).await.success()),
            _ => drop(server.stop(Signal::KILL).await),
        }
        for pid in pids.split_whitespace() {
            gone(pid).await;
        }
    }
}

#[tokio::test]
async fn a_command_that_closes_its_output_still_gets_all_its_input() {
    let server = script("exec cat >kept 2>&1").start().await;
    assert_eq!(state(&server.say(&"x".repeat(1 << 20)).await), "COMPLETED");
    assert_eq!(server.setup.path("work/kept").metadata().unwrap().len(), 1 << 20);
}

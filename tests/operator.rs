//! What an operator is told: at the start, and by `check`, `schema` and `completions`.

use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_start_points_to_the_card_the_console_and_a_command_that_works() {
    let server = serve(&["--exec", "tr a-z A-Z"]).start().await;
    let log = eventually("it has spoken", async || Some(server.log()).filter(|log| log.ends_with("hello\n"))).await;
    let said = |label: &str| log.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim().to_owned();
    for url in [said("card"), said("console")] {
        assert_eq!(server.http.get(url).send().await.unwrap().status(), 200);
    }
    let tried = tokio::process::Command::new("sh").args(["-c", &said("try")]).output().await.unwrap();
    assert_eq!(tried.stdout, b"HELLO\n");
}

#[tokio::test]
async fn check_tries_the_agent_and_the_store_and_leaves_no_task() {
    let setup = serve(&["--config", "a.toml"]).file("work/a.toml", "exec = 'tr a-z A-Z'\nstore = 'redb:t.redb'\n");
    let (ok, out, _) = setup
        .run(&[
            "check",
            "--config",
            "a.toml",
            "--send",
            "hi",
            "--archive",
            &format!("file://{}", setup.path("archive").display()),
        ])
        .await;
    assert_eq!(
        (ok, &*out),
        (true, "ok  config\nok  agent tr\nok  answer \"HI\"\nok  store redb:t.redb\nok  archive\n")
    );

    let server = setup.start().await;
    assert_eq!(server.total().await, 0);
    let in_use = server.url.trim_start_matches("http://");
    assert!(setup.run(&["check", "--config", "a.toml", "--store", "memory", "--listen", in_use]).await.0);

    let setup = setup.file("work/b.toml", "\u{feff}demo = true\r\n\r\nRetension = '1d'\r\n");
    for (args, cause) in [
        ("--config b.toml", "b.toml, line 3: \"Retension\" is not an option; did you mean retention?"),
        ("--config a.toml", "t.redb"),
        ("--exec no-such-program", "\"no-such-program\" was not found"),
        ("--exec false --send hi", "the turn ended failed"),
        ("--acp true", "true did not start as an ACP agent"),
        ("--demo --base-path /metrics", "the base path cannot be"),
        ("--demo --store postgres://user:password@host", "\"postgres\" is not known"),
    ] {
        let (ok, _, err) = setup.run(&["check"].into_iter().chain(args.split(' ')).collect::<Vec<_>>()).await;
        assert!(!ok && err.contains(cause) && !err.contains("password"), "{args}: {err}");
    }
}

#[tokio::test]
async fn the_schema_has_each_key_with_its_type_and_the_manual_names_them() {
    let schema: Value = serde_json::from_str(&serve(&[]).run(&["schema"]).await.1).unwrap();
    let keys = schema["properties"].as_object().unwrap();
    assert_eq!((&keys["rest"]["type"], &keys["rest"]["default"]), (&json!("boolean"), &json!(true)));
    assert_eq!((&keys["demo"]["type"], &keys["max-turns"]["type"]), (&json!("boolean"), &json!("integer")));
    assert_eq!(keys["approvals"]["enum"], json!(["ask", "deny", "allow"]));
    assert_eq!(keys["allow-origin"]["anyOf"][1]["items"], json!({"type": "string"}));
    let manual = ["docs/a2ad.md", "docs/security.md"].map(|page| std::fs::read_to_string(repo(page)).unwrap()).concat();
    for (key, about) in keys {
        assert!(about["description"].is_string() && manual.contains(&format!("`{key}`")), "{key}");
    }
}

#[tokio::test]
async fn bash_completes_commands_and_their_values() {
    let script = serve(&[]).run(&["completions", "bash"]).await.1;
    let setup = serve(&[]).file("a2ad.bash", script);
    let ask = r#"source "$0"; COMP_WORDS=(a2ad tasks list --state inp); COMP_CWORD=4; _a2ad a2ad inp --state; echo "$COMPREPLY""#;
    let offered = std::process::Command::new("bash").args(["-c", ask]).arg(setup.path("a2ad.bash")).output().unwrap();
    assert_eq!(offered.stdout, b"input-required\n");
}

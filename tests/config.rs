//! Flags, variables and the config file.

use serde_json::Value;

use crate::support::*;

fn configured(text: impl AsRef<[u8]>) -> Setup {
    serve(&["--config", "../etc/a2ad.toml"]).file("etc/a2ad.toml", text)
}

async fn card(server: &Daemon) -> Value {
    body(server.get_path("/.well-known/agent-card.json").send().await.unwrap()).await
}

#[tokio::test]
async fn flags_override_variables_which_override_the_file() {
    let file = configured("exec = 'tr a-z A-Z'\nname = 'file'\ndescription = 'file'\nbase-path = '/file'");
    let server = file.env("A2AD_NAME", "variable").env("A2AD_DESCRIPTION", "variable").args(&["--name", "flag"]);
    let card = card(&server.start().await).await;
    assert_eq!((&card["name"], &card["description"]), (&"flag".into(), &"variable".into()));
    assert!(card["url"].as_str().unwrap().ends_with("/file"));

    let file = configured("exec = 'tr a-z A-Z'");
    assert_eq!(answer(&file.clone().env("A2AD_DEMO", "").start().await.say("hi").await), "HI");
    let file = file.env("A2AD_DEMO", "1");
    assert_eq!(answer(&file.start().await.say("hi").await), "hi");
    assert_eq!(answer(&file.args(&["--exec", "echo flag"]).start().await.say("hi").await), "flag\n");
}

#[tokio::test]
async fn a_file_as_people_save_it_works_like_a_clean_one() {
    let clean = "exec = \"pwd\"\nname = \"Zoë\"\ncwd = \".\"\nstore = \"redb:t.redb\"\nallow-host = [\"a.test\"]\n";
    let messy = "\u{FEFF}# mine\r\n\r\nExec = \"pwd\" # here\r\n  NAME=\"Zoë\"\r\ncwd = \".\"\r\nstore = \"REDB:t.redb\"\r\nallow_host = \"a.test\"";
    for text in [clean, messy] {
        let server = configured(text).start().await;
        assert_eq!(card(&server).await["name"], "Zoë");
        assert!(answer(&server.say("").await).ends_with("/etc\n") && server.setup.path("etc/t.redb").exists());
        assert_eq!(
            server.get_path("/.well-known/agent.json").header("host", "a.test").send().await.unwrap().status(),
            200
        );
    }
}

#[tokio::test]
async fn a_start_that_cannot_work_says_why() {
    for (setup, expected) in [
        (configured("demo = true\n\nlisen = 'x'"), "a2ad.toml, line 3: \"lisen\" is not an option"),
        (configured("demo = true\nretention = 30"), "line 2: retention: invalid value '30'"),
        (configured("demo = true\nname = 'a'\nName = 'b'"), "line 3: Name is set twice"),
        (configured("[agent]\nexec = 'cat'"), "line 1: \"agent\" is not an option"),
        (configured("demo = true\nname = unquoted"), "line 2: "),
        (configured(b"name = '\xE9'"), "UTF-8"),
        (serve(&["--config", "none.toml"]), "cannot read none.toml"),
        (serve(&[]), "choose an agent"),
        (serve(&["--demo", "--exec", "cat"]), "only one"),
        (serve(&["--demo", "--model", "m"]), "need --acp or --dsh"),
        (serve(&["--exec", "no-such-program x"]), "\"no-such-program\" was not found"),
        (serve(&["--exec", "cat 'x"]), "unclosed quote"),
        (serve(&["--exec", "cat", "--cwd", "nowhere"]), "nowhere is not a directory"),
        (serve(&["--acp", "sh -c 'echo no key >&2'"]), "no key"),
        (serve(&["--dsh"]).env("PATH", ""), "pipx install deepseek-harness-runtime-bin"),
        (serve(&["--demo", "--store", "sql://user:secret@x"]), "the store \"sql\" is not known"),
        (serve(&["--demo", "--public-url", "agent.test"]), "must look like https://"),
        (serve(&["--demo", "--base-path", "/{x}"]), "plain path"),
    ] {
        let refusal = setup.refusal().await;
        assert!(refusal.contains(expected) && !refusal.contains("secret"), "{refusal}");
    }
}

//! The examples in the manual work as they are written.

use crate::support::*;

/// The contents of a page's code blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repo(page)).unwrap();
    let opened = page.split(&format!("```{language}\n")).skip(1).map(str::to_owned).collect::<Vec<_>>();
    opened.iter().map(|block| block.split_once("```").unwrap().0.to_owned()).collect()
}

#[tokio::test]
#[ignore = "needs curl: run `cargo xtask test`"]
async fn the_first_command_serves_and_both_calls_get_hello() {
    let blocks = blocks("README.md", "sh");
    assert_eq!(blocks[0].trim(), "cargo run --release -- serve --exec 'tr a-z A-Z'");
    let server = serve(&["--exec", "tr a-z A-Z"]).start().await;
    let run = async |block: &str| {
        let line = block.replace("http://127.0.0.1:41241", &server.url).replace("cargo run --release --", "\"$0\"");
        let mut shell = tokio::process::Command::new("sh");
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_a2ad")]).output().await.unwrap().stdout
    };
    assert_eq!(run(&blocks[1]).await, b"HELLO\n");
    let reply: serde_json::Value = serde_json::from_slice(&run(&blocks[2]).await).unwrap();
    assert_eq!(answer(&reply["result"]["task"]), "HELLO");
}

#[test]
fn the_rust_in_the_readme_is_the_compiled_example() {
    let example = std::fs::read_to_string(repo("crates/a2a-host/examples/hello.rs")).unwrap();
    assert!(example.ends_with(&blocks("README.md", "rust")[0]));
    assert_eq!(blocks("crates/a2a-host/README.md", "rust"), blocks("README.md", "rust"));
}

#[tokio::test]
async fn the_sample_config_serves() {
    let server = serve(&["--config", "a2ad.toml"]).file("work/a2ad.toml", &blocks("docs/a2ad.md", "toml")[0]);
    assert_eq!(answer(&server.start().await.say("hi").await), "HI");
}

//! A directory for each context, and its archive.

use rustix::process::Signal;
use test_services::Moto;

use crate::support::*;

/// An agent that runs each message as a script.
fn shell(args: &[&str]) -> Setup {
    serve(&["--exec", "sh", "--store", "memory"]).args(args)
}

async fn run(server: &Daemon, context: &str, script: &str) -> String {
    answer(&server.send(in_context(context, script)).await).trim().into()
}

fn folder_url(folder: &tempfile::TempDir) -> String {
    format!("file://{}", folder.path().display())
}

#[tokio::test]
async fn each_context_has_a_directory_of_its_own_under_the_root() {
    let server = shell(&["--workspace", "per-context"]).start().await;
    let root = server.setup.path("work").canonicalize().unwrap();
    for context in ["a", "A", "../../escape", "/etc", "."] {
        let folder = run(&server, context, "ls -A; touch mine; pwd").await;
        assert_eq!(std::path::Path::new(&folder).parent(), Some(&*root), "{context}");
    }
    assert_eq!(run(&server, "a", "ls").await, "mine");
}

#[tokio::test]
async fn a_workspace_follows_its_context_and_an_idle_copy_is_removed() {
    let archive = tempfile::tempdir().unwrap();
    let args = ["--archive", &folder_url(&archive)];
    let (one, two) = (shell(&args).start().await, shell(&args).args(&["--workspace-idle", "1s"]).start().await);
    run(&one, "c", "mkdir -p d/empty; echo 'echo ran' > d/x; chmod +x d/x; ln -s d/x link; touch old; echo .").await;
    assert_eq!(run(&two, "c", "./link; rm old; ls d; echo new > new").await, "ran\nempty\nx");
    assert_eq!(run(&one, "c", "ls").await, "d\nlink\nnew");

    let folder = run(&two, "c", "pwd").await;
    eventually("it is removed", async || (!std::path::Path::new(&folder).exists()).then_some(())).await;
    assert_eq!(run(&two, "c", "cat new").await, "new");
}

#[tokio::test]
async fn a_workspace_over_the_limit_fails_its_turn_and_is_kept() {
    let archive = tempfile::tempdir().unwrap();
    let setup = shell(&["--archive", &folder_url(&archive), "--workspace-idle", "1s"]);
    let mut server = setup.clone().args(&["--workspace-limit", "1MB"]).start().await;
    let failed = server.send(in_context("c", "head -c 2000000 /dev/zero > big")).await;
    assert!(said(&failed).starts_with("The server could not save the workspace: "), "{failed}");
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    server.stop(Signal::TERM).await;
    assert_eq!(run(&setup.start().await, "c", "wc -c < big").await, "2000000");

    let small = shell(&["--archive", &folder_url(&archive), "--workspace-limit", "1MB"]).start().await;
    let failed = small.send(in_context("c", "ls")).await;
    assert!(said(&failed).starts_with("The server could not restore the workspace: "), "{failed}");
}

#[tokio::test]
#[ignore = "needs moto: run `cargo xtask test`"]
async fn a_large_workspace_moves_in_little_memory() {
    let moto = Moto::start().await;
    let replica = || shell(&["--archive", &moto.url("files")]).env("AWS_SECRET_ACCESS_KEY", "dummy");
    let (one, two) = (replica().start().await, replica().start().await);
    assert_eq!(run(&one, "c", "echo ${AWS_SECRET_ACCESS_KEY-hidden}").await, "hidden");
    let before = [one.peak_memory(), two.peak_memory()];
    let sum = run(&one, "c", "head -c 268435456 /dev/urandom > big; cksum big").await;
    assert_eq!(run(&two, "c", "cksum big; rm big").await, sum);
    let after = [one.peak_memory(), two.peak_memory()];
    println!("peak KiB: {before:?}, then {after:?}");
    assert!((0..2).all(|index| after[index] - before[index] < 62_500), "peak KiB: {before:?}, then {after:?}");
}

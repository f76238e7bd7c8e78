//! What is done once and waited for: starts, imports, archives and the client commands.

use std::time::{Duration, Instant};

use a2a_host::{
    Caller, Message,
    store::{Record, RedbStore, TaskStore},
    types::{Timestamp, new_id, v1::Task},
};
use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::{
    load::{COMPLETED, Connection, envelope, expect},
    report::number,
    server::{Folder, Server},
    workloads::REDB,
};
use crate::shell::repo;

pub async fn print() -> Result<()> {
    println!("\n| Once | Milliseconds | Peak memory, MiB |\n|---|--:|--:|");
    for (name, stored) in [("100,000", 100_000), ("1,000,000", 1_000_000)] {
        starts(name, stored).await?;
    }
    for (name, tasks) in [("2,000", 2000), ("20,000", 20_000)] {
        imports(name, tasks).await?;
    }
    for files in [200, 2000] {
        archive(files).await?;
    }
    commands().await
}

fn row(name: &str, start: Instant, server: Option<&Server>) -> Result<()> {
    let millis = number(start.elapsed().as_secs_f64() * 1e3);
    let peak = server.map(|server| server.memory_kib("VmHWM")).transpose()?;
    println!("| {name} | {millis} | {} |", peak.map(|kib| number(kib as f64 / 1024.0)).unwrap_or_default());
    Ok(())
}

/// Runs `a2ad` to its end, and returns its stdout.
async fn a2ad(folder: &Folder, args: &[&str]) -> Result<Vec<u8>> {
    let output = tokio::process::Command::new(repo("target/release/a2ad"))
        .args(args)
        .current_dir(folder.path())
        .output()
        .await?;
    ensure!(output.status.success(), "a2ad {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

async fn starts(name: &str, stored: i64) -> Result<()> {
    let mut folder = Folder::new()?;
    let store = RedbStore::open(folder.path().join("tasks.redb")).await?;
    let done: Task =
        serde_json::from_value(json!({"status": {"state": COMPLETED}, "history": [Message::user("hello")]}))?;
    // Ids in order make the filling quick.
    let task = |number: i64| Task { id: format!("{number:036}").into(), ..done.clone() };
    let save = async |number| {
        store.save(&Caller::default(), &Record::imported(task(number), Timestamp::from_micros(number)), 0).await
    };
    stream::iter(0..stored).map(Ok).try_for_each_concurrent(1024, save).await?;
    store.close().await;
    // Each round ends as the next one says.
    for (after, quiet) in [("a stop", 0), ("a crash amid writes", 2), ("a crash while quiet", 0)] {
        let start = Instant::now();
        let server = folder.start(REDB).await?;
        let mut connection = Connection::open(server.address).await?;
        expect(&connection.send("SendMessage", "hello", "").await?, COMPLETED, 1)?;
        row(&format!("Start to first reply after {after}, {name} tasks in redb"), start, Some(&server))?;
        tokio::time::sleep(Duration::from_secs(quiet)).await;
        folder = server.kill().await?;
    }
    Ok(())
}

async fn imports(name: &str, tasks: usize) -> Result<()> {
    let folder = Folder::new()?;
    let scoped = folder.path().join("dsh-a2a").join("0".repeat(64));
    let sources = [
        ("toolnexus", folder.path().join("toolnexus"), "toolnexus-store-completed"),
        ("dsh-a2a", scoped, "dsh-later-filesystem"),
    ];
    for (source, place, sample) in sources {
        let sample = std::fs::read_to_string(repo(&format!("tests/samples/{sample}.json")))?;
        let id = serde_json::from_str::<serde_json::Value>(&sample)?["id"].as_str().unwrap_or("?").to_owned();
        std::fs::create_dir_all(&place)?;
        for new in (0..tasks).map(|_| new_id()) {
            std::fs::write(place.join(format!("{new}.json")), sample.replace(&id, &new))?;
        }
        let from = format!("{}{}/{source}", if source == "dsh-a2a" { "file://" } else { "" }, folder.path().display());
        let start = Instant::now();
        let report = a2ad(&folder, &["import", source, &from, "--store", &format!("redb:{source}.redb")]).await?;
        row(&format!("Import {name} tasks of {source} into redb"), start, None)?;
        expect(&report, &tasks.to_string(), 1)?;
    }
    Ok(())
}

/// A turn in a workspace that has just been filled, and one after it has had to be restored.
async fn archive(files: usize) -> Result<()> {
    let (archive, mut text) = (Folder::new()?, std::fs::read_to_string(repo("Cargo.lock"))?);
    text.truncate(50_000);
    std::fs::create_dir(archive.path().join("files"))?;
    for number in 0..files {
        std::fs::write(archive.path().join(format!("files/{number}")), format!("{number}{text}"))?;
    }
    let url = format!("file://{}/archive", archive.path().display());
    let scripts = [
        ("Archive", format!("mv '{}/files' .; ls files | wc -l", archive.path().display())),
        ("Restore and archive", "ls files | wc -l".into()),
    ];
    for (what, script) in scripts {
        let server = Server::start(&["--exec", "sh", "--store", "memory", "--archive", &url]).await?;
        let params = json!({"message": Message::user(script).in_context("c")}).to_string();
        let start = Instant::now();
        let reply = reqwest::Client::new()
            .post(server.url())
            .header("a2a-version", "1.0")
            .header("content-type", "application/json");
        expect(
            &reply.body(envelope("SendMessage", &params)).send().await?.bytes().await?,
            &format!(r#""{files}\n""#),
            1,
        )?;
        // The stop waits for the archive.
        server.stop().await?;
        row(&format!("{what} a workspace of {} MB", files / 20), start, None)?;
    }
    Ok(())
}

async fn commands() -> Result<()> {
    let (server, folder) = (Server::start(&["--demo", "--store", "memory"]).await?, Folder::new()?);
    for (text, bytes) in [("hello", 5), ("stream 20000", 320_000), ("stream 200000", 3_200_000)] {
        let start = Instant::now();
        ensure!(a2ad(&folder, &["send", &server.url(), text]).await?.len() == bytes + 1, "the answer is not whole");
        row(&format!("`a2ad send URL '{text}'`"), start, None)?;
    }
    Ok(())
}

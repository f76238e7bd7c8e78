//! Three replicas under mixed load, with kills, pauses and restarts of Redis. `FAULT_SEED` picks the load and the order of
//! the faults, and `FAULT_ROUNDS` says how often each fault comes.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::{Value, json};
use test_services::Redis;
use tokio::{task::JoinSet, time::sleep};

use crate::support::*;

/// How many chunks every answer has.
const CHUNKS: usize = 12;

#[derive(Default)]
struct Run {
    replicas: Mutex<[Option<Client>; 3]>,
    /// Every task that was acknowledged, with the terminal state that was reported for it.
    tasks: Mutex<HashMap<String, Option<String>>>,
    over: AtomicBool,
}

fn is_terminal(state: &str) -> bool {
    ["COMPLETED", "FAILED", "CANCELED"].contains(&state)
}

fn output(task: &Value) -> &str {
    task["artifacts"][0]["parts"][0]["text"].as_str().unwrap_or_default()
}

impl Run {
    fn note(&self, id: &Value, state: &str, output: &str) {
        assert!(numbers(CHUNKS).starts_with(output), "{id} has a gap: {output}");
        assert!(state != "COMPLETED" || output == numbers(CHUNKS), "{id} is complete with {output:?}");
        let mut tasks = self.tasks.lock().unwrap();
        let known = tasks.entry(id.as_str().unwrap().into()).or_default();
        if is_terminal(state) {
            assert_eq!(known.get_or_insert_with(|| state.into()), state, "{id} has ended twice");
        }
    }

    /// Calls any replica, and checks whatever comes back. Returns the task, if there was one.
    async fn call(&self, random: &mut Rng, method: &str, params: Value) -> Option<Value> {
        let client = self.replicas.lock().unwrap()[random.usize(..3)].clone()?;
        let (mut response, mut bytes) = (client.request(method, params).send().await.ok()?, Vec::new());
        let is_stream = response.headers()["content-type"] == "text/event-stream";
        let cut = loop {
            match response.chunk().await {
                Ok(Some(more)) => bytes.extend(more),
                end => break end.is_err(),
            }
        };
        let (mut task, mut text, mut settled) = (None::<Value>, String::new(), false);
        for line in String::from_utf8_lossy(&bytes).lines() {
            let Ok(reply) = serde_json::from_str::<Value>(line.trim_start_matches("data: ")) else { continue };
            let result = &reply["result"];
            text.extend(chunks(std::slice::from_ref(result)));
            if let Some(whole) = [result, &result["task"]].into_iter().find(|it| it["id"].is_string()) {
                (task, text) = (Some(whole.clone()), output(whole).into());
            } else if let (Some(task), Some(update)) = (&mut task, result.get("statusUpdate")) {
                task["status"] = update["status"].clone();
            }
            task.iter().for_each(|task| self.note(&task["id"], state(task), &text));
            settled = reply["error"].is_object() || task.as_ref().is_some_and(|task| is_terminal(state(task)));
        }
        assert!(!is_stream || cut || settled, "a stream ended silently: {}", String::from_utf8_lossy(&bytes));
        task
    }

    async fn use_once(&self, random: &mut Rng) -> Option<Value> {
        let (fast, slow) = (format!("stream {CHUNKS}"), format!("drip {CHUNKS} 40"));
        let start = json!({"message": message(&slow), "configuration": {"returnImmediately": true}});
        match random.u8(..5) {
            0 => self.call(random, "SendMessage", json!({"message": message(&fast)})).await,
            1 => self.call(random, "SendStreamingMessage", json!({"message": message(&slow)})).await,
            2 => {
                let asked = self.call(random, "SendMessage", json!({"message": message("ask")})).await?;
                self.call(random, "SendStreamingMessage", json!({"message": reply_to(&asked, &slow)})).await
            }
            kind => {
                let task = self.call(random, "SendMessage", start).await?;
                sleep(Duration::from_millis(random.u64(..600))).await;
                self.call(random, if kind == 3 { "CancelTask" } else { "SubscribeToTask" }, json!({"id": task["id"]}))
                    .await
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn nothing_acknowledged_is_lost_whatever_fails() {
    let [seed, rounds] =
        ["FAULT_SEED", "FAULT_ROUNDS"].map(|name| std::env::var(name).map_or(1, |it| it.parse().unwrap()));
    let (mut random, mut redis, run) = (Rng::with_seed(seed), Redis::start(&[]).await, Arc::new(Run::default()));
    let setup = serve(&["--demo", "--store", &redis.url()]);
    let mut replicas = [setup.start().await, setup.start().await, setup.start().await];
    *run.replicas.lock().unwrap() = replicas.each_ref().map(|replica| Some((*replica).clone()));
    let mut users = JoinSet::new();
    for _ in 0..48 {
        let (run, mut random) = (run.clone(), random.fork());
        users.spawn(async move {
            while !run.over.load(Relaxed) {
                run.use_once(&mut random).await;
                sleep(Duration::from_millis(50)).await;
            }
        });
    }

    let mut faults = ["kill", "stop", "short pause", "long pause", "redis"].repeat(rounds as usize);
    random.shuffle(&mut faults);
    for fault in faults {
        sleep(Duration::from_millis(random.u64(1000..3000))).await;
        let index = random.usize(..3);
        match fault {
            "kill" | "stop" => {
                run.replicas.lock().unwrap()[index] = None;
                replicas[index].stop(if fault == "kill" { Signal::KILL } else { Signal::TERM }).await;
                replicas[index] = setup.start().await;
                run.replicas.lock().unwrap()[index] = Some((*replicas[index]).clone());
            }
            "redis" => {
                redis.kill().await;
                sleep(Duration::from_millis(random.u64(..3000))).await;
                redis.revive().await;
            }
            _ => {
                replicas[index].signal(Signal::STOP);
                sleep(Duration::from_millis(random.u64(if fault == "long pause" { 8000..11_000 } else { 0..3000 })))
                    .await;
                replicas[index].signal(Signal::CONT);
            }
        }
    }
    run.over.store(true, Relaxed);
    users.join_all().await;

    for running in ["TASK_STATE_SUBMITTED", "TASK_STATE_WORKING"] {
        let none = async || {
            (replicas[0].call("ListTasks", json!({"status": running})).await["result"]["totalSize"] == 0).then_some(())
        };
        eventually("no task is stuck", none).await;
    }
    let (reported, mut ends) = (run.tasks.lock().unwrap().clone(), HashMap::<String, usize>::new());
    for (id, reported) in reported {
        let task = replicas[random.usize(..3)].get(&json!({"id": id})).await;
        assert!(reported.as_ref().is_none_or(|it| it == state(&task)), "it was {reported:?}, and is {task}");
        run.note(&task["id"], state(&task), output(&task));
        *ends.entry(state(&task).into()).or_default() += 1;
    }
    println!("seed {seed}: {ends:?}");
    assert!(["COMPLETED", "CANCELED", "FAILED"].iter().all(|state| ends.contains_key(*state)), "{ends:?}");
}

//! What reaches the store, and what happens when it fails or fills.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_state_is_stored_before_it_is_heard_and_chunks_are_stored_in_batches() {
    let rig = rig(Demo).await;
    let (mut stream, mut task) = (rig.stream("drip 1000 1").await, Task::default());
    let start = tokio::time::Instant::now();
    while let Some(event) = stream.next().await {
        task.apply(&event.unwrap().response);
        if task.status.state == Completed {
            assert_eq!(*rig.stored(&task.id).await, task);
        } else if task.artifacts.first().is_some_and(|artifact| artifact.text().len() == 16 * 900) {
            assert!(rig.stored(&task.id).await.artifacts[0].text().len() >= 16 * 600);
            assert_eq!(rig.get(&task.id).await.unwrap().artifacts, task.artifacts);
        }
    }
    assert!(rig.store.writes.load(SeqCst) as f64 <= 2.0 + 4.0 * start.elapsed().as_secs_f64());
}

#[tokio::test(start_paused = true)]
async fn a_store_that_refuses_writes_gives_errors_and_catches_up() {
    let rig = rig(Demo).await;
    let (held, stream) = (rig.start("hold").await, rig.stream("drip 4 200").await);
    rig.store.refuse.store(true, SeqCst);
    let error = rig.try_send("hold").await.unwrap_err();
    assert!(error.kind().is_retryable() && !error.message().contains("secret"));
    assert_eq!(kind(rig.cancel(&held).await), ErrorKind::Unavailable);
    assert_eq!(rig.get(&held).await.unwrap().status.state, Working);

    let mut items: Vec<_> = stream.collect().await;
    assert_eq!(kind(items.pop().unwrap()), ErrorKind::Unavailable);
    let seen = fold(&items.into_iter().map(|item| item.unwrap().response.clone()).collect::<Vec<_>>());
    assert_eq!(rig.get(&seen.id).await.unwrap().status.state, Working, "nothing unstored is reported as done");

    rig.store.refuse.store(false, SeqCst);
    sleep(Duration::from_secs(2)).await;
    let task = rig.stored(&seen.id).await;
    assert_eq!((task.status.state, task.artifacts[0].text()), (Completed, numbers(4)));
    assert_eq!(rig.all().await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_happened_but_was_reported_as_failed_loses_and_repeats_nothing() {
    let rig = rig(Demo).await;
    for text in ["drip 20 100", "drip 3 100", "drip 1 100"] {
        let id = rig.start(text).await;
        rig.store.lie.store(true, SeqCst);
        sleep(Duration::from_secs(5)).await;
        let task = rig.get(&id).await.unwrap();
        let count = text.split(' ').nth(1).unwrap().parse().unwrap();
        assert_eq!((task.status.state, task.artifacts[0].text()), (Completed, numbers(count)));
    }
}

#[tokio::test]
async fn retention_removes_idle_tasks_and_ends_their_streams() {
    let host = Host::builder(Demo).retention(Duration::from_millis(100)).start().await.unwrap();
    let rig = Rig { host, store: Arc::default(), call: Call::default() };
    let (held, _, parked) = (rig.start("hold").await, rig.send("hi").await, rig.send("ask").await);
    let items: Vec<_> = rig.subscribe(&parked.id).await.unwrap().collect().await;
    assert_eq!(kind(items[1].clone()), ErrorKind::TaskNotFound);
    assert_eq!(rig.all().await.iter().map(|task| &task.id).collect::<Vec<_>>(), [&held]);
}

#[tokio::test]
async fn a_full_memory_store_drops_the_longest_idle_tasks_and_no_running_one() {
    let host = Host::builder(Demo).store(Arc::new(MemoryStore::with_capacity(100_000))).start().await.unwrap();
    let rig = Rig { host, store: Arc::default(), call: Call::default() };
    let mut ids = vec![rig.start("hold").await];
    for _ in 0..20 {
        ids.push(rig.send(&*"x".repeat(10_000)).await.id.clone());
    }
    let kept: Vec<_> = rig.all().await.iter().rev().map(|task| task.id.clone()).collect();
    assert_eq!(kept, [&ids[..1], &ids[17..]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_was_stored_but_reported_as_refused_does_not_stay_running() {
    let rig = rig(Demo).await;
    let id = rig.send("ask").await.id.clone();
    let _watcher = rig.subscribe(&id).await.unwrap();
    rig.store.lie.store(true, SeqCst);
    assert_eq!(kind(rig.try_send(Message::user("hold").in_task(id.clone())).await), ErrorKind::Unavailable);
    rig.store.refuse.store(true, SeqCst);
    sleep(Duration::from_secs(3)).await;
    rig.store.refuse.store(false, SeqCst);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(rig.get(&id).await.unwrap().status.state, Failed);
}

#[tokio::test]
async fn a_long_task_is_not_read_again_for_each_turn_and_does_not_keep_the_host_alive() {
    let rig = rig(Demo).await;
    let id = rig.send("ask").await.id.clone();
    for _ in 0..100 {
        rig.send(Message::user("ask").in_task(id.clone())).await;
    }
    assert!(rig.store.loads.load(SeqCst) < 20);
    assert_eq!(rig.stored(&id).await.history.len(), 202);
    let Rig { host, store, .. } = rig;
    drop(host);
    timeout(Duration::from_secs(60), async {
        while Arc::strong_count(&store) > 1 {
            sleep(Duration::from_millis(1)).await
        }
    })
    .await
    .unwrap();
}

#[tokio::test]
async fn old_tasks_in_memory_are_read_listed_retried_and_expired_like_new_ones() {
    let rig = rig(Demo).await;
    let first = Message::user("first").and(Part::data(Json::new(&[1]).unwrap())).in_context("c");
    let task = rig.send(first.clone()).await;
    for _ in 0..300 {
        rig.send("later").await;
    }
    assert_eq!((&rig.get(&task.id).await.unwrap(), &rig.send(first).await), (&task, &task));
    let of_context = ListTasksRequest { context_id: "c".into(), include_artifacts: Some(true), ..Default::default() };
    assert_eq!(rig.host.list(&rig.call, of_context).await.unwrap().tasks, [task]);
    rig.store.expire(Timestamp::from_micros(i64::MAX)).await.unwrap();
    assert!(rig.all().await.is_empty());
}

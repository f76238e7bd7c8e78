//! What readers get.

use super::*;

#[tokio::test]
async fn a_stream_is_the_task_then_its_changes() {
    let rig = rig(Demo).await;
    let events = events(rig.stream("stream 3").await).await;
    assert_eq!(states(&events), [Submitted, Working, Completed]);
    let flags = events.iter().filter_map(|event| match event {
        StreamResponse::ArtifactUpdate(update) => Some((update.append, update.last_chunk)),
        _ => None,
    });
    assert_eq!(flags.collect::<Vec<_>>(), [(false, false), (true, false), (true, true)]);
    let task = fold(&events);
    assert_eq!(task.artifacts[0].parts, [Part::text(numbers(3))]);
    assert_eq!(*rig.stored(&task.id).await, task);
}

#[tokio::test]
async fn a_subscription_carries_later_turns() {
    let rig = rig(Demo).await;
    let id = rig.send("ask").await.id.clone();
    let watcher = rig.subscribe(&id).await.unwrap();
    assert_eq!(
        states(&events(rig.stream(Message::user("ask").in_task(id.clone())).await).await),
        [Working, InputRequired]
    );
    rig.send(Message::user("bye").in_task(id.clone())).await;
    assert_eq!(states(&events(watcher).await), [InputRequired, Working, InputRequired, Working, Completed]);
    assert_eq!(kind(rig.subscribe(&id).await), ErrorKind::UnsupportedOperation);
    assert_eq!(kind(rig.subscribe(&"unknown".into()).await), ErrorKind::TaskNotFound);
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_never_reads_gets_an_error_and_harms_nobody() {
    let rig = rig(Demo).await;
    let id = rig.send("ask").await.id.clone();
    let (stalled, slow) = (rig.subscribe(&id).await.unwrap(), rig.subscribe(&id).await.unwrap());
    rig.send(Message::user("stream 50000").in_task(id.clone())).await;
    let slow = slow.then(|event| async {
        sleep(Duration::from_millis(1)).await;
        event.unwrap().response.clone()
    });
    assert_eq!(fold(&slow.collect::<Vec<_>>().await).artifacts[0].text(), numbers(50_000));
    let items: Vec<_> = stalled.collect().await;
    assert_eq!(items.len(), 2, "the snapshot, and no event after the gap");
    assert!(items[1].as_ref().unwrap_err().message().contains("too slowly"));
    assert_eq!(rig.stored(&id).await.artifacts[0].text(), numbers(50_000));
}

#[tokio::test(start_paused = true)]
async fn a_reader_has_time_for_large_events() {
    let files = |turn: Turn| async move {
        for _ in 0..3 {
            turn.artifact("file").finish([Part::raw(vec![0; 20 << 20], "")]).await?;
        }
        Ok(Outcome::DONE)
    };
    let rig = rig(files).await;
    let mut stream = rig.stream("x").await;
    while let Some(event) = stream.next().await {
        if matches!(event.unwrap().response, StreamResponse::ArtifactUpdate(_)) {
            sleep(Duration::from_secs(60)).await;
        }
    }
}

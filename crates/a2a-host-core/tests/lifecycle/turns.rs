//! How turns ask, queue and end.

use super::*;

#[tokio::test(start_paused = true)]
async fn cancel_works_on_any_unfinished_task() {
    let alive = Arc::new(());
    let watched = Arc::downgrade(&alive);
    let deaf = rig(move |_: Turn| {
        let alive = watched.upgrade();
        async move {
            let _alive = alive;
            std::future::pending().await
        }
    })
    .await;
    let demo = rig(Demo).await;
    let (parked, asking) = (demo.send("ask").await.id.clone(), demo.send("approve").await.id.clone());
    for (rig, id) in [(&deaf, deaf.start("x").await), (&demo, parked), (&demo, asking)] {
        let watcher = rig.subscribe(&id).await.unwrap();
        assert_eq!(rig.cancel(&id).await.unwrap().status.state, Canceled);
        assert_eq!(rig.stored(&id).await.status.state, Canceled);
        assert_eq!(states(&events(watcher).await).last(), Some(&Canceled));
        assert_eq!(kind(rig.cancel(&id).await), ErrorKind::TaskNotCancelable);
    }
    assert_eq!(Arc::strong_count(&alive), 2);
    sleep(Duration::from_secs(6)).await;
    assert_eq!(Arc::strong_count(&alive), 1, "an agent that ignores a cancel is dropped after the grace");
}

#[tokio::test(flavor = "multi_thread")]
async fn cancels_racing_completion_agree_on_one_terminal_state() {
    let rig = rig(Demo).await;
    for round in 0..200 {
        let mut stream = rig.stream(&*format!("stream {}", round * 3)).await;
        let StreamResponse::Task(task) = stream.next().await.unwrap().unwrap().response.clone() else { panic!() };
        let cancel = |(rig, id): (Rig, Str)| tokio::spawn(async move { rig.cancel(&id).await });
        let replies = join_all([(); 2].map(|()| cancel((rig.clone(), task.id.clone())))).await;
        let events = events(stream).await;
        let ended = rig.get(&task.id).await.unwrap();
        assert_eq!(states(&events), [Working, ended.status.state]);
        assert_eq!(fold(&events).artifacts, ended.artifacts);
        let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().map(Result::unwrap).partition(Result::is_ok);
        assert_eq!(won.len(), usize::from(ended.status.state == Canceled));
        assert!(lost.into_iter().all(|reply| kind(reply) == ErrorKind::TaskNotCancelable));
    }
}

#[tokio::test]
async fn a_question_in_mid_turn_keeps_the_turn_alive() {
    let rig = rig(Demo).await;
    let asked = rig.send(Message::user("approve").in_context("c")).await;
    assert_eq!(asked.status.state, InputRequired);
    let refused = rig.try_send(Message::user("yes").in_context("c")).await.unwrap_err();
    assert!(refused.kind() == ErrorKind::UnsupportedOperation && refused.message().contains(&*asked.id));
    assert_eq!(rig.as_caller("other").send(Message::user("hi").in_context("c")).await.status.state, Completed);

    let done = rig.send(Message::user("fail no, this is the reply").in_task(asked.id.clone())).await;
    assert_eq!((done.status.state, done.artifacts[0].text()), (Completed, "fail no, this is the reply".into()));
    assert_eq!(rig.send(Message::user("hi").in_context("c")).await.status.state, Completed);
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_question_can_be_withdrawn() {
    let rig = rig(|turn: Turn| async move {
        let noted = async {
            sleep(Duration::from_secs(1)).await;
            turn.progress("meanwhile").await
        };
        let (reply, _) = tokio::join!(timeout(Duration::from_secs(5), turn.ask("well?")), noted);
        assert!(reply.is_err());
        sleep(Duration::from_secs(1)).await;
        Ok(Outcome::DONE)
    })
    .await;
    let id = rig.send("x").await.id.clone();
    let events = events(rig.subscribe(&id).await.unwrap()).await;
    assert_eq!(states(&events), [InputRequired, Working, Working, Completed]);
    assert_eq!(said(&fold(&events[..3])), "meanwhile");
    assert_eq!(rig.get(&id).await.unwrap().history.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn turns_of_a_stateful_context_run_in_arrival_order() {
    let rig = limited(Stateful, |limits| limits.context_queue = 4).await;
    let in_context = |text| Message::user(text).in_context("c");
    let mut ids = Vec::new();
    for text in ["drip 1 300", "drip 1 200", "never", "drip 1 100"] {
        ids.push(rig.start(in_context(text)).await);
    }
    assert_eq!(kind(rig.try_send(in_context("too many")).await), ErrorKind::Overloaded);
    assert_eq!(rig.cancel(&ids[2]).await.unwrap().status.state, Canceled);
    assert_eq!(rig.get(&ids[1]).await.unwrap().status.state, Submitted);
    let turns = |task: Arc<Task>| task.metadata.as_ref().unwrap().get::<String>("turns").unwrap();
    assert_eq!(turns(rig.as_caller("other").send(in_context("mine")).await), "[mine]");
    assert_eq!(turns(rig.send(in_context("last")).await), "[drip 1 300][drip 1 200][drip 1 100][last]");
}

#[tokio::test(start_paused = true)]
async fn every_turn_ends_with_its_reason() {
    let demo = limited(Demo, |limits| (limits.turn_deadline, limits.task_bytes) = (Duration::from_secs(9), 9000)).await;
    let panics = rig(|turn: Turn| -> std::future::Ready<_> { panic!("secret {}", turn.text()) }).await;
    let careless = limited(
        |turn: Turn| async move {
            let _ = turn.say("x".repeat(9000)).await;
            Ok(Outcome::DONE)
        },
        |limits| limits.task_bytes = 9000,
    )
    .await;
    for (rig, text, reason) in [
        (&demo, "fail oops", "oops"),
        (&demo, "hold", "The turn did not finish within its deadline of 9s."),
        (&demo, "stream 1000", "The task would grow past its limit of 9000 bytes"),
        (&careless, "x", "The task would grow past its limit of 9000 bytes"),
        (&panics, "x", "The agent failed unexpectedly."),
    ] {
        let task = rig.send(text).await;
        assert_eq!((task.status.state, &*said(&task)), (Failed, reason));
    }
    assert_eq!(demo.send("hi").await.status.state, Completed);
}

#[tokio::test]
async fn each_turn_keeps_its_own_answer_and_closes_it() {
    let rig = rig(|turn: Turn| async move {
        turn.say("doomed").await?;
        turn.answer().replace("to ").await?;
        turn.say(turn.text()).await?;
        Ok(Outcome::InputRequired(None))
    })
    .await;
    let events = events(rig.stream("one").await).await;
    assert!(matches!(&events[events.len() - 2], StreamResponse::ArtifactUpdate(update) if update.last_chunk));
    let task = rig.send(Message::user("two").in_task(fold(&events).id)).await;
    let answers: Vec<_> = task.artifacts.iter().map(|it| (&*it.artifact_id, &*it.name, it.parts.clone())).collect();
    assert_eq!(answers, [("answer", "answer", vec!["to one".into()]), ("answer-2", "answer", vec!["to two".into()])]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_lets_short_turns_finish_and_fails_the_rest() {
    let rig = rig(Demo).await;
    let (short, long, parked) = (rig.start("drip 2 100").await, rig.start("hold").await, rig.send("ask").await);
    let watcher = rig.subscribe(&parked.id).await.unwrap();
    let ((), late) = tokio::join!(rig.host.stop(Duration::from_secs(1)), rig.try_send("hi"));
    assert_eq!(kind(late), ErrorKind::Unavailable);
    assert_eq!(rig.stored(&short).await.status.state, Completed);
    assert_eq!(said(&*rig.stored(&long).await), "The server shut down before this turn finished.");
    assert_eq!(rig.stored(&parked.id).await.status.state, InputRequired);
    assert_eq!(kind(watcher.collect::<Vec<_>>().await.remove(1)), ErrorKind::Unavailable);
}

#[tokio::test(start_paused = true)]
async fn a_stopping_server_says_so_although_it_is_also_full() {
    let rig = limited(Demo, |limits| limits.turns = 1).await;
    rig.start("hold").await;
    assert_eq!(kind(rig.try_send("hi").await), ErrorKind::Overloaded);
    let ((), late) = tokio::join!(rig.host.stop(Duration::from_secs(1)), rig.try_send("hi"));
    assert_eq!(kind(late), ErrorKind::Unavailable);
}

#[tokio::test]
async fn an_agent_that_never_waits_meets_its_deadline_and_keeps_its_notes() {
    let busy = |turn: Turn| async move {
        turn.annotate(Metadata::default().with("usage", 7));
        loop {
            turn.progress("busy").await?;
        }
    };
    let rig = limited(busy, |limits| limits.turn_deadline = Duration::from_millis(300)).await;
    for task in [rig.cancel(&rig.start("x").await).await.unwrap(), rig.send("x").await] {
        assert_eq!(task.metadata.as_ref().unwrap().get("usage"), Some(7));
    }
}

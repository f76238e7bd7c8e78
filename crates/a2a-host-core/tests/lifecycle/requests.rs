//! Sends, retries, reads and lists.

use super::*;

#[tokio::test(start_paused = true)]
async fn dropped_requests_change_nothing() {
    let rig = rig(Demo).await;
    rig.stream("drip 5 100").await.next().await.unwrap().unwrap();
    timeout(Duration::from_millis(1), rig.send("drip 5 100")).await.unwrap_err();
    // This one is dropped while its first write is under way.
    assert!(rig.send("drip 5 100").now_or_never().is_none());
    sleep(Duration::from_secs(1)).await;
    let tasks = rig.all().await;
    assert_eq!(tasks.len(), 3);
    assert!(tasks.iter().all(|task| task.status.state == Completed && task.artifacts[0].text() == numbers(5)));
}

#[tokio::test]
async fn of_two_messages_to_one_task_one_is_refused() {
    let rig = rig(Demo).await;
    let id = rig.send("ask").await.id.clone();
    let send = || rig.try_send(SendMessageRequest::from(Message::user("hold").in_task(id.clone())).immediately());
    let (first, second) = tokio::join!(send(), send());
    assert_eq!(first.unwrap().status.state, Working);
    assert!(second.unwrap_err().message().contains("is running a turn"));
    assert_eq!(rig.get(&id).await.unwrap().history.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_retried_send_is_one_task_and_one_run() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let rig = rig(move |turn| {
        counted.fetch_add(1, SeqCst);
        Demo.run(turn)
    })
    .await;
    let message = Message::user("drip 3 100");
    let first = rig.start(message.clone()).await;
    let (blocking, stream) =
        tokio::join!(rig.send(message.clone()), async { events(rig.stream(message.clone()).await).await });
    assert_eq!((&blocking.id, blocking.status.state), (&first, Completed));
    assert_eq!(fold(&stream), *blocking);
    assert_eq!(fold(&events(rig.stream(message.clone()).await).await), *blocking);
    assert_eq!(runs.swap(0, SeqCst), 1);

    assert_ne!(rig.as_caller("other").send(message.clone()).await.id, first);
    let edited = Message { parts: vec!["edited".into()], ..message };
    let second = rig.send(edited.clone()).await;
    assert_ne!(second.id, first);
    assert_eq!(rig.send(edited).await, second);
    let by_hand = Message { message_id: "1".into(), ..Message::user("hi") };
    assert_ne!(rig.send(by_hand.clone()).await.id, rig.send(by_hand).await.id);
    assert_eq!(runs.swap(0, SeqCst), 4);

    let follow_up = Message::user("done").in_task(rig.send("ask").await.id.clone());
    assert_eq!(rig.send(follow_up.clone()).await, rig.send(follow_up).await);
    let asking = Message::user("approve").in_context("c");
    assert_eq!(rig.send(asking.clone()).await, rig.send(asking).await);
    let direct = SendMessageRequest::from("reply hi");
    assert_eq!(rig.host.send(&rig.call, direct.clone()).await, rig.host.send(&rig.call, direct).await);
    assert_eq!(runs.load(SeqCst), 4);
}

#[tokio::test]
async fn history_length_applies_to_send_get_and_list() {
    let rig = rig(Demo).await;
    for (length, expected) in [(Some(0), &[][..]), (Some(1), &["more?"]), (None, &["ask", "more?"])] {
        let mut request = SendMessageRequest::from("ask");
        request.configuration.history_length = length;
        let sent = rig.send(request).await;
        let got = rig.host.get(&rig.call, GetTaskRequest { history_length: length, ..sent.id.clone().into() });
        let listed = rig.host.list(&rig.call, ListTasksRequest { history_length: length, ..Default::default() });
        for task in [sent, got.await.unwrap(), listed.await.unwrap().tasks.remove(0)] {
            assert_eq!(task.history.iter().map(|message| message.text()).collect::<Vec<_>>(), expected);
        }
    }
}

#[tokio::test]
async fn lists_page_by_cursor_while_tasks_arrive() {
    let rig = rig(Demo).await;
    let mut expected = Vec::new();
    for _ in 0..7 {
        expected.insert(0, rig.send(Message::user("hi").in_context("c")).await.id.clone());
    }
    let mut request = ListTasksRequest { context_id: "c".into(), page_size: Some(3), ..Default::default() };
    let mut seen = Vec::new();
    while seen.is_empty() || !request.page_token.is_empty() {
        let page = rig.host.list(&rig.call, request.clone()).await.unwrap();
        assert!(page.tasks.iter().all(|task| task.artifacts.is_empty()));
        seen.extend(page.tasks.iter().map(|task| task.id.clone()));
        request.page_token = page.next_page_token;
        rig.send(Message::user("hi").in_context("c")).await;
    }
    assert_eq!(seen, expected);
    request.page_token = "nonsense".into();
    assert_eq!(rig.host.list(&rig.call, request).await.unwrap_err().field(), Some("pageToken"));
}

#[tokio::test(start_paused = true)]
async fn a_direct_message_leaves_no_task_unless_the_task_was_shown() {
    let quick = rig(Demo).await;
    let direct = |response: SendMessageResponse| matches!(response, SendMessageResponse::Message(message) if message.text() == "hi" && message.task_id.is_empty());
    assert!(direct(quick.host.send(&quick.call, "reply hi".into()).await.unwrap()));
    assert!(direct(quick.host.send(&quick.call, SendMessageRequest::from("reply hi").immediately()).await.unwrap()));
    assert!(matches!(&events(quick.stream("reply hi").await).await[..], [StreamResponse::Message(_)]));
    assert!(quick.all().await.is_empty());

    let slow = rig(|_: Turn| async {
        sleep(Duration::from_secs(1)).await;
        Ok(Outcome::reply("hi"))
    })
    .await;
    assert!(direct(slow.host.send(&slow.call, "x".into()).await.unwrap()));
    let task = fold(&events(slow.stream("x").await).await);
    assert_eq!((task.status.state, said(&task)), (Completed, "hi".into()));
    assert_eq!(slow.all().await.len(), 1);
}

#[tokio::test]
async fn bad_messages_name_the_field_and_change_nothing() {
    let rig = rig(text_agent(|text| async { Ok(text) })).await;
    let good = || Message::user("hi");
    for (message, field, expected) in [
        (Message::default(), "message", ErrorKind::InvalidParams),
        (Message { message_id: "".into(), ..good() }, "message.messageId", ErrorKind::InvalidParams),
        (Message { parts: Vec::new(), ..good() }, "message.parts", ErrorKind::InvalidParams),
        (Message::agent("hi"), "message.role", ErrorKind::InvalidParams),
        (good().in_context("c".repeat(257)), "message.contextId", ErrorKind::InvalidParams),
        (good().in_context("a\nb"), "message.contextId", ErrorKind::InvalidParams),
        (good().and(Part::raw(vec![1], "image/png")), "message.parts[1]", ErrorKind::ContentTypeNotSupported),
        (
            good().and(Part::url("file:///a").typed("text/plain")),
            "message.parts[1]",
            ErrorKind::ContentTypeNotSupported,
        ),
    ] {
        let error = rig.try_send(message).await.unwrap_err();
        assert_eq!((error.kind(), error.field()), (expected, Some(field)));
    }
    assert_eq!(kind(rig.try_send(good().in_task("unknown")).await), ErrorKind::TaskNotFound);
    assert!(rig.all().await.is_empty());
}

#[tokio::test]
async fn another_callers_task_is_not_found() {
    let rig = rig(Demo).await;
    let (id, other) = (rig.send("ask").await.id.clone(), rig.as_caller("other"));
    assert_eq!(kind(other.get(&id).await), ErrorKind::TaskNotFound);
    assert_eq!(kind(other.cancel(&id).await), ErrorKind::TaskNotFound);
    assert_eq!(kind(other.subscribe(&id).await), ErrorKind::TaskNotFound);
    assert_eq!(kind(other.try_send(Message::user("hi").in_task(id.clone())).await), ErrorKind::TaskNotFound);
    assert!(other.all().await.is_empty());
    let in_tenant = GetTaskRequest { tenant: "t".into(), ..id.into() };
    assert_eq!(kind(rig.host.get(&rig.call, in_tenant).await), ErrorKind::TaskNotFound);
}

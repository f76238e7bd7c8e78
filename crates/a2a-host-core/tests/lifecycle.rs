//! The rules of the lifecycle, through the host's public operations.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use a2a_host_core::{
    Agent, BoxError, Call, Caller, Demo, Host, Limits, Outcome, Profile, Subscription, Turn,
    store::{Busy, Chunk, MemoryStore, Page, Query, Record, StoreError, TaskStore, async_trait},
    text_agent,
};
use a2a_host_types::{
    Error, ErrorKind, Json, Metadata, Str, Timestamp,
    v1::{
        GetTaskRequest, ListTasksRequest, Message, Part, SendMessageRequest, SendMessageResponse, StreamResponse, Task,
        TaskState::{self, *},
    },
};
use futures_util::{FutureExt, StreamExt, future::join_all};
use tokio::time::{sleep, timeout};

/// A memory store whose writes take time, are counted, and can be made to fail.
#[derive(Default)]
struct Faulty {
    inner: MemoryStore,
    refuse: AtomicBool,
    /// The next write happens, but is reported as failed.
    lie: AtomicBool,
    writes: AtomicUsize,
}

impl Faulty {
    async fn write(&self, write: impl Future<Output = Result<(), StoreError>>) -> Result<(), StoreError> {
        tokio::task::yield_now().await;
        if self.refuse.load(SeqCst) {
            return Err(StoreError::new("secret: disk /dev/x is full"));
        }
        self.writes.fetch_add(1, SeqCst);
        write.await?;
        tokio::task::yield_now().await;
        if self.lie.swap(false, SeqCst) { Err(StoreError::new("timed out")) } else { Ok(()) }
    }
}

#[async_trait]
impl TaskStore for Faulty {
    async fn save(&self, caller: &Caller, record: &Record, expected: u64) -> Result<(), StoreError> {
        self.write(self.inner.save(caller, record, expected)).await
    }
    async fn append(&self, who: &Caller, id: &str, chunks: &[Chunk], old: u64, new: u64) -> Result<(), StoreError> {
        self.write(self.inner.append(who, id, chunks, old, new)).await
    }
    async fn load(&self, caller: &Caller, id: &str) -> Result<Option<Record>, StoreError> {
        self.inner.load(caller, id).await
    }
    async fn list(&self, caller: &Caller, query: &Query) -> Result<Page, StoreError> {
        self.inner.list(caller, query).await
    }
    async fn busy(&self) -> Result<Vec<Busy>, StoreError> {
        self.inner.busy().await
    }
    async fn expire(&self, before: Timestamp) -> Result<(), StoreError> {
        self.inner.expire(before).await
    }
    async fn load_context(&self, caller: &Caller, context: &str) -> Result<Option<Json>, StoreError> {
        self.inner.load_context(caller, context).await
    }
    async fn save_context(&self, caller: &Caller, context: &str, value: &Json) -> Result<(), StoreError> {
        self.inner.save_context(caller, context, value).await
    }
}

#[derive(Clone)]
struct Rig {
    host: Host,
    store: Arc<Faulty>,
    call: Call,
}

async fn rig(agent: impl Agent) -> Rig {
    limited(agent, |_| {}).await
}

async fn limited(agent: impl Agent, adjust: impl FnOnce(&mut Limits)) -> Rig {
    let (store, mut limits) = (Arc::new(Faulty::default()), Limits::default());
    adjust(&mut limits);
    let host = Host::builder(agent).store(store.clone()).limits(limits).start().await.unwrap();
    Rig { host, store, call: Call::default() }
}

impl Rig {
    async fn try_send(&self, request: impl Into<SendMessageRequest>) -> Result<Arc<Task>, Error> {
        match self.host.send(&self.call, request.into()).await? {
            SendMessageResponse::Task(task) => Ok(task),
            SendMessageResponse::Message(message) => panic!("expected a task, got {message:?}"),
        }
    }

    async fn send(&self, request: impl Into<SendMessageRequest>) -> Arc<Task> {
        self.try_send(request).await.unwrap()
    }

    async fn start(&self, request: impl Into<SendMessageRequest>) -> Str {
        self.send(request.into().immediately()).await.id.clone()
    }

    async fn stream(&self, request: impl Into<SendMessageRequest>) -> Subscription {
        self.host.stream(&self.call, request.into()).await.unwrap()
    }

    async fn subscribe(&self, id: &Str) -> Result<Subscription, Error> {
        self.host.subscribe(&self.call, id.clone().into()).await
    }

    async fn cancel(&self, id: &Str) -> Result<Arc<Task>, Error> {
        self.host.cancel(&self.call, id.clone().into()).await
    }

    async fn get(&self, id: &Str) -> Result<Arc<Task>, Error> {
        self.host.get(&self.call, id.clone().into()).await
    }

    async fn stored(&self, id: &str) -> Arc<Task> {
        self.store.load(&self.call.caller, id).await.unwrap().unwrap().task
    }

    async fn all(&self) -> Vec<Arc<Task>> {
        let request = ListTasksRequest { include_artifacts: Some(true), ..Default::default() };
        self.host.list(&self.call, request).await.unwrap().tasks
    }

    fn as_caller(&self, name: &str) -> Self {
        Self { call: Caller::named(name).into(), ..self.clone() }
    }
}

async fn events(stream: Subscription) -> Vec<StreamResponse> {
    stream.map(|event| event.unwrap().response.clone()).collect().await
}

fn states(events: &[StreamResponse]) -> Vec<TaskState> {
    events.iter().filter_map(StreamResponse::state).collect()
}

fn fold(events: &[StreamResponse]) -> Task {
    let mut task = Task::default();
    events.iter().for_each(|event| task.apply(event));
    task
}

fn numbers(count: usize) -> String {
    (0..count).map(|index| format!("{index:016}")).collect()
}

fn said(task: &Task) -> String {
    task.status.message.as_ref().unwrap().text()
}

fn kind<T: std::fmt::Debug>(result: Result<T, Error>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// The demo agent, as one that keeps state per context.
struct Stateful;

impl Agent for Stateful {
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let before = turn.context_state().await?.map_or(Ok(String::new()), |state| state.parse())?;
        let outcome = Demo.run(turn.clone()).await;
        let now = format!("{before}[{}]", turn.text());
        turn.annotate(Metadata::default().with("turns", &*now));
        turn.set_context_state(Json::new(&now)?).await?;
        outcome
    }

    fn profile(&self) -> Profile {
        Profile { per_context: true, ..Profile::default() }
    }
}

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

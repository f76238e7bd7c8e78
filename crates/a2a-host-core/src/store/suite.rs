//! The tests that every [`TaskStore`] must pass.
//!
//! ```
//! use a2a_host_core::store::{MemoryStore, suite};
//!
//! # #[tokio::main] async fn main() {
//! suite::run(&MemoryStore::default()).await;
//! # }
//! ```

use std::sync::Arc;

use a2a_host_types::{
    Json, Metadata, Str, Timestamp, Version,
    v1::{Artifact, Message, Part, TaskPushNotificationConfig, TaskState},
};
use futures_util::future::join_all;

use super::{Busy, Chunk, Position, Query, Record, TaskStore};
use crate::{Caller, Limits, lifecycle::Command, push::Webhook};

/// Runs every test on a store that starts empty, and panics at the first that fails.
pub async fn run(store: &dyn TaskStore) {
    let start = std::time::SystemTime::UNIX_EPOCH.elapsed().expect("the clock is set").as_micros() as i64;
    let suite = Suite { store, start };
    suite.retention_spares_busy_tasks().await;
    suite.a_task_comes_back_whole().await;
    suite.stale_writers_are_refused().await;
    suite.one_racing_writer_wins().await;
    suite.output_is_appended().await;
    suite.callers_and_ids_stay_apart().await;
    suite.lists_filter_order_and_page().await;
    suite.undelivered_notifications_keep_a_task_busy().await;
}

struct Suite<'a> {
    store: &'a dyn TaskStore,
    start: i64,
}

fn end(state: TaskState) -> Command {
    Command::End { state, message: Some("bye".into()), metadata: None }
}

fn busy(caller: &Caller, id: &str) -> Busy {
    Busy { caller: caller.clone(), id: id.into(), home: Str::default() }
}

fn chunk(name: &str, part: impl Into<Part>, append: bool) -> Chunk {
    Chunk { artifact: Artifact::new(name, part), append }
}

impl Suite<'_> {
    fn time(&self, micros: i64) -> Timestamp {
        Timestamp::from_micros(self.start + micros)
    }

    async fn create(&self, caller: &Caller, id: &str, context: &str, micros: i64) -> Record {
        let record = Record::new(id.into(), context.into(), Message::user("hi"), self.time(micros));
        self.store.save(caller, &record, 0).await.expect("a new task is stored");
        record
    }

    async fn change(&self, caller: &Caller, record: &mut Record, command: Command, micros: i64) {
        let expected = record.seq;
        record.step(command, self.time(micros)).expect("the command is allowed");
        self.store.save(caller, record, expected).await.expect("a change is stored");
    }

    async fn load(&self, caller: &Caller, id: &str) -> Option<Record> {
        self.store.load(caller, id).await.expect("a task is read")
    }

    async fn ids(&self, caller: &Caller, query: &Query) -> Vec<Str> {
        let page = self.store.list(caller, query).await.expect("tasks are listed");
        page.records.iter().map(|record| record.task.id.clone()).collect()
    }

    async fn retention_spares_busy_tasks(&self) {
        let caller = &Caller::named("retention");
        let value = Json::from(Metadata::default().with("session", "s"));
        self.create(caller, "running", "kept", 1).await;
        for (id, context, state, micros) in [
            ("old", "gone", TaskState::Completed, 2),
            ("parked", "shared", TaskState::InputRequired, 3),
            ("recent", "shared", TaskState::Completed, 10),
        ] {
            let mut record = self.create(caller, id, context, 1).await;
            self.store.save_context(caller, context, &value).await.unwrap();
            self.change(caller, &mut record, end(state), micros).await;
        }
        assert_eq!(self.store.busy().await.unwrap(), [busy(caller, "running")]);

        self.store.expire(self.time(10)).await.unwrap();
        assert_eq!(self.ids(caller, &Query::latest(9)).await, ["recent", "running"]);
        assert_eq!(self.store.list(caller, &Query::latest(9)).await.unwrap().total, 2);
        assert_eq!(self.load(caller, "parked").await, None);
        assert_eq!(self.store.load_context(caller, "shared").await.unwrap(), Some(value));
        assert_eq!(self.store.load_context(caller, "gone").await.unwrap(), None, "a context goes with its last task");

        let again = self.create(caller, "old", "gone", 11).await;
        assert_eq!(self.load(caller, "old").await, Some(again), "nothing of a removed task comes back");
    }

    async fn a_task_comes_back_whole(&self) {
        let caller = &Caller::named("whole");
        let mut record = self.create(caller, "t", "c", 1).await;
        record.home = "replica".into();
        let big = Json::new(&u128::MAX).unwrap();
        let parts = Message::user("é\n\u{0}🦀").and(Part::data(big)).and(Part::raw(vec![0, 255], "x/y").named("f"));
        let metadata = Some(Metadata::default().with("usage", 7));
        for command in [
            Command::Work(None),
            Command::Output { chunk: chunk("out", Part::url("file:///a"), false), last: true },
            Command::Ask("may I?".into()),
            Command::Receive(parts),
            Command::End { state: TaskState::Completed, message: None, metadata },
        ] {
            self.change(caller, &mut record, command, 2).await;
            assert_eq!(self.load(caller, "t").await.as_ref(), Some(&record));
        }
        assert_eq!(self.store.list(caller, &Query::latest(1)).await.unwrap().records, [record.clone()]);

        let brief = Query { history: Some(2), artifacts: false, ..Query::latest(1) };
        let listed = self.store.list(caller, &brief).await.unwrap().records.remove(0);
        assert!(listed.task.history.ends_with(&record.task.history[1..]));
        assert_eq!((&listed.task.status, &listed.task.metadata), (&record.task.status, &record.task.metadata));
    }

    async fn stale_writers_are_refused(&self) {
        let caller = &Caller::named("stale");
        let mut record = self.create(caller, "t", "c", 1).await;
        self.change(caller, &mut record, Command::Work(None), 2).await;
        let mut late = record.clone();
        late.step(Command::cancel(&None), self.time(3)).unwrap();
        for expected in [0, 1, 3] {
            assert!(self.store.save(caller, &late, expected).await.unwrap_err().is_stale());
            let appended = self.store.append(caller, "t", &[chunk("out", "x", false)], expected, 9).await;
            assert!(appended.unwrap_err().is_stale());
        }
        assert_eq!(self.load(caller, "t").await, Some(record));

        Arc::make_mut(&mut late.task).id = "missing".into();
        assert!(self.store.save(caller, &late, 2).await.unwrap_err().is_stale());
        assert!(self.store.append(caller, "missing", &[], 2, 3).await.unwrap_err().is_stale());
        assert_eq!(self.ids(caller, &Query::latest(9)).await, ["t"]);
    }

    async fn one_racing_writer_wins(&self) {
        let caller = &Caller::named("race");
        let base = self.create(caller, "t", "c", 1).await;
        let write = |number| {
            let mut record = base.clone();
            record.step(Command::fail(format!("writer {number}")), self.time(number)).unwrap();
            async move { self.store.save(caller, &record, 1).await.ok().map(|()| record) }
        };
        let winners: Vec<_> = join_all((2..20).map(write)).await.into_iter().flatten().collect();
        assert_eq!(self.store.list(caller, &Query::latest(9)).await.unwrap().records, winners);
    }

    async fn output_is_appended(&self) {
        let caller = &Caller::named("output");
        let mut record = self.create(caller, "t", "c", 1).await;
        let batches = [
            vec![chunk("a", "one ", false), chunk("b", "doomed", false)],
            vec![chunk("a", "two ", true), chunk("b", "replaced", false), chunk("a", "three", true)],
        ];
        for batch in batches.iter().cycle().take(300) {
            self.store.append(caller, "t", batch, record.seq, record.seq + 5).await.unwrap();
            batch.iter().for_each(|chunk| record.put(chunk));
            record.seq += 5;
        }
        assert_eq!(record.task.artifacts, [Artifact::new("a", "one two three"), Artifact::new("b", "replaced")]);
        assert_eq!(self.load(caller, "t").await.as_ref(), Some(&record));
        self.change(caller, &mut record, end(TaskState::Completed), 2).await;
        assert_eq!(self.load(caller, "t").await, Some(record), "saved output is not applied twice");
    }

    async fn callers_and_ids_stay_apart(&self) {
        let caller = |tenant: &str, name: &str| Caller { tenant: tenant.into(), name: name.into() };
        let callers = [caller("", ""), caller("a", "b"), caller("ab", ""), caller("", "ab"), caller("a:", "{b}/..")];
        let ids = ["t", "T", "t/", "../t", "t:1", "*", "%2F é", "."];
        for (number, caller) in callers.iter().enumerate() {
            assert_eq!(self.store.list(caller, &Query::latest(9)).await.unwrap().total, 0);
            for id in ids {
                assert_eq!(self.load(caller, id).await, None);
                assert_eq!(self.store.load_context(caller, id).await.unwrap(), None);
                self.create(caller, id, id, 1).await;
                self.store.save_context(caller, id, &Json::new(&(number, id)).unwrap()).await.unwrap();
            }
        }
        let all = self.store.busy().await.unwrap();
        for (number, caller) in callers.iter().enumerate() {
            for id in ids {
                assert_eq!(self.ids(caller, &Query { context: Some(id.into()), ..Query::latest(9) }).await, [id]);
                assert_eq!(self.store.load_context(caller, id).await.unwrap(), Json::new(&(number, id)).ok());
                assert!(all.contains(&busy(caller, id)));
            }
        }
    }

    async fn lists_filter_order_and_page(&self) {
        let caller = &Caller::named("lists");
        let mut records = Vec::new();
        for number in 0..40 {
            let mut record = self.create(caller, &format!("t{number}"), &format!("c{}", number % 3), number / 2).await;
            // Ties in time, and changes that move a task up the list.
            let later = 10 + number * 7 % 13;
            match number % 5 {
                0 => self.change(caller, &mut record, end(TaskState::Completed), later).await,
                1 => self.change(caller, &mut record, end(TaskState::InputRequired), later).await,
                2 => self.change(caller, &mut record, Command::Answer("no task".into()), later).await,
                _ => {}
            }
            records.push(record);
        }
        records.retain(|record| !record.direct);
        records.sort_by_key(|record| std::cmp::Reverse(Position::from(record)));
        for context in [None, Some("c1"), Some("none")] {
            for state in [None, Some(TaskState::Completed), Some(TaskState::Failed)] {
                for since in [None, Some(self.time(15))] {
                    let matches = |record: &&Record| {
                        context.is_none_or(|context| record.task.context_id == context)
                            && state.is_none_or(|state| record.task.status.state == state)
                            && since.is_none_or(|since| record.changed >= since)
                    };
                    let expected: Vec<_> = records.iter().filter(matches).cloned().collect();
                    let query = Query { context: context.map(Str::from), state, since, ..Query::latest(4) };
                    self.check_pages(caller, query, &expected).await;
                }
            }
        }
    }

    async fn undelivered_notifications_keep_a_task_busy(&self) {
        let caller = &Caller::named("push");
        let key = busy(caller, "t");
        let mut record = self.create(caller, "t", "c", 1).await;
        let webhook = Webhook::new(TaskPushNotificationConfig::new("https://hook.test"), Version::V0_3);
        record.add_webhook(webhook, &Limits::default()).unwrap();
        self.change(caller, &mut record, Command::Work(None), 2).await;
        let output = [chunk("out", "x", false)];
        self.store.append(caller, "t", &output, record.seq, record.seq + 1).await.unwrap();
        record.put(&output[0]);
        record.seq += 1;
        assert_eq!(self.load(caller, "t").await.as_ref(), Some(&record));

        self.change(caller, &mut record, end(TaskState::Completed), 3).await;
        self.store.expire(self.time(4)).await.unwrap();
        assert_eq!(self.load(caller, "t").await.as_ref(), Some(&record));
        assert!(self.store.busy().await.unwrap().contains(&key));

        record.acknowledge("t", record.seq);
        record.seq += 1;
        self.store.save(caller, &record, record.seq - 1).await.unwrap();
        assert!(!self.store.busy().await.unwrap().contains(&key));
        self.store.expire(self.time(4)).await.unwrap();
        assert_eq!(self.load(caller, "t").await, None);
    }

    async fn check_pages(&self, caller: &Caller, mut query: Query, expected: &[Record]) {
        let mut rest = expected;
        loop {
            let page = self.store.list(caller, &query).await.unwrap();
            assert_eq!(page.records, rest.split_off(..query.limit.min(rest.len())).unwrap(), "{query:?}");
            assert_eq!((page.total, page.next.is_some()), (expected.len(), !rest.is_empty()), "{query:?}");
            let Some(next) = page.next else { return };
            query.before = Some(next);
        }
    }
}

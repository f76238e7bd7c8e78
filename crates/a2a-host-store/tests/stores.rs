//! Each store against the suite, and what is particular to it.

use std::path::Path;

use a2a_host_core::{
    Caller,
    store::{Query, Record, TaskStore, suite},
};
use a2a_host_store::RedbStore;
use a2a_host_types::{Timestamp, v1::Message};
use redb::{ReadableTable, TableDefinition};

async fn refusal(path: &Path) -> String {
    let error = RedbStore::open(path).await.err().expect("the file is refused").to_string();
    assert!(error.contains(&*path.to_string_lossy()), "{error}");
    error
}

fn edit(path: &Path, edit: impl FnOnce(&redb::WriteTransaction)) {
    let database = redb::Database::create(path).unwrap();
    let transaction = database.begin_write().unwrap();
    edit(&transaction);
    transaction.commit().unwrap();
}

#[tokio::test]
async fn redb_passes_the_suite_and_keeps_it_all_when_reopened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tasks.redb");
    let store = RedbStore::open(&path).await.unwrap();
    suite::run(&store).await;
    let (caller, query) = (Caller::named("lists"), Query::latest(100));
    let before = (store.list(&caller, &query).await.unwrap().records, store.busy().await.unwrap());
    store.close().await;
    assert!(store.busy().await.is_err());

    let store = RedbStore::open(&path).await.unwrap();
    assert_eq!((store.list(&caller, &query).await.unwrap().records, store.busy().await.unwrap()), before);
}

#[cfg(unix)]
#[tokio::test]
async fn redb_needs_no_repair_after_a_crash_while_it_is_quiet() {
    let folder = tempfile::tempdir().unwrap();
    let (path, crashed) = (folder.path().join("tasks.redb"), folder.path().join("crashed.redb"));
    let (store, caller) = (RedbStore::open(&path).await.unwrap(), Caller::default());
    for id in ["a", "b"] {
        let record = Record::new(id.into(), "c".into(), Message::user("hi"), Timestamp::from_micros(1));
        store.save(&caller, &record, 0).await.unwrap();
        // A copy of an open file is what a crash would leave.
        let opens_unrepaired = |_| {
            std::thread::sleep(std::time::Duration::from_millis(300));
            std::fs::copy(&path, &crashed).unwrap();
            redb::Database::builder().set_repair_callback(|repair| repair.abort()).open(&crashed).is_ok()
        };
        assert!((0..100).any(opens_unrepaired));
        assert_eq!(RedbStore::open(&crashed).await.unwrap().load(&caller, id).await.unwrap(), Some(record));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn redb_files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state/tasks.redb");
    RedbStore::open(&path).await.unwrap();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(path.parent().unwrap()), mode(&path)), (0o700, 0o600));
}

#[tokio::test]
async fn redb_refuses_files_that_are_not_its_to_use() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tasks.redb");
    let first = RedbStore::open(&path).await.unwrap();
    assert!(refusal(&path).await.contains("another process has it open"));
    drop(first);

    let meta = TableDefinition::<&str, u64>::new("a2a-host");
    edit(&path, |transaction| drop(transaction.open_table(meta).unwrap().insert("format", 2).unwrap()));
    assert!(refusal(&path).await.contains("it has format 2"));

    let foreign = folder.path().join("foreign.redb");
    edit(&foreign, |transaction| drop(transaction.open_table(TableDefinition::<u8, u8>::new("theirs"))));
    assert!(refusal(&foreign).await.contains("some other program's"));

    let notes = folder.path().join("notes.txt");
    std::fs::write(&notes, "not a database").unwrap();
    refusal(&notes).await;
    assert_eq!(std::fs::read(&notes).unwrap(), b"not a database");
}

#[tokio::test]
async fn redb_works_around_a_corrupt_task() {
    let folder = tempfile::tempdir().unwrap();
    let (path, caller) = (folder.path().join("tasks.redb"), Caller::default());
    let record = |id: &str| Record::new(id.into(), "c".into(), Message::user("hi"), Timestamp::from_micros(1));
    let store = RedbStore::open(&path).await.unwrap();
    for id in ["a", "b"] {
        store.save(&caller, &record(id), 0).await.unwrap();
    }
    store.close().await;
    edit(&path, |transaction| {
        let mut rows = transaction.open_table(TableDefinition::<&[u8], &[u8]>::new("rows")).unwrap();
        let first = rows.first().unwrap().unwrap().0.value().to_vec();
        rows.insert(&*first, &b"{"[..]).unwrap();
    });

    let store = RedbStore::open(&path).await.unwrap();
    let (a, c) = (record("a"), record("c"));
    let (corrupt, sound) = tokio::join!(store.save(&caller, &a, 1), store.save(&caller, &c, 0));
    assert!(!corrupt.unwrap_err().is_stale() && sound.is_ok());
    let listed = store.list(&caller, &Query::latest(9)).await.unwrap().records;
    assert_eq!(listed.iter().map(|record| &*record.task.id).collect::<Vec<_>>(), ["c", "b"]);
}

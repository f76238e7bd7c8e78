//! The suite passes on every store, and over two replicas.

use test_services::Backend;

async fn passes(kind: &str, replicas: u8) {
    let backend = Backend::start(kind).await;
    let (target, _servers) = super::own(&backend.url, replicas).await.unwrap();
    let report = super::cases::run(&target, "").await;
    assert!(report.is_whole(), "{replicas} on {kind}:\n{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn on_redb_a_folder_and_gcs() {
    for kind in ["redb", "folder", "gcs"] {
        passes(kind, 1).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs moto: run `cargo xtask test`"]
async fn on_s3() {
    passes("s3", 1).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn on_redis_and_its_cluster_alone_and_as_replicas() {
    for (kind, replicas) in [("redis", 1), ("redis", 2), ("cluster", 2)] {
        passes(kind, replicas).await;
    }
}

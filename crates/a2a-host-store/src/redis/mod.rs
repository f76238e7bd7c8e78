//! The Redis store.

pub(crate) mod connection;
mod layout;
mod replicas;
mod tasks;

use std::sync::{
    LazyLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use a2a_host_core::{BoxError, store::StoreError};
use redis::{ConnectionInfo, FromRedisValue, IntoConnectionInfo, Script, ToRedisArgs};
use tokio::sync::Mutex;
use url::Url;

use self::{connection::Connection, layout::Keys};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts.lua")));

/// Keeps tasks in Redis 7.0 or later, Redis Cluster or Valkey. Any number of hosts can share it, as replicas.
///
/// A write is as durable as the server's settings make it. Tasks are kept for 24 hours unless the host is told otherwise.
pub struct RedisStore {
    connection: Connection,
    /// For the blocking read of the inbox, which would hold up everything else. With the inbox and its last id read.
    inbox: Mutex<(Connection, String, String)>,
    keys: Keys,
    healthy: AtomicBool,
}

/// The server and the key prefix that a URL names.
pub(crate) fn address(mut url: Url) -> Result<(ConnectionInfo, String), BoxError> {
    let mut prefix = "a2a".to_owned();
    for (name, value) in url.query_pairs() {
        if name != "prefix" {
            return Err(format!("{name:?} is not an option of its URL; only prefix is").into());
        }
        prefix = value.into();
    }
    if prefix.contains(['{', '}']) {
        return Err("the prefix must not have braces, which would put every task on one shard".into());
    }
    url.set_query(None);
    Ok((url.as_str().into_connection_info()?, prefix))
}

impl RedisStore {
    /// Connects to `redis://[USER:PASSWORD@]HOST[:PORT][/DB][?prefix=a2a]`, or `rediss://` for TLS. A cluster is found from
    /// any of its nodes.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        // The URL is not shown, since it may hold a password.
        let url = Url::parse(url).map_err(|error| StoreError::new(format!("the Redis URL is not one: {error}")))?;
        let place = format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(6379));
        Self::connect(url).await.map_err(|error| StoreError::new(format!("cannot use Redis at {place}: {error}")))
    }

    async fn connect(url: Url) -> Result<Self, BoxError> {
        let (server, prefix) = address(url)?;
        let mut connection = Connection::open(&server, false).await?;
        let about: String = redis::cmd("INFO").query_async(&mut connection).await?;
        let fact = |name: &str| about.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        if fact("redis_version")
            .and_then(|version| version.split('.').next()?.parse().ok())
            .is_some_and(|major: u32| major < 7)
        {
            return Err("it is older than Redis 7.0".into());
        }
        if fact("aof_enabled") == Some("0") {
            tracing::warn!("Redis has no append-only file, so its crash would lose tasks that were acknowledged");
        }
        let cluster = fact("cluster_enabled") == Some("1");
        if cluster {
            connection = Connection::open(&server, true).await?;
        }

        let ours = format!("{} {}", layout::FORMAT, if cluster { layout::CLUSTER_BUCKETS } else { 1 });
        let mut claim = redis::cmd("SET");
        let found: Option<String> =
            claim.arg((format!("{prefix}:format"), &ours, "NX", "GET")).query_async(&mut connection).await?;
        let found = found.unwrap_or(ours);
        let buckets = match found.split_once(' ').map(|(format, buckets)| (format.parse(), buckets.parse())) {
            Some((Ok(layout::FORMAT), Ok(buckets @ 1..))) => buckets,
            _ => {
                return Err(format!(
                    "{prefix}:format is {found:?}, and this version reads format {}; upgrade a2a-host",
                    layout::FORMAT
                )
                .into());
            }
        };
        let inbox = Mutex::new((Connection::open(&server, cluster).await?, String::new(), String::new()));
        Ok(Self { connection, inbox, keys: Keys { prefix, buckets }, healthy: AtomicBool::new(true) })
    }

    /// Runs a step of the script.
    async fn step<T: FromRedisValue>(&self, step: &str, key: &str, args: impl ToRedisArgs) -> Result<T, StoreError> {
        let mut invocation = SCRIPT.key(key);
        invocation.arg(step).arg(args).invoke_async(&mut self.connection.clone()).await.map_err(StoreError::new)
    }

    async fn command<T: FromRedisValue>(&self, name: &str, args: impl ToRedisArgs) -> Result<T, StoreError> {
        redis::cmd(name).arg(args).query_async(&mut self.connection.clone()).await.map_err(StoreError::new)
    }

    fn note_health<T>(&self, result: Result<T, StoreError>) -> Result<T, StoreError> {
        self.healthy.store(result.is_ok(), Relaxed);
        result
    }
}

impl std::fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("RedisStore").field("prefix", &self.keys.prefix).finish_non_exhaustive()
    }
}

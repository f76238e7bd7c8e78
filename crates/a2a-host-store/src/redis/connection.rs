use std::time::Duration;

use redis::{
    Client, Cmd, ConnectionInfo, Pipeline, RedisFuture, RedisResult, Value,
    aio::{ConnectionLike, ConnectionManager, ConnectionManagerConfig},
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
};

/// The crate's own defaults, half a second and one, are too short for a large task or a busy disk.
const RESPOND_WITHIN: Duration = Duration::from_secs(4);
const CONNECT_WITHIN: Duration = Duration::from_secs(2);

/// A connection that mends itself, to one server or to a cluster. Clones share it.
#[derive(Clone)]
pub(crate) enum Connection {
    One(ConnectionManager),
    Cluster(ClusterConnection),
}

impl Connection {
    /// Few retries, so that a store that is down gives a prompt error. The host has retries of its own.
    pub(crate) async fn open(server: &ConnectionInfo, cluster: bool) -> RedisResult<Self> {
        if cluster {
            let client = ClusterClient::builder([server.clone()]).connection_timeout(CONNECT_WITHIN).retries(3);
            let client = client.response_timeout(RESPOND_WITHIN).overall_response_timeout(Some(RESPOND_WITHIN));
            return client
                .min_retry_wait(10)
                .max_retry_wait(200)
                .build()?
                .get_async_connection()
                .await
                .map(Self::Cluster);
        }
        let config = ConnectionManagerConfig::new().set_number_of_retries(0);
        let config = config.set_response_timeout(Some(RESPOND_WITHIN)).set_connection_timeout(Some(CONNECT_WITHIN));
        ConnectionManager::new_with_config(Client::open(server.clone())?, config).await.map(Self::One)
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        match self {
            Self::One(connection) => connection.req_packed_command(command),
            Self::Cluster(connection) => connection.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        match self {
            Self::One(connection) => connection.req_packed_commands(pipeline, offset, count),
            Self::Cluster(connection) => connection.req_packed_commands(pipeline, offset, count),
        }
    }

    fn get_db(&self) -> i64 {
        match self {
            Self::One(connection) => connection.get_db(),
            Self::Cluster(connection) => connection.get_db(),
        }
    }
}

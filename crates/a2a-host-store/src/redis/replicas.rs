use std::time::Duration;

use a2a_host_core::{
    Caller,
    store::{Replicas, StoreError, async_trait},
};
use a2a_host_types::Str;

use super::RedisStore;

/// What `XREAD` gives for each stream: its name, and its entries with their one field.
type Read = Vec<((String, Vec<((String, (String, Vec<u8>)),)>),)>;

#[async_trait]
impl Replicas for RedisStore {
    async fn beat(&self, replica: &str, join: bool, lease: Duration) -> Result<Vec<Str>, StoreError> {
        let alive = self.step("beat", &self.keys.named("replicas"), (replica, join, lease.as_millis() as u64)).await;
        self.note_health(alive).map(|alive: Vec<String>| alive.into_iter().map(Into::into).collect())
    }

    async fn leave(&self, replica: &str) -> Result<(), StoreError> {
        self.command("HDEL", (self.keys.named("replicas"), replica)).await
    }

    async fn claim(&self, caller: &Caller, context: &str, old: &str, new: &str) -> Result<Str, StoreError> {
        self.step::<String>("claim", &self.keys.context(caller, context), (old, new)).await.map(Into::into)
    }

    async fn post(&self, replica: &str, letter: &[u8]) -> Result<(), StoreError> {
        self.step("post", &self.keys.named(&format!("inbox:{replica}")), letter).await
    }

    /// A stream, not pub/sub, so that letters wait out a reconnection.
    async fn receive(&self, replica: &str) -> Result<Vec<Vec<u8>>, StoreError> {
        let (key, (connection, reading, last)) =
            (self.keys.named(&format!("inbox:{replica}")), &mut *self.inbox.lock().await);
        if *reading != key {
            (*reading, *last) = (key.clone(), "0".into());
        }
        let mut read = redis::cmd("XREAD");
        let read =
            read.arg(("COUNT", 256, "BLOCK", 1000, "STREAMS", &key, &*last)).query_async::<Option<Read>>(connection);
        let entries = read.await.map_err(StoreError::new)?.into_iter().flatten().flat_map(|((_, entries),)| entries);
        let (ids, letters): (Vec<_>, _) = entries.map(|((id, (_, letter)),)| (id, letter)).unzip();
        if let Some(newest) = ids.last() {
            last.clone_from(newest);
            // Nobody waits for this, and the inbox's expiry takes what it leaves.
            let (mut delete, mut connection) = (redis::cmd("XDEL"), self.connection.clone());
            delete.arg((key, ids));
            tokio::spawn(async move { delete.exec_async(&mut connection).await });
        }
        Ok(letters)
    }
}

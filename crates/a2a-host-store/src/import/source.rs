//! Where the other servers stored their tasks.

use std::{collections::BTreeSet, io, path::Path, time::SystemTime};

use a2a_host_core::BoxError;
use a2a_host_types::{Str, Timestamp};
use futures_util::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use url::Url;

use crate::{
    Bucket,
    objects::layout::{TASK_FILE, unzip},
    redis::{address, connection::Connection},
};

/// The scope of a client that named no tenant: the SHA-256 of `["","unknown"]`.
const PLAIN_SCOPE: &str = "02e0ccf225ae6cecbeb47b0f65d377383686b170cac2ff49a3721aea67916ade";

pub(super) struct Item {
    pub name: String,
    /// The scope, unless it is the plain one.
    pub scope: Option<Str>,
    /// For a task with no time of its own.
    pub changed: Timestamp,
    pub bytes: io::Result<Vec<u8>>,
}

/// The read of something that may be a record. An error is the source's, and ends the import.
pub(super) type Pending = BoxFuture<'static, Result<Option<Item>, BoxError>>;
type Items = Result<BoxStream<'static, Pending>, BoxError>;

fn is_scope(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn scope(place: &str, separator: char) -> Option<Str> {
    place.split_once(separator).map(|it| it.0).filter(|it| is_scope(it) && *it != PLAIN_SCOPE).map(Into::into)
}

fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::from_micros(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as i64)
}

pub(super) async fn redis(url: &str) -> Items {
    let (server, prefix) = address(Url::parse(url).map_err(|error| format!("the Redis URL is not one: {error}"))?)?;
    let (mut connection, start) = (Connection::open(&server, false).await?, format!("{prefix}:tasks:"));
    let pattern: String = start.chars().flat_map(|letter| ['\\', letter]).chain(['*']).collect();
    // A scan may give a key twice.
    let (mut keys, mut cursor) = (BTreeSet::<Vec<u8>>::new(), 0u64);
    loop {
        let mut scan = redis::cmd("SCAN");
        let (next, found): (u64, Vec<Vec<u8>>) =
            scan.arg((cursor, "MATCH", &pattern, "COUNT", 5000, "TYPE", "string")).query_async(&mut connection).await?;
        keys.extend(found);
        cursor = next;
        if cursor == 0 {
            break;
        }
    }
    let read = move |key: Vec<u8>| {
        let (mut connection, name) = (connection.clone(), String::from_utf8_lossy(&key).into_owned());
        let scope = name.strip_prefix(&start).and_then(|place| scope(place, ':'));
        async move {
            let bytes: Option<Vec<u8>> = redis::cmd("GET").arg(key).query_async(&mut connection).await?;
            Ok(bytes.map(|bytes| Item { name, scope, changed: timestamp(SystemTime::now()), bytes: Ok(bytes) }))
        }
        .boxed()
    };
    Ok(stream::iter(keys).map(read).boxed())
}

pub(super) fn bucket(url: &str) -> Items {
    // Opening would make it.
    if let Some(folder) =
        Url::parse(url).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok())
        && !folder.is_dir()
    {
        return Err(format!("{} is not a folder", folder.display()).into());
    }
    let bucket = Bucket::open(url)?;
    let listing = bucket.objects.list(None);
    let read = move |object: object_store::Result<object_store::ObjectMeta>| {
        let bucket = bucket.clone();
        async move {
            let object = object?;
            let name = object.location.to_string();
            let zipped = match name.split('/').collect::<Vec<_>>()[..] {
                [_, TASK_FILE] => true,
                [scope, _, TASK_FILE] if is_scope(scope) => true,
                [scope, file] if is_scope(scope) && file.ends_with(".json") => false,
                _ => return Ok(None),
            };
            let Some((bytes, _)) = bucket.get(&object.location).await? else { return Ok(None) };
            let scope = scope(&name, '/').filter(|_| !zipped || name.matches('/').count() == 2);
            let bytes = if zipped { unzip(&bytes) } else { Ok(bytes) };
            Ok(Some(Item { name, scope, changed: timestamp(object.last_modified.into()), bytes }))
        }
        .boxed()
    };
    Ok(listing.map(read).boxed())
}

pub(super) fn folder(folder: &Path) -> Items {
    let entries = std::fs::read_dir(folder).map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    let read = |entry: io::Result<std::fs::DirEntry>| {
        async move {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.ends_with(".json") {
                return Ok(None);
            }
            let changed = timestamp(entry.metadata()?.modified()?);
            Ok(Some(Item { name, scope: None, changed, bytes: tokio::fs::read(entry.path()).await }))
        }
        .boxed()
    };
    Ok(stream::iter(entries).map(read).boxed())
}

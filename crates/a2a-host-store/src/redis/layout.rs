//! The keys of format 1. A change to them, or to `scripts.lua`, needs a new format number and a migration.
//!
//! Tasks are spread over buckets by their ids. A bucket is a hash tag, so in a cluster it lives on one shard, and holds
//! the indexes of its own tasks. That makes a commit one atomic script, and a list a merge of the buckets' pages.
//!
//! | Key, after `PREFIX:` | Type | Holds |
//! |---|---|---|
//! | `format` | string | The format's number and the number of buckets |
//! | `{B}:task:CALLER:ID` | hash | `seq`, `head`, `artifacts`, the messages `m0`…, the later output `c1`…, and where it is indexed |
//! | `{B}:list:CALLER:CONTEXT:STATE` | sorted set | Positions, in byte order. The context is empty in the list of all |
//! | `{B}:busy` | hash | The busy tasks' keys, with their homes |
//! | `{B}:idle` | sorted set | The other tasks' keys, by when they changed |
//! | `{B}:context:CALLER:ID` | hash | `value`, `home`, and `rev`, which counts its writes |
//! | `replicas` | hash | When each lease ends |
//! | `inbox:REPLICA` | stream | Letters |

use a2a_host_core::{Caller, store::Position};
use a2a_host_types::{Str, Timestamp};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

pub(super) const FORMAT: u32 = 1;
pub(super) const CLUSTER_BUCKETS: u32 = 32;

/// Whatever has a meaning in a key.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b':').add(b'{').add(b'}').add(b' ');

pub(super) struct Keys {
    pub prefix: String,
    pub buckets: u32,
}

fn scoped(caller: &Caller, id: &str) -> String {
    let [tenant, name, id] = [&*caller.tenant, &caller.name, id].map(|text| utf8_percent_encode(text, ESCAPED));
    format!("{tenant}:{name}:{id}")
}

impl Keys {
    /// What every key of a bucket starts with.
    pub(super) fn bucket(&self, bucket: u32) -> String {
        format!("{}:{{{bucket}}}:", self.prefix)
    }

    pub(super) fn all_buckets(&self) -> impl Iterator<Item = String> {
        (0..self.buckets).map(|bucket| self.bucket(bucket))
    }

    pub(super) fn bucket_of(&self, id: &str) -> String {
        let hash = Sha256::digest(id);
        self.bucket(u32::from(u16::from_be_bytes([hash[0], hash[1]])) % self.buckets)
    }

    pub(super) fn task(&self, caller: &Caller, id: &str) -> String {
        format!("{}task:{}", self.bucket_of(id), scoped(caller, id))
    }

    pub(super) fn context(&self, caller: &Caller, id: &str) -> String {
        format!("{}context:{}", self.bucket_of(id), scoped(caller, id))
    }

    pub(super) fn named(&self, name: &str) -> String {
        format!("{}:{name}", self.prefix)
    }
}

/// The lists of a context or of all, within a bucket, less the state at the end.
pub(super) fn lists(caller: &Caller, context: &str) -> String {
    format!("list:{}:", scoped(caller, context))
}

/// The caller and the id at the end of a key.
pub(super) fn unscoped(key: &str) -> Option<(Caller, Str)> {
    let mut texts = key.rsplit(':').map(|text| Str::from(&*percent_decode_str(text).decode_utf8_lossy()));
    let (id, name, tenant) = (texts.next()?, texts.next()?, texts.next()?);
    Some((Caller { tenant, name }, id))
}

pub(super) fn member(position: &Position) -> String {
    format!("{:016x}{}", position.changed.as_micros().max(0), position.id)
}

pub(super) fn position(member: &str) -> Option<Position> {
    let (time, id) = member.split_at_checked(16)?;
    Some(Position { changed: Timestamp::from_micros(i64::from_str_radix(time, 16).ok()?), id: id.into() })
}

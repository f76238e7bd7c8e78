//! A2A 0.3, as `specification/json/a2a.json` defines it, with `From` conversions to and from [`v1`](crate::v1).
//!
//! # What has no counterpart
//!
//! Content is never lost. A hint that the other version cannot express is dropped.
//!
//! | From | What | Becomes |
//! |---|---|---|
//! | 1.0 | Data that is not an object | `{"value": …}`, with `data_part_compat: true` in the part's metadata, as in the official SDKs. The way back undoes it |
//! | 1.0 | The file name and media type of a text or data part | Dropped |
//! | 1.0 | An unspecified state or role | `unknown`; `user` |
//! | 1.0 | Tenants, the device code flow, `pkceRequired` | Dropped |
//! | 1.0 | Interfaces of other versions than 0.3 | Dropped, unless there is no other |
//! | 1.0 | The end of a stream | `final`, which `From` sets for terminal states |
//! | 0.3 | `final`, `stateTransitionHistory`, the `metadata` of queries | Dropped |
//! | 0.3 | Several OAuth flows, or several schemes of a webhook | The first |
//! | 0.3 | `blocking` absent | Blocking |
//! | either | Signatures of a card | Dropped, since they cover the other form. A hybrid card keeps those of its 1.0 form |

/// Converts both ways between two structs with the same fields: single values, lists, and maps.
macro_rules! same_fields {
    ($ours:ty, $theirs:ty { $($one:ident),* } each { $($list:ident),* } $(values { $map:ident })?) => {
        same_fields!(@from $ours, $theirs, [$($one)*] [$($list)*] $($map)?);
        same_fields!(@from $theirs, $ours, [$($one)*] [$($list)*] $($map)?);
    };
    (@from $from:ty, $to:ty, [$($one:ident)*] [$($list:ident)*] $($map:ident)?) => {
        impl From<$from> for $to {
            #[allow(clippy::needless_update, reason = "one side may have more fields")]
            fn from(other: $from) -> Self {
                Self {
                    $($one: other.$one.into(),)*
                    $($list: each(other.$list),)*
                    $($map: other.$map.into_iter().map(|(key, value)| (key, value.into())).collect(),)?
                    ..Self::default()
                }
            }
        }
    };
}

mod card;
mod json_rpc;
pub mod proto;
mod request;
mod task;

pub(crate) use self::json_rpc::read_params;
pub use self::{card::*, json_rpc::*, request::*, task::*};

fn each<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

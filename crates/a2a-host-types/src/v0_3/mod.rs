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
//! | 1.0 | The end of a stream | `final`, which the conversion sets for terminal states |
//! | 0.3 | `final`, `stateTransitionHistory`, the `metadata` of queries | Dropped |
//! | 0.3 | Several OAuth flows, or several schemes of a webhook | The first |
//! | 0.3 | `blocking` absent | Blocking |
//! | either | Signatures of a card | Dropped, since they cover the other form |

mod card;
mod json_rpc;
mod request;
mod task;

pub use self::{card::*, json_rpc::*, request::*, task::*};

fn each<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

//! A2A 0.3 as its `a2a.proto` defines it. gRPC carries these messages, and REST their ProtoJSON, which is not the JSON
//! of 0.3's JSON-RPC.
//!
//! They have no `referenceTaskIds`. A part's metadata, a file's name and a card's icon are from the later revision of
//! the file that the official SDKs use. A `configuration` without `blocking` does not block, since proto3 cannot
//! write `false`; a send without a `configuration` does.

mod card;
mod request;
mod task;

pub use self::{card::*, request::*, task::*};

//! A2A 1.0, as `specification/a2a.proto` defines it and ProtoJSON writes it.

mod card;
mod message;
mod request;
mod security;
mod task;

pub use self::{card::*, message::*, request::*, security::*, task::*};

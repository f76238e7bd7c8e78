//! The gRPC binding of A2A 1.0 (`lf.a2a.v1.A2AService`) and 0.3 (`a2a.v1.A2AService`).
//!
//! The types of `a2a-host-types` are encoded directly, from tables of field numbers. So there is no generated code,
//! no second data model to convert to, and no `protoc`.

#[cfg(feature = "server")]
mod server;

mod codec;
mod proto;
mod status;
mod wire;

#[cfg(feature = "server")]
pub use self::server::{Front, Options, router};
pub use self::{
    codec::Verbatim,
    status::{from_status, to_status},
    wire::{path, read_event, read_request, read_response, write_event, write_request, write_response},
};

//! The data models of [A2A](https://a2a-protocol.org) 1.0 and 0.3. No runtime, no I/O.
//!
//! ```
//! use a2a_host_types::{v0_3, v1};
//!
//! let message = v1::Message::user("Hello");
//! let old = serde_json::to_value(v0_3::Message::from(message))?;
//! assert_eq!(old["parts"][0], serde_json::json!({"kind": "text", "text": "Hello"}));
//! # Ok::<(), serde_json::Error>(())
//! ```
//!
//! Reading is lenient: unknown fields, nulls, snake_case names and both base64 alphabets are accepted, and a missing
//! field takes its default. As in Protocol Buffers, an empty string or list means "not set". Later revisions of the
//! protocol add fields, so end struct literals with `..Default::default()`.

#[macro_use]
mod wire;

mod error;
pub mod json;
mod operation;
mod scalar;
#[cfg(feature = "signing")]
pub mod signing;
pub mod v0_3;
pub mod v1;
mod version;

pub use error::{Error, ErrorKind};
pub use json::{Json, Metadata};
pub use operation::{Method, Params, Request, Response};
pub use scalar::{Blob, Str, Text, Timestamp, is_uuid, new_id};
pub use version::Version;

//! The A2A task lifecycle, with no network in it. A [`Host`] runs an [`Agent`] and keeps its tasks in a
//! [`TaskStore`](store::TaskStore); bindings translate requests into calls of the host.
//!
//! ```
//! use a2a_host_core::{Call, Host, text_agent};
//! use a2a_host_types::v1::SendMessageResponse;
//!
//! # #[tokio::main] async fn main() -> Result<(), a2a_host_core::BoxError> {
//! let host = Host::builder(text_agent(|text| async move { Ok(text.to_uppercase()) })).start().await?;
//! let SendMessageResponse::Task(task) = host.send(&Call::default(), "hi".into()).await? else { unreachable!() };
//! assert_eq!(task.artifacts[0].text(), "HI");
//! # Ok(()) }
//! ```

mod agent;
mod call;
mod demo;
mod detach;
mod driver;
mod event;
mod feed;
mod gate;
mod host;
mod lanes;
mod lifecycle;
mod limits;
mod live;
pub mod push;
mod quota;
mod replay;
mod replica;
mod resting;
pub mod store;
mod telemetry;
mod turn;

pub use agent::{Agent, BoxError, Outcome, Profile, Wording, text_agent};
pub use call::{Call, Caller};
pub use demo::Demo;
pub use event::Event;
pub use feed::Subscription;
pub use host::{Host, HostBuilder, Reply};
pub use limits::Limits;
pub use telemetry::Tracer;
pub use turn::{ArtifactWriter, Turn};

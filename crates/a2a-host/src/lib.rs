//! Puts an agent on the network as an [A2A](https://a2a-protocol.org) server.
//!
//! ```
//! use a2a_host::{Outcome, Server, Turn};
//!
//! # #[tokio::main] async fn main() -> Result<(), a2a_host::BoxError> {
//! let agent = |turn: Turn| async move {
//!     turn.say(format!("You said: {}", turn.text())).await?;
//!     Ok(Outcome::DONE)
//! };
//! let server = Server::new(agent).listen("127.0.0.1:0").start().await?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! server.stop().await;
//! # Ok(()) }
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `redb` | `store::RedbStore`, which keeps tasks in a file |
//! | `redis` | `store::RedisStore`, which replicas share |
//! | `objects` | `store::ObjectStore`: GCS, S3, Azure or a folder |
//! | `workspaces` | `store::Workspaces`: a directory for each context |
//! | `store-suite` | `store::suite`, the tests that a store of your own must pass |
//! | `bridge` | `bridge`: agents that are other programs |
//! | `client` | `client`: calls any A2A server |
//! | `grpc` | gRPC, on the server's port and in the client |
//! | `jwt` | `http::auth::Jwt` |
//! | `tls` | `Server::tls` |
//! | `mcp` | `Server::mcp`: tools at `/mcp` |
//! | `skills` | `Skills`: the card's skills, from `SKILL.md` files |
//! | `import` | `store::import`: the tasks of dsh-a2a and toolnexus |
//! | `push` | `Server::push`: push notifications |
//! | `signing` | `http::Options::signer`, and the client's check of a signature |

mod cork;
mod deadline;
mod listener;
mod routes;
pub mod runner;
mod server;
#[cfg(feature = "skills")]
mod skills;
pub mod store;
#[cfg(feature = "tls")]
mod tls;

#[cfg(feature = "bridge")]
pub use a2a_host_bridge as bridge;
#[cfg(feature = "client")]
pub use a2a_host_client as client;
pub use a2a_host_core::{
    Agent, ArtifactWriter, BoxError, Call, Caller, Demo, Host, HostBuilder, Limits, Outcome, Profile, Tracer, Turn,
    Wording, text_agent,
};
#[cfg(feature = "grpc")]
pub use a2a_host_grpc as grpc;
pub use a2a_host_http as http;
#[cfg(feature = "mcp")]
pub use a2a_host_mcp as mcp;
pub use a2a_host_types as types;
pub use a2a_host_types::v1::{Message, Part};

pub use self::server::{Running, Server, stop_signal};
#[cfg(feature = "skills")]
pub use self::skills::{Skill, Skills};

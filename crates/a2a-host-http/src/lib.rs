//! An axum router that serves a [`Host`]: the card, JSON-RPC and REST, in A2A 1.0 and 0.3.
//!
//! ```
//! use a2a_host_core::{Demo, Host};
//! use a2a_host_http::{Options, router};
//!
//! # #[tokio::main] async fn main() -> Result<(), a2a_host_core::BoxError> {
//! let host = Host::builder(Demo).start().await?;
//! let app: axum::Router = axum::Router::new().nest("/agents/demo", router(host, Options::default())?);
//! # Ok(()) }
//! ```
//!
//! To tell callers apart, set [`Options::auth`], or put a [`Caller`](a2a_host_core::Caller) in each request's extensions
//! with a layer of your own.
//!
//! | Feature | Adds |
//! |---|---|
//! | `jwt` | `auth::Jwt`, which checks tokens against an issuer's keys |
//! | `push` | `push::Webhooks`, which delivers push notifications |
//! | `signing` | `Options::signer`, which signs the card |

pub mod auth;
mod body;
mod card;
mod envelope;
mod forwarded;
mod guard;
mod json_rpc;
mod options;
#[cfg(feature = "push")]
pub mod push;
mod reply;
mod rest;
mod site;
mod sse;
mod toolnexus;

use a2a_host_core::Host;
use axum::Router;

pub use ipnet::IpNet;

pub use self::{
    options::{InvalidOptions, Options},
    site::Site,
};

/// The routes for `host`. They can be nested under any prefix, which the card then shows.
pub fn router<S: Clone + Send + Sync + 'static>(host: Host, options: Options) -> Result<Router<S>, InvalidOptions> {
    Ok(Site::new(host, options)?.router())
}

//! An axum router that serves a [`Host`]: the card, and JSON-RPC with server-sent events, in A2A 1.0 and 0.3.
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
//! To tell callers apart, put a [`Caller`](a2a_host_core::Caller) in each request's extensions with a layer of your own.

mod body;
mod card;
mod guard;
mod json_rpc;
mod options;
mod reply;
mod site;
mod sse;

use std::sync::Arc;

use a2a_host_core::Host;
use axum::{
    Router,
    routing::{get, post},
};

pub use self::options::{InvalidOptions, Options};
use self::site::Site;

/// The routes for `host`. They can be nested under any prefix, which the card then shows.
pub fn router<S: Clone + Send + Sync + 'static>(host: Host, options: Options) -> Result<Router<S>, InvalidOptions> {
    let site = Arc::new(Site::new(host, options)?);
    let mut router = Router::new()
        .route("/.well-known/agent-card.json", get(card::serve))
        .route("/.well-known/agent.json", get(card::serve))
        .route("/", post(json_rpc::serve));
    if !site.base.is_empty() {
        // Both spellings, since many clients do not follow a redirect of a POST.
        router =
            router.route(&site.base, post(json_rpc::serve)).route(&format!("{}/", site.base), post(json_rpc::serve));
    }
    Ok(router.with_state(site))
}

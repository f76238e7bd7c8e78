//! The address that a client used, as a trusted proxy reports it.

use std::net::SocketAddr;

use axum::{extract::ConnectInfo, http::request::Parts};
use ipnet::IpNet;
use url::Url;

/// `None` unless the request comes from one of `proxies`. What the proxy does not say is as in the request.
pub(crate) fn root(request: &Parts, proxies: &[IpNet], scheme: &str, authority: &str) -> Option<String> {
    let ConnectInfo(peer) = request.extensions.get::<ConnectInfo<SocketAddr>>()?;
    proxies.iter().find(|proxy| proxy.contains(&peer.ip().to_canonical()))?;
    // A proxy that appends puts its own word last, after whatever the client sent.
    let told =
        |name: &str| request.headers.get_all(name).iter().next_back()?.to_str().ok()?.rsplit(',').next().map(str::trim);
    let scheme = told("x-forwarded-proto").filter(|told| ["http", "https"].contains(told)).unwrap_or(scheme);
    let mut root = Url::parse(&format!("{scheme}://{}", told("x-forwarded-host").unwrap_or(authority))).ok()?;
    root.set_path(told("x-forwarded-prefix").unwrap_or_default());
    Some(root.origin().ascii_serialization() + root.path().trim_end_matches('/'))
}

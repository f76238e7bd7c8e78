use std::{fmt, sync::Arc, time::Duration};

use a2a_host_types::{Version, json};

use crate::auth::Authenticator;

/// How a host is served. The defaults suit a server on loopback.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where JSON-RPC is served, besides `/`. The default is `/a2a`.
    pub base_path: String,
    /// The address at which clients reach the router's root, if a proxy makes it differ from the request's. The card's
    /// URLs start with it, and its host is allowed.
    pub public_url: Option<String>,
    /// The names that a request's `Host` may have, besides loopback's. `*` allows any. Others are refused, so that a
    /// web page cannot reach a local agent by pointing its own name at it.
    pub allowed_hosts: Vec<String>,
    /// Whether any IP address is allowed as `Host`, which suits a server that listens beyond loopback. A page cannot
    /// point an address at another machine.
    pub allow_addresses: bool,
    /// The web origins that may call, such as `https://app.example`, besides the server's own.
    pub allowed_origins: Vec<String>,
    /// The versions of A2A that are served. The default is both.
    pub versions: Vec<Version>,
    /// Whether REST is served, under `rest` in the base path. The default is yes.
    pub rest: bool,
    /// Whether the card lists gRPC at the server's own host and port. Set it if you serve gRPC there.
    pub grpc: bool,
    /// The tenant that the card tells clients to name. Requests may name others.
    pub tenant: String,
    /// Signs the card. Its public key is served at `/.well-known/jwks.json`.
    #[cfg(feature = "signing")]
    pub signer: Option<a2a_host_types::signing::CardSigner>,
    /// How often a silent stream gets a comment, so that proxies keep it open. The default is 15 seconds.
    pub keep_alive: Option<Duration>,
    /// The most bytes in a request's body. The default is 16 MiB.
    pub body_limit: usize,
    /// The deepest nesting of a JSON body. The default, 100, is also the most.
    pub nesting_limit: usize,
    /// The ways to authenticate. If there are any, every request but the card's needs one.
    pub auth: Vec<Arc<dyn Authenticator>>,
    /// Whether clients come over TLS, which the card's URLs then say.
    pub tls: bool,
    /// The proxies whose `X-Forwarded-Proto`, `-Host` and `-Prefix` shape the card's URLs. It needs axum's
    /// `ConnectInfo<SocketAddr>` in the request.
    pub trusted_proxies: Vec<ipnet::IpNet>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            base_path: "/a2a".into(),
            public_url: None,
            allowed_hosts: Vec::new(),
            allow_addresses: false,
            allowed_origins: Vec::new(),
            versions: vec![Version::V1, Version::V0_3],
            rest: true,
            grpc: false,
            tenant: String::new(),
            #[cfg(feature = "signing")]
            signer: None,
            keep_alive: Some(Duration::from_secs(15)),
            body_limit: 16 << 20,
            nesting_limit: json::MAX_DEPTH,
            auth: Vec::new(),
            tls: false,
            trusted_proxies: Vec::new(),
        }
    }
}

/// An option has a value that cannot work.
#[derive(Debug)]
pub struct InvalidOptions(pub(crate) String);

impl fmt::Display for InvalidOptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidOptions {}

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::oneshot,
    task::JoinHandle,
};

use crate::{
    Agent, BoxError, Caller, Host, HostBuilder, Limits, Profile, Tracer, Turn, http, listener, routes,
    store::{MemoryStore, TaskStore},
    types::v1::AgentCard,
};

/// Sets up a server. By default it listens on `127.0.0.1:41241` and keeps tasks in memory.
pub struct Server {
    host: HostBuilder,
    http: http::Options,
    listen: String,
    grace: Duration,
    mounts: routes::Mounts,
    listener: listener::Settings,
}

impl Server {
    /// A server for `agent`.
    pub fn new(agent: impl Agent) -> Self {
        let (listen, grace) = ("127.0.0.1:41241".into(), Duration::from_secs(5));
        let mut http = http::Options::default();
        http.grpc = cfg!(feature = "grpc");
        Self {
            host: Host::builder(agent),
            http,
            listen,
            grace,
            mounts: routes::Mounts::default(),
            listener: listener::Settings::default(),
        }
    }

    /// A server with no agent, and so no A2A. What is not mounted on it is 404.
    pub fn empty() -> Self {
        Self::new(|_: Turn| async { Err("This server has no agent.".into()) }).without_a2a()
    }

    /// Serves neither the card nor any binding of A2A.
    pub fn without_a2a(mut self) -> Self {
        self.mounts.no_a2a = true;
        self
    }

    /// Serves the tools that `make` returns at `/mcp`, behind the same checks as A2A. It is given the host, for
    /// [`Mcp::agent`](crate::mcp::Mcp::agent).
    #[cfg(feature = "mcp")]
    pub fn mcp(mut self, make: impl FnOnce(&Host) -> crate::mcp::Mcp + Send + 'static) -> Self {
        self.mounts.mcp = Some(Box::new(|host, body_limit| make(host).router(body_limit)));
        self
    }

    /// Where to listen, as `HOST:PORT`. Port 0 picks a free one, and no host means loopback.
    pub fn listen(self, address: impl Into<String>) -> Self {
        let address = address.into();
        let has_host = address.rfind(':') != Some(0);
        Self { listen: if has_host { address } else { format!("127.0.0.1{address}") }, ..self }
    }

    /// The name on the card.
    pub fn name(mut self, name: &str) -> Self {
        self.host.profile.name = name.into();
        self
    }

    /// The description on the card.
    pub fn description(mut self, description: &str) -> Self {
        self.host.profile.description = description.into();
        self
    }

    /// All that the card says of the agent.
    pub fn profile(&mut self) -> &mut Profile {
        &mut self.host.profile
    }

    /// Where tasks are kept. See [`store::open`](crate::store::open).
    pub fn store(self, store: Arc<dyn TaskStore>) -> Self {
        Self { host: self.host.store(store), ..self }
    }

    /// How long after its last state change a task that is not running is removed. The default is 24 hours
    /// on Redis, and otherwise never.
    pub fn retention(self, retention: Duration) -> Self {
        Self { host: self.host.retention(retention), ..self }
    }

    /// The bounds to keep.
    pub fn limits(self, limits: Limits) -> Self {
        Self { host: self.host.limits(limits), ..self }
    }

    /// Changes the bindings, the paths, the allowed hosts and the other options of HTTP.
    pub fn http(mut self, change: impl FnOnce(&mut http::Options)) -> Self {
        change(&mut self.http);
        self
    }

    /// Adds a way to authenticate. With any, every request needs credentials, except for the card and the health checks.
    pub fn auth(self, authenticator: impl http::auth::Authenticator) -> Self {
        self.http(|http| http.auth.push(Arc::new(authenticator)))
    }

    /// Serves HTTPS only, with a certificate chain and its private key, both in PEM.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, chain: &[u8], key: &[u8]) -> Result<Self, BoxError> {
        self.listener.tls = Some(crate::tls::acceptor(chain, key)?);
        Ok(self.http(|http| http.tls = true))
    }

    /// How long a client has to send a request's headers, which is also how long an idle connection stays. 75 seconds.
    pub fn header_timeout(mut self, timeout: Duration) -> Self {
        self.listener.header_timeout = timeout;
        self
    }

    /// How long a client has to send a request's body. Five minutes.
    pub fn body_timeout(mut self, timeout: Duration) -> Self {
        self.listener.body_timeout = timeout;
        self
    }

    /// See [`HostBuilder::tracer`].
    pub fn tracer(self, tracer: Tracer) -> Self {
        Self { host: self.host.tracer(tracer), ..self }
    }

    /// Adds routes of your own behind the same authentication and checks of the origin as A2A.
    pub fn guarded(mut self, routes: Router) -> Self {
        self.mounts.guarded.push(routes);
        self
    }

    /// Turns push notifications on, for the webhooks that `policy` lets the server call.
    #[cfg(feature = "push")]
    pub fn push(self, policy: &http::push::Policy) -> Result<Self, BoxError> {
        Ok(Self { host: self.host.notifier(http::push::Webhooks::new(policy)?), ..self })
    }

    /// Offers an extended card, which `extend` makes from the public one. Anonymous callers do not get it.
    pub fn extended_card(self, extend: impl Fn(&Caller, &mut AgentCard) + Send + Sync + 'static) -> Self {
        Self { host: self.host.extended_card(extend), ..self }
    }

    /// Adds routes of your own that anyone may call.
    pub fn open(mut self, routes: Router) -> Self {
        self.mounts.open = self.mounts.open.merge(routes);
        self
    }

    /// Changes the whole router, as by a layer. One that puts a [`Caller`] in each request's extensions tells callers apart.
    pub fn router(mut self, adapt: impl FnOnce(Router) -> Router + Send + 'static) -> Self {
        self.mounts.adapters.push(Box::new(adapt));
        self
    }

    /// How long running turns have to finish when the server stops. The default is five seconds.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Starts serving. Requests are accepted once this returns.
    pub async fn start(mut self) -> Result<Running, BoxError> {
        let listener = bind(self.address().await?).map_err(|error| self.cannot_listen(error))?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        self.listener.tell_peer = !self.http.trusted_proxies.is_empty();
        let url = format!("{}://{address}", if self.http.tls { "https" } else { "http" });
        let host = self.host.start().await?;
        let routes = routes::all(&host, self.http, self.mounts)?;
        let (close, closed) = oneshot::channel();
        let serving = tokio::spawn(listener::serve(listener, routes, self.listener, closed));
        Ok(Running { host, address, url, grace: self.grace, close, serving })
    }

    /// Makes the checks that [`start`](Self::start) would, but does not listen, and leaves the store alone. The host that
    /// it returns runs the agent on a memory store.
    pub async fn rehearse(mut self) -> Result<Host, BoxError> {
        self.address().await?;
        let host = self.host.store(Arc::new(MemoryStore::default())).start().await?;
        routes::all(&host, self.http, self.mounts).map(|_| host)
    }

    /// Finds the address to listen at, and lets clients call by it.
    async fn address(&mut self) -> Result<SocketAddr, String> {
        let found = tokio::net::lookup_host(&self.listen).await.map_err(|error| self.cannot_listen(error))?;
        let address = found.min_by_key(SocketAddr::is_ipv6);
        let address = address.ok_or_else(|| self.cannot_listen(io::ErrorKind::AddrNotAvailable.into()))?;
        self.http.allow_addresses |= !address.ip().is_loopback();
        self.http.allowed_hosts.push(self.listen.clone());
        Ok(address)
    }

    fn cannot_listen(&self, error: io::Error) -> String {
        format!("cannot listen on {}: {error}", self.listen)
    }

    /// Serves until Ctrl-C or SIGTERM, and then [stops](Running::stop).
    pub async fn run(self) -> Result<(), BoxError> {
        let signal = stop_signal()?;
        let server = self.start().await?;
        tracing::info!("listening on {}", server.url());
        signal.await;
        server.stop().await;
        Ok(())
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    // The usual backlog of 128 makes a burst of clients wait seconds for their retransmissions.
    socket.listen(4096)
}

/// Waits for Ctrl-C or SIGTERM. On Unix, both are caught from the moment of the call.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        })
    }
    #[cfg(not(unix))]
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// A server that is running. Dropping it closes the port without waiting for turns; [`stop`](Self::stop) waits.
#[derive(Debug)]
#[must_use = "dropping the handle closes the port"]
pub struct Running {
    host: Host,
    address: SocketAddr,
    url: String,
    grace: Duration,
    close: oneshot::Sender<()>,
    serving: JoinHandle<()>,
}

impl Running {
    /// Where this machine reaches the server, such as `http://127.0.0.1:41241`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The same as a socket address.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The host, for calls that need no network.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Refuses new turns, lets the running ones finish within the grace, fails the rest, and closes the port.
    pub async fn stop(self) {
        self.host.stop(self.grace).await;
        drop(self.close);
        let _ = self.serving.await;
    }
}

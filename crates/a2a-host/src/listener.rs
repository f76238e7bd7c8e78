use std::{
    collections::HashMap,
    convert::Infallible,
    net::SocketAddr,
    pin::{Pin, pin},
    sync::{Arc, OnceLock},
    task::Poll,
    time::Duration,
};

use axum::{Router, body::Body, extract::ConnectInfo, response::Response};
use futures_util::{FutureExt, future::OptionFuture, pending, poll};
use hyper::{
    Request, Version,
    body::Incoming,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::oneshot,
    task::{JoinSet, yield_now},
    time::{Instant, sleep, sleep_until, timeout},
};

use crate::{cork::Corked, deadline::Deadline, http::Site, routes::Routes};

/// How long connections have to send their last bytes when the server stops.
const LAST_BYTES: Duration = Duration::from_secs(1);

pub(crate) struct Settings {
    pub header_timeout: Duration,
    pub body_timeout: Duration,
    /// Whether requests need their peer's address, which costs an allocation.
    pub tell_peer: bool,
    #[cfg(feature = "tls")]
    pub tls: Option<tokio_rustls::TlsAcceptor>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            // It also ends idle connections, so it must outlast the minute for which balancers keep them.
            header_timeout: Duration::from_secs(75),
            body_timeout: Duration::from_secs(300),
            tell_peer: false,
            #[cfg(feature = "tls")]
            tls: None,
        }
    }
}

struct Front {
    http: Builder<TokioExecutor>,
    router: TowerToHyperService<Router>,
    direct: Option<Arc<Site>>,
    settings: Settings,
}

/// Serves HTTP/1.1 and HTTP/2 until `stop` fires or is dropped. No connection outlasts it.
pub(crate) async fn serve(listener: TcpListener, routes: Routes, settings: Settings, mut stop: oneshot::Receiver<()>) {
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(settings.header_timeout);
    http.http2().timer(TokioTimer::new()).keep_alive_interval(settings.header_timeout).max_frame_size(1 << 20);
    let front =
        Arc::new(Front { http, router: TowerToHyperService::new(routes.router), direct: routes.direct, settings });
    // Each connection has a signal of its own, since a shared one takes a shared lock at every poll.
    let (mut connections, mut signals) = (JoinSet::new(), HashMap::new());
    loop {
        tokio::select! {
            _ = &mut stop => break,
            Some(ended) = connections.join_next_with_id() => {
                signals.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
            }
            accepted = listener.accept() => match accepted {
                Ok((socket, peer)) => {
                    let (signal, closing) = oneshot::channel();
                    signals.insert(connections.spawn(front.clone().connect(socket, peer, closing)).id(), signal);
                }
                // Most likely out of descriptors, which only time mends.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop((listener, signals));
    let _ = timeout(LAST_BYTES, async { while connections.join_next().await.is_some() {} }).await;
    connections.shutdown().await;
}

/// Ends when the server stops.
type Closing = oneshot::Receiver<Infallible>;
type Reply = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

impl Front {
    async fn connect(self: Arc<Self>, socket: TcpStream, peer: SocketAddr, closing: Closing) {
        // hyper's own timer starts only after the handshake, and once it knows the version of HTTP.
        let (_, first_request) = (socket.set_nodelay(true), Instant::now() + self.settings.header_timeout);
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.settings.tls {
            // Boxed, so that plain connections do not carry its room.
            return Box::pin(async {
                match tokio::time::timeout_at(first_request, tls.accept(socket))
                    .await
                    .unwrap_or_else(|late| Err(late.into()))
                {
                    Ok(secured) => self.answer(secured, peer, first_request, closing).await,
                    Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
                }
            })
            .await;
        }
        self.answer(socket, peer, first_request, closing).await;
    }

    async fn answer<Io>(&self, io: Io, peer: SocketAddr, first_request: Instant, mut closing: Closing)
    where
        Io: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let (version, (io, socket)) = (OnceLock::new(), Corked::pair(io));
        let service = service_fn(|request| {
            version.get_or_init(|| request.version());
            self.route(request, peer)
        });
        {
            let mut connection = pin!(self.http.serve_connection(TokioIo::new(io), service));
            let mut unused = Some(Box::pin(sleep_until(first_request)));
            loop {
                if !closing.is_terminated() && poll!(&mut closing).is_ready() {
                    connection.as_mut().graceful_shutdown();
                }
                if poll!(&mut connection).is_ready() {
                    break;
                }
                unused.take_if(|_| version.get().is_some());
                let late = poll!(OptionFuture::from(unused.as_mut())) == Poll::Ready(Some(()));
                if late || matches!(poll!(socket.release()), Poll::Ready(Err(_))) {
                    return;
                }
                pending!();
                // tokio runs a woken task next, which would be a write for each reply. Let the others finish first.
                if version.get() == Some(&Version::HTTP_2) {
                    yield_now().await;
                }
            }
        }
        let _ = timeout(self.settings.header_timeout, socket.release()).await;
    }

    fn route(&self, mut request: Request<Incoming>, peer: SocketAddr) -> Reply {
        if self.settings.tell_peer {
            request.extensions_mut().insert(ConnectInfo(peer));
        }
        let request = request.map(|body| Body::new(Deadline::new(body, self.settings.body_timeout)));
        match self.direct.clone().filter(|site| site.is_json_rpc(&request)) {
            Some(site) => Box::pin(site.json_rpc(request).map(Ok)),
            None => Box::pin(self.router.call(request)),
        }
    }
}

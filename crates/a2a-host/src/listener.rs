use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{Router, extract::ConnectInfo};
use hyper::{
    Request,
    body::Incoming,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::{
        conn::auto::Builder,
        graceful::{GracefulShutdown, Watcher},
    },
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::oneshot,
    task::JoinSet,
    time::sleep,
};

use crate::deadline::Deadline;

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
    service: TowerToHyperService<Router>,
    settings: Settings,
}

/// Serves HTTP/1.1 and HTTP/2 until `stop` fires or is dropped. No connection outlasts it.
pub(crate) async fn serve(listener: TcpListener, router: Router, settings: Settings, mut stop: oneshot::Receiver<()>) {
    let (mut http, graceful, mut connections) =
        (Builder::new(TokioExecutor::new()), GracefulShutdown::new(), JoinSet::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(settings.header_timeout);
    http.http2().timer(TokioTimer::new()).keep_alive_interval(settings.header_timeout);
    let front = Arc::new(Front { http, service: TowerToHyperService::new(router), settings });
    loop {
        tokio::select! {
            _ = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, peer)) => drop(connections.spawn(front.clone().connect(socket, peer, graceful.watcher()))),
                // Most likely out of descriptors, which only time mends.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    let _ = tokio::time::timeout(LAST_BYTES, graceful.shutdown()).await;
    connections.shutdown().await;
}

impl Front {
    async fn connect(self: Arc<Self>, socket: TcpStream, peer: SocketAddr, watcher: Watcher) {
        let (_, used) = (socket.set_nodelay(true), Arc::new(AtomicBool::new(false)));
        let work = async {
            #[cfg(feature = "tls")]
            if let Some(tls) = &self.settings.tls {
                // Boxed, so that plain connections do not carry its room.
                return Box::pin(async {
                    match tls.accept(socket).await {
                        Ok(secured) => self.answer(secured, peer, &used, watcher).await,
                        Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
                    }
                })
                .await;
            }
            self.answer(socket, peer, &used, watcher).await;
        };
        // hyper's own timer starts only after the handshake, and once it knows the version of HTTP.
        let never_used = async {
            sleep(self.settings.header_timeout).await;
            if used.load(Relaxed) {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            biased;
            () = work => {}
            () = never_used => {}
        }
    }

    async fn answer<Io>(self: &Arc<Self>, io: Io, peer: SocketAddr, used: &Arc<AtomicBool>, watcher: Watcher)
    where
        Io: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let (front, used) = (self.clone(), used.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            used.store(true, Relaxed);
            if front.settings.tell_peer {
                request.extensions_mut().insert(ConnectInfo(peer));
            }
            front.service.call(request.map(|body| Deadline::new(body, front.settings.body_timeout)))
        });
        let _ = watcher.watch(self.http.serve_connection(TokioIo::new(io), service).into_owned()).await;
    }
}

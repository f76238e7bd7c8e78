use std::time::Duration;

use axum::Router;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::{conn::auto::Builder, graceful::GracefulShutdown},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::oneshot, task::JoinSet};

/// How long connections have to send their last bytes when the server stops.
const LAST_BYTES: Duration = Duration::from_secs(1);

/// Serves HTTP/1.1 and HTTP/2 until `stop` fires or is dropped. No connection outlasts it.
pub(crate) async fn serve(listener: TcpListener, router: Router, mut stop: oneshot::Receiver<()>) {
    let (http, graceful, mut connections) =
        (Builder::new(TokioExecutor::new()), GracefulShutdown::new(), JoinSet::new());
    loop {
        tokio::select! {
            _ = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => {
                    let _ = socket.set_nodelay(true);
                    let connection = http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone()));
                    connections.spawn(graceful.watch(connection.into_owned()));
                }
                // Most likely out of descriptors, which only time mends.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    let _ = tokio::time::timeout(LAST_BYTES, graceful.shutdown()).await;
    connections.shutdown().await;
}

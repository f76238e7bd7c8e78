//! Bare axum replaying bytes that it was given. It parses nothing, so it shows what HTTP alone costs.

use std::{
    convert::Infallible,
    sync::{Arc, RwLock},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, Path, State},
    routing::post,
};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;

#[derive(Clone)]
enum Reply {
    Whole(Bytes),
    /// A stream that sends this and stays open.
    Held(Bytes),
    /// A stream with one of these events at each tick.
    Paced(Arc<[Bytes]>, watch::Receiver<()>),
}

type Primed = State<Arc<RwLock<Reply>>>;

pub fn router() -> Router {
    let routes = Router::new().route("/a2a", post(replay)).route("/prime/{how}", post(prime));
    routes.layer(DefaultBodyLimit::disable()).with_state(Arc::new(RwLock::new(Reply::Whole(Bytes::new()))))
}

/// `how` is `whole`, `held`, or the milliseconds between events.
async fn prime(State(primed): Primed, Path(how): Path<String>, body: String) {
    *primed.write().unwrap() = match how.parse() {
        Ok(pause) => {
            let (tick, ticks) = watch::channel(());
            tokio::spawn(async move {
                while tick.send(()).is_ok() {
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                }
            });
            Reply::Paced(body.split_inclusive("\n\n").map(|event| event.to_owned().into()).collect(), ticks)
        }
        Err(_) if how == "held" => Reply::Held(body.into()),
        Err(_) => Reply::Whole(body.into()),
    };
}

async fn replay(State(primed): Primed, _request: Bytes) -> ([(&'static str, &'static str); 1], Body) {
    let body = match primed.read().unwrap().clone() {
        Reply::Whole(bytes) => bytes.into(),
        Reply::Held(bytes) => Body::from_stream(stream::iter([Ok::<_, Infallible>(bytes)]).chain(stream::pending())),
        Reply::Paced(events, ticks) => {
            Body::from_stream(stream::unfold((events, ticks, 0), async |(events, mut ticks, at)| {
                let event = events.get(at)?.clone();
                ticks.changed().await.ok()?;
                Some((Ok::<_, Infallible>(event), (events, ticks, at + 1)))
            }))
        }
    };
    ([("content-type", "application/json")], body)
}

//! A request in any dialect of JSON-RPC or REST. The input is `VERSION METHOD PATH`, a newline and the body.
#![no_main]

use std::sync::LazyLock;

use a2a_host_core::{Outcome, Turn};
use a2a_host_fuzz::{RUNTIME, host};
use axum::{Router, body::Body, http::Request};
use tower::ServiceExt;

static ROUTER: LazyLock<Router> = LazyLock::new(|| {
    let echo = |turn: Turn| async move {
        turn.answer().finish(turn.message().parts.clone()).await?;
        Ok(Outcome::DONE)
    };
    a2a_host_http::router(host(echo), Default::default()).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (line, body) = input.split_at(input.iter().position(|&byte| byte == b'\n').unwrap_or(input.len()));
    let [version, method, path] = line.split(|&byte| byte == b' ').collect::<Vec<_>>()[..] else { return };
    let request = Request::builder().method(method).uri(path).header("a2a-version", version);
    let Ok(request) = request.header("content-type", "application/json").body(Body::from(body.trim_ascii().to_vec()))
    else {
        return;
    };
    let router = ROUTER.clone();
    RUNTIME.block_on(async {
        let response = router.oneshot(request).await.unwrap();
        assert!(!response.status().is_server_error());
        let is_json = response.headers().get("content-type").is_some_and(|it| it == "application/json");
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        if is_json && !body.is_empty() {
            serde_json::from_slice::<&serde_json::value::RawValue>(&body).unwrap();
        }
    });
});

//! The suite passes on the real server, and each planted fault fails the case that should find it.

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, Response},
    middleware::{Next, from_fn},
};
use http_body_util::BodyExt;

use super::{STRICT, agent, cases, report::Report, target::Target};

#[derive(Clone, Copy)]
enum Fault {
    /// Replaces bytes in every request's body.
    Request(&'static str, &'static str),
    /// Replaces bytes in every response's body.
    Response(&'static str, &'static str),
    RequestHeader(&'static str, &'static str),
    /// Changes a response's header if it is there.
    ResponseHeader(&'static str, &'static str),
}

fn replaced(body: Body, from: &'static str, to: &'static str) -> Body {
    let replace = move |data: bytes::Bytes| {
        let mut out = Vec::new();
        let end = memchr::memmem::find_iter(&data, from).fold(0, |start, at| {
            out.extend([&data[start..at], to.as_bytes()].concat());
            at + from.len()
        });
        bytes::Bytes::from([&out, &data[end..]].concat())
    };
    Body::new(body.map_frame(move |frame| frame.map_data(replace)))
}

async fn plant(fault: Fault, mut request: Request, next: Next) -> Response<Body> {
    match fault {
        Fault::Request(from, to) => request = request.map(|body| replaced(body, from, to)),
        Fault::RequestHeader(name, value) => drop(request.headers_mut().insert(name, HeaderValue::from_static(value))),
        _ => {}
    }
    let mut response = next.run(request).await;
    match fault {
        Fault::Response(from, to) => {
            response.headers_mut().remove("content-length");
            response = response.map(|body| replaced(body, from, to));
        }
        Fault::ResponseHeader(name, value) => {
            response.headers_mut().get_mut(name).into_iter().for_each(|it| *it = HeaderValue::from_static(value))
        }
        _ => {}
    }
    response
}

async fn report(fault: Option<Fault>, case: &str) -> Report {
    let planted = move |router: axum::Router| {
        fault.into_iter().fold(router, |it, fault| it.layer(from_fn(move |request, next| plant(fault, request, next))))
    };
    let server = agent::server(STRICT).unwrap().router(planted).listen("127.0.0.1:0").start().await.unwrap();
    cases::run(&Target::discover(server.url(), Some("first"), Some("second")).await.unwrap(), case).await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_real_server_passes_whole() {
    let report = report(None, "").await;
    assert!(report.is_whole() && report.columns.len() == 6, "{report}");
    assert_eq!(report.junit().matches("<testcase ").count(), report.to_string().matches(" pass").count() - 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn planted_faults_are_found() {
    use Fault::*;
    let (rpc, rest, old) = ("JSON-RPC 1.0", "REST 1.0", "JSON-RPC 0.3");
    for (fault, case, column) in [
        (Response("-32001", "-32603"), "an unknown task is not found", rpc),
        (Response("\"TASK_NOT_CANCELABLE\"", "\"OTHER\""), "an ended task cannot be canceled", rest),
        (ResponseHeader("grpc-status", "12"), "an ended task cannot be canceled", "gRPC 1.0"),
        (Response("\"contextId\"", "\"context_id\""), "wholly in its dialect", rest),
        (Response("\"kind\":\"text\",", ""), "wholly in its dialect", old),
        (Response("CANCELLED", "CANCELED"), "can be canceled|wholly in its dialect", "REST 0.3"),
        // In an artifact, the name's field number becomes one that the protocol lacks.
        (Response("\x12\x06output", "\x7a\x06output"), "wholly in its dialect", "gRPC 1.0"),
        (Response("\"final\":true", "\"final\":false"), "last update is final", old),
        (Response("\"append\":true,", ""), "chunks add up", rpc),
        (Response("id: 1\ndata:", "id: 1\n:"), "a stream starts with the task", rest),
        (Response("\"nextPageToken\":\"\",", ""), "a list has pages", rpc),
        (Response("\"id\":\"42\"", "\"id\":42"), "id comes back", rpc),
        (Response("Acts out", "Acts up"), "signature holds", rpc),
        (Request("historyLength", "ignoredLength"), "keeps the latest messages", rpc),
        (Request("returnImmediately", "returnEventually_"), "can return at once", rest),
        (Request("\"credentials\"", "\"ignored____\""), "a webhook is told, with", rpc),
        (RequestHeader("a2a-version", "1.0"), "an unknown version is refused", "gRPC 1.0"),
    ] {
        let report = report(Some(fault), case).await;
        let found = report.to_string().lines().any(|line| line.starts_with("FAIL ") && line.contains(column));
        assert!(found && report.junit().contains("<failure type=\"MUST\""), "{case}:\n{report}");
    }
}

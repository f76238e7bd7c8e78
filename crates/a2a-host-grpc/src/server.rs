use std::{pin::Pin, sync::Arc, task::Poll};

use a2a_host_core::{Call, Caller, Host, Reply, Subscription};
use a2a_host_types::{Error, ErrorKind, Method, Response, Version, v1::AgentCard};
use axum::{
    Router,
    body::Body,
    http::{self, request::Parts},
    routing::post,
};
use bytes::Bytes;
use futures_util::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use tonic::Status;

use crate::{Verbatim, path, read_request, to_status, write_event, write_response};

/// What the routes ask of the server that they are part of. The defaults suit one that serves nothing else.
pub trait Front: Send + Sync + 'static {
    /// Checks a request, and says who sends it. By default that is the [`Caller`] in its extensions, or the anonymous one.
    fn admit<'a>(&'a self, request: &'a Parts) -> Pin<Box<dyn Future<Output = Result<Caller, Error>> + Send + 'a>> {
        Box::pin(async { Ok(request.extensions.get::<Caller>().cloned().unwrap_or_default()) })
    }

    /// Completes the extended card with its interfaces and signatures.
    fn publish(&self, _request: &Parts, _card: &mut AgentCard) {}
}

impl Front for () {}

/// How gRPC is served.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The versions of A2A that are served. The default is both.
    pub versions: Vec<Version>,
    /// The most bytes in a request. The default is 16 MiB.
    pub body_limit: usize,
    /// The rest of the server.
    pub front: Arc<dyn Front>,
}

impl Default for Options {
    fn default() -> Self {
        Self { versions: vec![Version::V1, Version::V0_3], body_limit: 16 << 20, front: Arc::new(()) }
    }
}

/// The routes for `host`. Serve them at the root, with HTTP/2.
///
/// ```
/// use a2a_host_core::{Demo, Host};
///
/// # #[tokio::main] async fn main() -> Result<(), a2a_host_core::BoxError> {
/// let app: axum::Router = a2a_host_grpc::router(Host::builder(Demo).start().await?, Default::default());
/// # Ok(()) }
/// ```
pub fn router<S: Clone + Send + Sync + 'static>(host: Host, options: Options) -> Router<S> {
    let (service, mut router) = (Arc::new(Service { host, options }), Router::new());
    for (version, &method) in
        [Version::V1, Version::V0_3].into_iter().flat_map(|it| std::iter::repeat(it).zip(Method::ALL))
    {
        if let Some(path) = path(method, version) {
            let service = service.clone();
            router = router.route(&path, post(move |request| service.serve(method, version, request)));
        }
    }
    router
}

struct Service {
    host: Host,
    options: Options,
}

type Messages = BoxStream<'static, Result<Bytes, Status>>;

impl Service {
    async fn serve(
        self: Arc<Self>,
        method: Method,
        version: Version,
        request: http::Request<Body>,
    ) -> http::Response<tonic::body::Body> {
        let (request, body) = request.into_parts();
        let call = match self.call(&request, version).await {
            Ok(call) => call,
            Err(error) => return to_status(&error).into_http(),
        };
        let handle = tower::service_fn(async |message: tonic::Request<Bytes>| {
            let messages = self.handle(&request, &call, method, message.into_inner()).await;
            messages.map(tonic::Response::new).map_err(|error| to_status(&error))
        });
        let mut framed = http::Request::new(body);
        framed.headers_mut().extend(
            request.headers.get("grpc-encoding").map(|it| (http::HeaderName::from_static("grpc-encoding"), it.clone())),
        );
        // A unary reply is, on the wire, a stream of one.
        let mut grpc = tonic::server::Grpc::new(Verbatim).max_decoding_message_size(self.options.body_limit);
        let mut response = grpc.server_streaming(handle, framed).await;
        if response.headers().get("grpc-status").is_some_and(|status| status == "11") {
            // tonic says OUT_OF_RANGE, where other gRPC servers and this one's other bindings say that it is too large.
            let why = format!("The message is larger than the limit of {} bytes", self.options.body_limit);
            return to_status(&Error::new(ErrorKind::TooLarge, why)).into_http();
        }
        if let Some(Ok(list)) = call.activated().map(TryInto::try_into) {
            response.headers_mut().insert(version.extensions_header(), list);
        }
        response
    }

    /// The path decides the version, so the metadata may leave it out, but must not name another.
    async fn call(&self, request: &Parts, version: Version) -> Result<Call, Error> {
        let values = |name| request.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        // A browser speaks HTTP/2 only over TLS, and a form cannot send this content type.
        if request.version != http::Version::HTTP_2
            || !values("content-type").any(|it| it.starts_with("application/grpc"))
        {
            return Err(Error::new(
                ErrorKind::InvalidRequest,
                "gRPC needs HTTP/2 and the content type application/grpc",
            ));
        }
        let mut call = Call::from(self.options.front.admit(request).await?);
        let named = values("a2a-version").find(|name| !name.is_empty()).map_or(Ok(version), str::parse)?;
        if named != version || !self.options.versions.contains(&version) {
            return Err(Error::new(
                ErrorKind::VersionNotSupported,
                format!("This service is not served in A2A {named}"),
            ));
        }
        call.version = version;
        self.host.read_headers(&mut call, values);
        Ok(call)
    }

    async fn handle(&self, request: &Parts, call: &Call, method: Method, message: Bytes) -> Result<Messages, Error> {
        let operation = read_request(method, call.version, &message)?;
        drop(message);
        Ok(match self.host.handle(call, operation).await? {
            Reply::Stream(events) => encode(events, call.version).boxed(),
            Reply::One(mut response) => {
                if let Response::Card(card) = &mut response {
                    self.options.front.publish(request, card);
                }
                stream::iter([Ok(write_response(response, call.version))]).boxed()
            }
        })
    }
}

fn encode(mut events: Subscription, version: Version) -> impl Stream<Item = Result<Bytes, Status>> {
    stream::poll_fn(move |cx| {
        let Some(event) = std::task::ready!(events.poll_next_unpin(cx)) else { return Poll::Ready(None) };
        let encoded = event.map_err(|error| to_status(&error)).map(|event| {
            let last = events.ends_with(&event);
            let form = match version {
                Version::V1 => "grpc 1.0",
                Version::V0_3 if last => "grpc 0.3, final",
                Version::V0_3 => "grpc 0.3",
            };
            event.encoded(form, |response| write_event(response, version, last)).clone()
        });
        Poll::Ready(Some(encoded))
    })
}

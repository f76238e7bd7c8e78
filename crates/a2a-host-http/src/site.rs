//! What every route needs: the host, the checked options, and the reading of a request's headers.

use std::{sync::Arc, time::SystemTime};

use a2a_host_core::{Call, Caller, Host, Reply};
use a2a_host_types::{Error, ErrorKind, Request, Response, Version};
use axum::{
    Router,
    extract::OriginalUri,
    http::{HeaderName, Method, header, request::Parts},
    middleware::map_request,
    routing::{any, post},
};
use tokio::task::yield_now;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::{
    InvalidOptions, Options, auth, card, forwarded,
    guard::{self, Guard},
    json_rpc, reply, rest,
};

const A2A_VERSION: HeaderName = HeaderName::from_static("a2a-version");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

const EXTENSIONS: [HeaderName; 2] = [
    HeaderName::from_static(Version::V1.extensions_header()),
    HeaderName::from_static(Version::V0_3.extensions_header()),
];

/// A host with the options that it is served under. Another binding on the same port uses it to check requests, and to
/// complete cards, as the routes do.
pub struct Site {
    pub(crate) host: Host,
    pub(crate) options: Options,
    guard: Guard,
    /// The base path, with no final slash.
    pub(crate) base: String,
    pub(crate) started: SystemTime,
}

impl Site {
    /// Checks the options.
    pub fn new(host: Host, options: Options) -> Result<Arc<Self>, InvalidOptions> {
        let segments: Vec<_> = options.base_path.split('/').filter(|segment| !segment.is_empty()).collect();
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
        if !segments.iter().all(|segment| segment.bytes().all(plain) && !segment.starts_with('.')) {
            return Err(InvalidOptions(format!(
                "the base path {:?} must be a plain path such as /a2a",
                options.base_path
            )));
        }
        if options.versions.is_empty() {
            return Err(InvalidOptions("at least one version of A2A must be served".into()));
        }
        if options.nesting_limit > a2a_host_types::json::MAX_DEPTH {
            return Err(InvalidOptions("the limit of nesting can be 100 at most".into()));
        }
        // The card shows the address that the request names, and a signature must not vouch for a stranger's.
        #[cfg(feature = "signing")]
        if options.signer.is_some()
            && options.public_url.is_none()
            && (options.allow_addresses
                || !options.trusted_proxies.is_empty()
                || options.allowed_hosts.iter().any(|host| host == "*"))
        {
            return Err(InvalidOptions("a signed card that is served beyond loopback needs a public URL".into()));
        }
        let base = segments.iter().flat_map(|segment| ["/", segment]).collect();
        Ok(Arc::new(Self { host, guard: Guard::new(&options)?, options, base, started: SystemTime::now() }))
    }

    /// The routes.
    pub fn router<S: Clone + Send + Sync + 'static>(self: Arc<Self>) -> Router<S> {
        let mut router = card::routes(&self).route("/", post(json_rpc::serve));
        if !self.base.is_empty() {
            // Both spellings, since many clients do not follow a redirect of a POST.
            router = router.route(&self.base, post(json_rpc::serve));
            router = router.route(&format!("{}/", self.base), post(json_rpc::serve));
        }
        if self.options.rest {
            router = router.route(&format!("{}{}/{{*path}}", self.base, rest::PREFIX), any(rest::serve));
        }
        self.with_cors(router).with_state(self)
    }

    /// Whether [`json_rpc`](Self::json_rpc) answers a request just as the routes would.
    pub fn is_json_rpc<B>(&self, request: &axum::http::Request<B>) -> bool {
        let path = request.uri().path();
        request.method() == Method::POST
            && (path == self.base || path == "/")
            && self.options.allowed_origins.is_empty()
    }

    /// Answers a request with no router, for a server that has no layers to apply.
    pub fn json_rpc(
        self: Arc<Self>,
        request: axum::extract::Request,
    ) -> impl Future<Output = axum::response::Response> {
        json_rpc::serve(axum::extract::State(self), request)
    }

    /// Puts other routes behind the same checks as A2A's. Their handlers find the [`Caller`] in the request's extensions.
    pub fn guard(self: &Arc<Self>, routes: Router) -> Router {
        let site = self.clone();
        let admit = move |request: axum::extract::Request| {
            let (site, (mut request, body)) = (site.clone(), request.into_parts());
            async move {
                let admitted = site.admit(&request).await.map(|caller| request.extensions.insert(caller));
                admitted.map(|_| axum::extract::Request::from_parts(request, body)).map_err(|it| reply::error(&it))
            }
        };
        self.with_cors(routes.route_layer(map_request(admit)))
    }

    fn with_cors<S: Clone + Send + Sync + 'static>(&self, router: Router<S>) -> Router<S> {
        if self.options.allowed_origins.is_empty() {
            return router;
        }
        let origins = AllowOrigin::list(self.guard.origins.iter().filter_map(|origin| origin.parse().ok()));
        let readable = [&EXTENSIONS[..], &[header::RETRY_AFTER]].concat();
        let cors = CorsLayer::new().allow_origin(origins).allow_headers(AllowHeaders::mirror_request());
        router.layer(cors.allow_methods([Method::GET, Method::POST, Method::DELETE]).expose_headers(readable))
    }

    /// Checks where a request comes from, and reads who sends it.
    pub async fn admit(&self, request: &Parts) -> Result<Caller, Error> {
        self.check_source(request)?;
        if !self.options.auth.is_empty() {
            return Box::pin(auth::identify(&self.options.auth, request)).await;
        }
        Ok(request.extensions.get::<Caller>().cloned().unwrap_or_default())
    }

    pub(crate) fn check_source(&self, request: &Parts) -> Result<(), Error> {
        self.guard.check(request)
    }

    /// What the host needs to know of a request's headers.
    pub(crate) fn call(&self, request: &Parts, caller: Caller, version: Version) -> Call {
        let mut call = Call::from(caller);
        call.version = version;
        call.last_event = request.headers.get(LAST_EVENT_ID).and_then(|id| id.to_str().ok()?.parse().ok());
        // A request has few headers, and going through them is quicker than hashing names.
        let values = |name| request.headers.iter().filter(move |(given, _)| given.as_str() == name);
        self.host.read_headers(&mut call, |name| values(name).filter_map(|(_, value)| value.to_str().ok()));
        call
    }

    /// Carries out an operation, and lets the other connections that are ready go first, before it and after it. A busy
    /// server then reads all their requests, handles them all, and writes all the replies, and each phase finds its
    /// code in the processor's caches. That saves a third of a small request.
    pub(crate) async fn handle(&self, request: Parts, call: &Call, operation: Request) -> Result<Reply, Error> {
        // A send can wait for hours, and the headers hold on to the connection's read buffer.
        let request = matches!(operation, Request::GetExtendedAgentCard(_)).then(|| Box::new(request));
        yield_now().await;
        let mut reply = self.host.handle(call, operation).await?;
        yield_now().await;
        if let (Reply::One(Response::Card(card)), Some(request)) = (&mut reply, request) {
            self.publish(&request, card);
        }
        Ok(reply)
    }

    pub(crate) fn serves(&self, version: Version) -> bool {
        self.options.versions.contains(&version)
    }

    /// Checks that a version is served.
    pub(crate) fn served(&self, version: Version) -> Result<Version, Error> {
        if self.serves(version) {
            return Ok(version);
        }
        let why = format!("A2A {version} is turned off here; send A2A-Version: {}", self.options.versions[0]);
        Err(Error::new(ErrorKind::VersionNotSupported, why))
    }

    /// The address of the router's root, as this client reaches it, with no final slash.
    pub(crate) fn root(&self, request: &Parts) -> String {
        if let Some(url) = &self.options.public_url {
            return url.trim_end_matches('/').to_owned();
        }
        let whole = request.extensions.get::<OriginalUri>().map_or(&request.uri, |original| &original.0).path();
        let prefix = whole.strip_suffix(request.uri.path()).unwrap_or(whole);
        let scheme = if self.options.tls { "https" } else { "http" };
        let authority = guard::authority(request).unwrap_or("localhost");
        let root = forwarded::root(request, &self.options.trusted_proxies, scheme, authority);
        root.unwrap_or_else(|| format!("{scheme}://{authority}")) + prefix
    }
}

/// The version that a request names: in its header, or else in its query.
pub(crate) fn named_version(request: &Parts) -> Result<Option<Version>, Error> {
    let header = request.headers.get(A2A_VERSION).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let query = || {
        let mut pairs = form_urlencoded::parse(request.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(A2A_VERSION.as_str())).map(|(_, value)| value)
    };
    header
        .filter(|name| !name.is_empty())
        .or_else(query)
        .filter(|name| !name.is_empty())
        .map(|name| name.parse())
        .transpose()
}

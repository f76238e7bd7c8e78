use std::sync::Arc;

use axum::{Router, http::StatusCode, routing::get};

use crate::{BoxError, Host, http};

type Mount = Box<dyn FnOnce(&Host, usize) -> Router + Send>;

/// What is served beside the health checks.
#[derive(Default)]
pub(crate) struct Mounts {
    pub no_a2a: bool,
    /// Makes MCP's routes, given the limit of a body.
    pub mcp: Option<Mount>,
    pub guarded: Vec<Router>,
    pub open: Router,
    pub adapters: Vec<Box<dyn FnOnce(Router) -> Router + Send>>,
}

pub(crate) struct Routes {
    pub router: Router,
    /// Set if JSON-RPC may go past the router, because no layer waits there.
    pub direct: Option<Arc<http::Site>>,
}

pub(crate) fn all(host: &Host, options: http::Options, mut mounts: Mounts) -> Result<Routes, BoxError> {
    let (site, adapters) = (http::Site::new(host.clone(), options.clone())?, std::mem::take(&mut mounts.adapters));
    let direct = (adapters.is_empty() && !mounts.no_a2a).then(|| site.clone());
    let router = mount(host, site, options, mounts)?;
    Ok(Routes { router: adapters.into_iter().fold(router, |router, adapt| adapt(router)), direct })
}

fn mount(host: &Host, site: Arc<http::Site>, options: http::Options, mounts: Mounts) -> Result<Router, BoxError> {
    if ["mcp", "metrics", "healthz", "readyz"].contains(&options.base_path.trim_matches('/')) {
        return Err(format!("the base path cannot be {}, which has another use", options.base_path).into());
    }
    let watched = host.clone();
    let ready = async move || if watched.is_ready() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let mut router = mounts.open.route("/healthz", get(StatusCode::OK)).route("/readyz", get(ready));
    router = mounts.guarded.into_iter().fold(router, |router, routes| router.merge(site.guard(routes)));
    if let Some(mcp) = mounts.mcp {
        router = router.merge(site.guard(mcp(host, options.body_limit)));
    }
    if mounts.no_a2a {
        return Ok(router);
    }
    let router = router.merge(site.clone().router());
    match options.grpc {
        false => Ok(router),
        #[cfg(feature = "grpc")]
        true => Ok(router.merge(grpc::routes(host, site, options))),
        #[cfg(not(feature = "grpc"))]
        true => Err("gRPC needs the feature grpc".into()),
    }
}

#[cfg(feature = "grpc")]
mod grpc {
    use std::{pin::Pin, sync::Arc};

    use axum::{Router, http::request::Parts};

    use crate::{
        Caller, Host, grpc, http,
        types::{Error, v1::AgentCard},
    };

    /// Gives gRPC the checks and the card of the other bindings.
    struct Front(Arc<http::Site>);

    impl grpc::Front for Front {
        fn admit<'a>(&'a self, request: &'a Parts) -> Pin<Box<dyn Future<Output = Result<Caller, Error>> + Send + 'a>> {
            Box::pin(self.0.admit(request))
        }

        fn publish(&self, request: &Parts, card: &mut AgentCard) {
            self.0.publish(request, card);
        }
    }

    pub(super) fn routes(host: &Host, site: Arc<http::Site>, http: http::Options) -> Router {
        let mut options = grpc::Options::default();
        (options.versions, options.body_limit, options.front) = (http.versions, http.body_limit, Arc::new(Front(site)));
        grpc::router(host.clone(), options)
    }
}

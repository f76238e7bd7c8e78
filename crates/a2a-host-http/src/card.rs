use std::sync::Arc;

use a2a_host_types::{
    Version, json, v0_3,
    v1::{AgentCard, AgentInterface, SecurityRequirement},
};
use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::get,
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use url::Url;

use crate::{
    reply, rest,
    site::{Site, named_version},
};

const JWKS: &str = "/.well-known/jwks.json";

pub(crate) fn routes(site: &Site) -> Router<Arc<Site>> {
    let router =
        Router::new().route("/.well-known/agent-card.json", get(serve)).route("/.well-known/agent.json", get(serve));
    match site.jwks() {
        Some(keys) => router.route(JWKS, get(async || reply::json(keys))),
        None => router,
    }
}

impl Site {
    /// Completes a card for the client that sent `request`: lists what is served, and signs it.
    pub fn publish(&self, request: &Parts, card: &mut AgentCard) {
        self.describe(request, card);
        self.sign(request, card);
    }

    #[cfg_attr(not(feature = "signing"), expect(unused_variables))]
    fn sign(&self, request: &Parts, card: &mut AgentCard) {
        #[cfg(feature = "signing")]
        if let Some(signer) = &self.options.signer {
            signer.sign(card, Some(&format!("{}{JWKS}", self.root(request))));
        }
    }

    fn describe(&self, request: &Parts, card: &mut AgentCard) {
        card.supported_interfaces = self.interfaces(request);
        for (name, scheme) in self.options.auth.iter().flat_map(|way| way.schemes()) {
            if card.security_schemes.insert(name.clone(), scheme).is_none() {
                card.security_requirements.push(SecurityRequirement { schemes: [(name, Default::default())].into() });
            }
        }
    }

    fn jwks(&self) -> Option<String> {
        #[cfg(feature = "signing")]
        return self.options.signer.as_ref().map(|signer| signer.jwks());
        #[cfg(not(feature = "signing"))]
        None
    }

    /// What is served, 1.0 first.
    fn interfaces(&self, request: &Parts) -> Vec<AgentInterface> {
        let root = self.root(request);
        let mut bindings = vec![(AgentInterface::JSON_RPC, format!("{root}{}", self.base))];
        if self.options.rest {
            bindings.push((AgentInterface::REST, format!("{root}{}{}", self.base, rest::PREFIX)));
        }
        // gRPC clients take a bare host and port, so they cannot reach a server under a path.
        if let Some(root) = Url::parse(&root).ok().filter(|root| self.options.grpc && root.path() == "/")
            && let Some((host, port)) = root.host_str().zip(root.port_or_known_default())
        {
            bindings.push((AgentInterface::GRPC, format!("{host}:{port}")));
        }
        let versions = [Version::V1, Version::V0_3].into_iter().filter(|&version| self.serves(version));
        let all = versions.flat_map(|version| bindings.iter().map(move |(binding, url)| (version, binding, url)));
        // 0.3 has no tenants, so its clients could not reach the tenant's tasks.
        let tenant = |version| if version == Version::V1 { self.options.tenant.as_str() } else { "" };
        all.map(|(version, binding, url)| AgentInterface {
            tenant: tenant(version).into(),
            ..AgentInterface::new(&**url, binding, version)
        })
        .collect()
    }
}

async fn serve(State(site): State<Arc<Site>>, request: Request) -> Response {
    let (request, _) = request.into_parts();
    if let Err(error) = site.check_source(&request) {
        return reply::error(&error);
    }
    // A client that names an unknown version gets the card too, since that is where it learns what is served.
    let pure = named_version(&request) == Ok(Some(Version::V1)) || !site.serves(Version::V0_3);
    let mut card = site.host.card();
    site.describe(&request, &mut card);
    // The tag is weak, and leaves the signature out, because a signature differs each time that it is made.
    let digest = Sha256::digest(json::to_vec(&(&card, pure, site.jwks())));
    let tag = format!("\"{}\"", URL_SAFE_NO_PAD.encode(&digest[..15]));
    let held = request.headers.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    let headers = [
        (header::CACHE_CONTROL, "public, max-age=300".to_owned()),
        (header::ETAG, format!("W/{tag}")),
        (header::LAST_MODIFIED, httpdate::fmt_http_date(site.started)),
        (header::VARY, "A2A-Version".to_owned()),
    ];
    if held.is_some_and(|tags| tags.contains(&tag)) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    site.sign(&request, &mut card);
    let body = if pure { json::to_vec(&card) } else { json::to_vec(&v0_3::AgentCard::hybrid(card)) };
    (headers, reply::json(body)).into_response()
}

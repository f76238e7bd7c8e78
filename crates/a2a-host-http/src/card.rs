use std::sync::Arc;

use a2a_host_types::{Version, json, v0_3, v1::AgentInterface};
use axum::{
    extract::{Request, State},
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

use crate::{
    reply,
    site::{Site, named_version},
};

/// What is served, 1.0 first.
fn interfaces(site: &Site, request: &Parts) -> Vec<AgentInterface> {
    let url = format!("{}{}", site.root(request), site.base);
    let versions = [Version::V1, Version::V0_3].into_iter().filter(|&version| site.serves(version));
    versions.map(|version| AgentInterface::new(&*url, AgentInterface::JSON_RPC, version)).collect()
}

pub(crate) async fn serve(State(site): State<Arc<Site>>, request: Request) -> Response {
    let (request, _) = request.into_parts();
    if let Err(error) = site.guard.check(&request) {
        return reply::error(&error);
    }
    let card = site.host.card(interfaces(&site, &request));
    // A client that names an unknown version gets the card too, since that is where it learns what is served.
    let pure = named_version(&request) == Ok(Some(Version::V1)) || !site.serves(Version::V0_3);
    let body = if pure { json::to_vec(&card) } else { json::to_vec(&v0_3::AgentCard::hybrid(card)) };

    let tag = format!("\"{}\"", URL_SAFE_NO_PAD.encode(&Sha256::digest(&body)[..15]));
    let held = request.headers.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    let fresh = held.is_some_and(|tags| tags.contains(&tag));
    let headers = [
        (header::CACHE_CONTROL, "public, max-age=300".to_owned()),
        (header::ETAG, tag),
        (header::LAST_MODIFIED, httpdate::fmt_http_date(site.started)),
        (header::VARY, "A2A-Version".to_owned()),
    ];
    if fresh {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, reply::json(body)).into_response()
    }
}

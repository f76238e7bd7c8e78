use a2a_host_types::{Request, Version, json, v0_3};
use reqwest::RequestBuilder;

use super::http::{Http, with_json};
use crate::Error;

pub(super) fn request(http: &Http, version: Version, request: Request) -> Result<RequestBuilder, Error> {
    let name = request.method().json_rpc_name(version).ok_or_else(v0_3::no_list)?;
    // Each request has an HTTP exchange of its own, so ids need not differ.
    let mut body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{name}","params":"#).into_bytes();
    match version {
        Version::V1 => json::write(&mut body, &request),
        Version::V0_3 => json::write(&mut body, &v0_3::write_params(request)?),
    }
    body.push(b'}');
    Ok(with_json(http.client.post(http.url.clone()), body))
}

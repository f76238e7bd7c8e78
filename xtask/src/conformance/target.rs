use anyhow::{Context, Result, ensure};
use reqwest::{Url, header::HeaderMap};
use serde_json::{Value, json};

use super::wire::{Binding, Wire};

/// The server under test, as its card describes it.
pub struct Target {
    pub card_url: Url,
    pub card: Value,
    pub card_headers: HeaderMap,
    pub wires: Vec<Wire>,
    pub http: reqwest::Client,
    pub has_token: bool,
    pub other_token: Option<String>,
}

impl Target {
    pub async fn discover(url: &str, token: Option<&str>, other_token: Option<&str>) -> Result<Self> {
        let card_url = Url::parse(&format!("{}/.well-known/agent-card.json", url.trim_end_matches('/')))?;
        // A connection for each request, so that a balancer spreads them over the replicas.
        let http = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
        let http = http.redirect(reqwest::redirect::Policy::none()).build()?;
        let request =
            http.get(card_url.clone()).header("a2a-version", "1.0").timeout(std::time::Duration::from_secs(20));
        let response = request.send().await.and_then(|it| it.error_for_status()).context("cannot fetch the card")?;
        let card_headers = response.headers().clone();
        let card: Value = serde_json::from_slice(&response.bytes().await?).context("the card is not JSON")?;
        let (has_token, other_token) = (token.is_some(), other_token.map(str::to_owned));
        let mut target = Self { card_url, card, card_headers, wires: Vec::new(), http, has_token, other_token };
        for interface in target.interfaces() {
            match target.wire(&interface, token) {
                Some(wire) if target.wires.iter().all(|known| known.name() != wire.name()) => target.wires.push(wire),
                _ => eprintln!("left out: {interface}"),
            }
        }
        ensure!(!target.wires.is_empty(), "the card lists no interface of A2A 1.0 or 0.3 on the card's own host");
        Ok(target)
    }

    fn interfaces(&self) -> Vec<Value> {
        let card = &self.card;
        if let Some(listed) = card["supportedInterfaces"].as_array() {
            return listed.clone();
        }
        let first = json!({"url": card["url"], "transport": card["preferredTransport"].as_str().unwrap_or("JSONRPC")});
        let all = [&first].into_iter().chain(card["additionalInterfaces"].as_array().into_iter().flatten());
        all.map(|old| json!({"url": old["url"], "protocolBinding": old["transport"], "protocolVersion": "0.3"}))
            .collect()
    }

    /// `None` for an interface that the suite does not know, or that is on another host than the one it was given.
    fn wire(&self, interface: &Value, token: Option<&str>) -> Option<Wire> {
        let bindings = [("JSONRPC", Binding::JsonRpc), ("HTTP+JSON", Binding::Rest), ("GRPC", Binding::Grpc)];
        let binding = bindings.into_iter().find(|(name, _)| interface["protocolBinding"] == *name)?.1;
        let version = ["1.0", "0.3"]
            .into_iter()
            .find(|it| interface["protocolVersion"].as_str().is_some_and(|named| named.starts_with(it)))?;
        let url = interface["url"].as_str()?;
        let url = if url.contains("://") { url.to_owned() } else { format!("{}://{url}", self.card_url.scheme()) };
        Url::parse(&url)
            .ok()
            .filter(|url| url.host() == self.card_url.host() || (is_loopback(url) && self.is_local()))?;
        let (tenant, headers, problems) =
            (interface["tenant"].as_str().unwrap_or_default().into(), HeaderMap::new(), Default::default());
        let wire = Wire { binding, old: version == "0.3", url, tenant, headers, http: self.http.clone(), problems };
        let required = self.extensions(true).join(",");
        let wire = wire.with_header(wire.extensions_header(), Some(&*required).filter(|list| !list.is_empty()));
        // 0.3 clients name no version.
        let wire = wire.with_header("a2a-version", Some(version).filter(|_| !wire.old));
        Some(wire.with_header("authorization", token.map(|token| format!("Bearer {token}")).as_deref()))
    }

    pub fn extensions(&self, required: bool) -> Vec<&str> {
        let all = self.card["capabilities"]["extensions"].as_array().into_iter().flatten();
        all.filter(|it| (it["required"] == true) == required).filter_map(|it| it["uri"].as_str()).collect()
    }

    pub fn is_local(&self) -> bool {
        is_loopback(&self.card_url)
    }
}

fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

use a2a_host::types::signing::TrustedKeys;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::Value;

use super::probe::*;
use crate::conformance::wire::shape;

cases! {
    "the card has its required fields": "4.4.1" Must, Lacks, Card => |probe| {
        let mut problems = Vec::new();
        shape::check(&shape::method("GetExtendedAgentCard", false).output(), &probe.target.card, "card", &mut problems);
        // Other fields are allowed, and a hybrid card has those of 0.3.
        problems.retain(|problem| !problem.ends_with("is not a field"));
        check!(problems.is_empty(), "{}", problems.join("; "));
    }

    "a 0.3 client can read the card": "3.6.2" Should, Section("5.5"), Card => |probe| {
        need!(probe.target.wires.iter().any(|wire| wire.old), "the card lists no interface of 0.3");
        let response = probe.target.http.get(probe.target.card_url.clone()).send().await?;
        let card: Value = serde_json::from_slice(&response.bytes().await?).unwrap_or_default();
        for field in ["name", "description", "url", "version", "protocolVersion", "capabilities", "defaultInputModes", "skills"] {
            check!(!card[field].is_null(), "with no version named, the card lacks {field}");
        }
    }

    "the card can be cached": "8.6" Should, Silent, Card => |probe| {
        let headers = &probe.target.card_headers;
        let control = headers.get("cache-control").and_then(|value| value.to_str().ok()).unwrap_or_default();
        check!(control.contains("max-age") && headers.contains_key("etag"), "it lacks Cache-Control with max-age, or an ETag");
        let again = probe.target.http.get(probe.target.card_url.clone()).header("a2a-version", "1.0");
        let status = again.header("if-none-match", &headers["etag"]).send().await?.status();
        check!(status == 304, "a request with its ETag got {status}");
    }

    "the card's signature holds": "8.4" Must, Lacks, Card => |probe| {
        let card = &probe.target.card;
        need!(!list(&card["signatures"]).is_empty(), "the card is not signed");
        let header = URL_SAFE_NO_PAD.decode(card["signatures"][0]["protected"].as_str().unwrap_or_default()).unwrap_or_default();
        let header: Value = serde_json::from_slice(&header).unwrap_or_default();
        check!(header["alg"].is_string() && header["kid"].is_string(), "the protected header lacks alg or kid: {header}");
        let place = header["jku"].as_str().and_then(|url| reqwest::Url::parse(url).ok());
        let Some(place) = place.filter(|place| place.origin() == probe.target.card_url.origin()) else {
            return Err(Verdict::Skip("the signature names no keys on the card's own origin".into()));
        };
        let keys = TrustedKeys::from_jwks(&probe.target.http.get(place).send().await?.text().await?);
        let holds = |card: Value| keys.as_ref().is_ok_and(|keys| serde_json::from_value(card).is_ok_and(|card| keys.verify(&card).is_ok()));
        check!(holds(card.clone()), "no signature verifies with the keys at its jku");
        check!(!holds(with(card.clone(), "name", "forged")), "the signature does not cover the name");
    }
}

use std::{
    collections::HashMap,
    sync::{Arc, RwLock},
    time::{Duration, Instant},
};

use a2a_host_core::{BoxError, Caller};
use a2a_host_types::{
    Error, ErrorKind, Str,
    v1::{HttpAuthSecurityScheme, OpenIdConnectSecurityScheme, SecurityScheme},
};
use axum::http::request::Parts;
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    jwk::{Jwk, PublicKeyUse},
};
use serde_json::Value;
use url::{Host, Url};

use super::{Authenticator, async_trait, bearer, tokens::Fingerprint};

/// However many tokens name an unknown key, the issuer is asked no more often than this.
const ASK_AT_MOST_EVERY: Duration = Duration::from_secs(2);
const MOST_VERIFIED: usize = 10_000;
const LARGEST_DOCUMENT: usize = 1 << 20;

/// Which tokens a [`Jwt`] accepts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JwtOptions {
    /// What `iss` must be.
    pub issuer: String,
    /// What `aud` must hold.
    pub audience: String,
    /// Where the keys are. By default the issuer's OpenID configuration says.
    pub jwks_url: Option<String>,
    /// The claim that names the caller's tenant, which every token must then have.
    pub tenant_claim: Option<String>,
    /// How long keys are used before they are fetched again, so that a withdrawn one stops working. Five minutes.
    pub keys_max_age: Duration,
}

impl JwtOptions {
    /// Tokens from `issuer` for `audience`.
    pub fn new(issuer: impl Into<String>, audience: impl Into<String>) -> Self {
        let (issuer, audience) = (issuer.into(), audience.into());
        Self { issuer, audience, jwks_url: None, tenant_claim: None, keys_max_age: Duration::from_secs(300) }
    }

    fn discovery_url(&self) -> String {
        format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'))
    }
}

/// Bearer tokens that an issuer has signed with a public key. The caller's name is `jwt:` and the token's `sub`.
pub struct Jwt {
    options: JwtOptions,
    source: Arc<Source>,
    /// A client sends one token many times, and its signature costs more than the rest of a request.
    verified: RwLock<HashMap<Fingerprint, Verified>>,
}

struct Verified {
    caller: Caller,
    /// When the token expires, or the keys that it was checked against are due to be fetched again.
    until: Instant,
    keys_fetched: Instant,
}

struct Source {
    http: reqwest::Client,
    url: String,
    /// With when they were fetched.
    keys: RwLock<(Arc<[Key]>, Instant)>,
    /// When the issuer was last asked. Held while it is.
    asked: Arc<tokio::sync::Mutex<Instant>>,
}

struct Key {
    id: Option<String>,
    key: DecodingKey,
}

impl Key {
    fn fits(&self, header: &Header) -> bool {
        self.key.family() == header.alg.family() && (header.kid.is_none() || header.kid == self.id)
    }
}

impl Jwt {
    /// Fetches the keys, so that a wrong address is found now. Addresses must be HTTPS, or on loopback.
    pub async fn connect(options: JwtOptions) -> Result<Self, BoxError> {
        let http = reqwest::Client::builder()
            .timeout(Duration::from_secs(5))
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        let url = match &options.jwks_url {
            Some(url) => url.clone(),
            None => {
                let about = fetch(&http, &options.discovery_url()).await?;
                if about["issuer"] != *options.issuer {
                    return Err(format!("the issuer calls itself {}, not {:?}", about["issuer"], options.issuer).into());
                }
                about["jwks_uri"].as_str().ok_or("the issuer's configuration has no jwks_uri")?.into()
            }
        };
        let keys = fetch_keys(&http, &url).await?;
        if keys.is_empty() {
            return Err("the issuer lists no public key for signatures".into());
        }
        let (keys, asked) = (RwLock::new((keys, Instant::now())), Arc::new(Instant::now().into()));
        Ok(Self { options, source: Arc::new(Source { http, url, keys, asked }), verified: RwLock::default() })
    }

    async fn keys_for(&self, header: &Header) -> Arc<[Key]> {
        let held = || self.source.keys.read().expect("no holder panics").clone();
        let (keys, fetched) = held();
        let known = keys.iter().any(|key| key.fits(header));
        if known && fetched.elapsed() < self.options.keys_max_age {
            return keys;
        }
        let mut asked = match self.source.asked.clone().try_lock_owned() {
            Ok(asked) => asked,
            // A slow issuer holds up one request, and not all of them.
            Err(_) if known => return keys,
            Err(_) => self.source.asked.clone().lock_owned().await,
        };
        if asked.elapsed() >= ASK_AT_MOST_EVERY {
            // A task of its own, so that a client that leaves cannot stop it.
            let source = self.source.clone();
            let refresh = async move {
                match fetch_keys(&source.http, &source.url).await {
                    Ok(keys) => *source.keys.write().expect("no holder panics") = (keys, Instant::now()),
                    Err(error) => tracing::warn!(%error, "keeping the issuer's old keys"),
                }
                *asked = Instant::now();
            };
            let _ = tokio::spawn(refresh).await;
        }
        held().0
    }

    fn keys_fetched(&self) -> Instant {
        self.source.keys.read().expect("no holder panics").1
    }

    fn recall(&self, token: &str) -> Option<Caller> {
        let verified = self.verified.read().expect("no holder panics");
        let found = verified.get(&Fingerprint::of(token))?;
        (Instant::now() < found.until && found.keys_fetched == self.keys_fetched()).then(|| found.caller.clone())
    }

    fn remember(&self, token: &str, caller: &Caller, expires: u64, keys_fetched: Instant) {
        // A second less, since the clock of tokens counts whole ones.
        let valid = Duration::from_secs(expires.saturating_sub(jsonwebtoken::get_current_timestamp() + 1));
        let left = valid.min(self.options.keys_max_age.saturating_sub(keys_fetched.elapsed()));
        let Some(until) = Instant::now().checked_add(left) else { return };
        let mut verified = self.verified.write().expect("no holder panics");
        if verified.len() >= MOST_VERIFIED {
            verified.clear();
        }
        verified.insert(Fingerprint::of(token), Verified { caller: caller.clone(), until, keys_fetched });
    }

    async fn verify(&self, token: &str, header: &Header) -> Result<Caller, String> {
        let (mut rules, keys_fetched) = (Validation::new(header.alg), self.keys_fetched());
        rules.set_issuer(&[&self.options.issuer]);
        rules.set_audience(&[&self.options.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        rules.validate_nbf = true;
        let mut claims = Err("no key of the issuer's has signed it".to_owned());
        for key in self.keys_for(header).await.iter().filter(|key| key.fits(header)) {
            claims = claims
                .or_else(|_| jsonwebtoken::decode::<Value>(token, &key.key, &rules).map_err(|why| why.to_string()));
        }
        let claims = claims?.claims;
        let claim =
            |name: &str| claims[name].as_str().filter(|text| !text.is_empty()).ok_or(format!("it has no {name}"));
        let tenant = self.options.tenant_claim.as_deref().map(claim).transpose()?.unwrap_or_default();
        let caller = Caller { tenant: tenant.into(), name: format!("jwt:{}", claim("sub")?).into() };
        self.remember(token, &caller, claims["exp"].as_u64().unwrap_or(0), keys_fetched);
        Ok(caller)
    }
}

#[async_trait]
impl Authenticator for Jwt {
    async fn authenticate(&self, request: &Parts) -> Result<Option<Caller>, Error> {
        let Some(token) = bearer(&request.headers) else { return Ok(None) };
        if let Some(caller) = self.recall(token) {
            return Ok(Some(caller));
        }
        let Ok(header) = jsonwebtoken::decode_header(token) else { return Ok(None) };
        let refuse = |why| Error::new(ErrorKind::Unauthenticated, format!("The token is not valid: {why}"));
        self.verify(token, &header).await.map(Some).map_err(refuse)
    }

    fn schemes(&self) -> Vec<(Str, SecurityScheme)> {
        let jwt = HttpAuthSecurityScheme { scheme: "Bearer".into(), bearer_format: "JWT".into(), ..Default::default() };
        let oidc = OpenIdConnectSecurityScheme {
            open_id_connect_url: self.options.discovery_url().into(),
            ..Default::default()
        };
        let oidc =
            self.options.jwks_url.is_none().then(|| ("oidc".into(), SecurityScheme::OpenIdConnectSecurityScheme(oidc)));
        [("jwt".into(), SecurityScheme::HttpAuthSecurityScheme(jwt))].into_iter().chain(oidc).collect()
    }
}

impl std::fmt::Debug for Jwt {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.options.fmt(f)
    }
}

async fn fetch_keys(http: &reqwest::Client, url: &str) -> Result<Arc<[Key]>, BoxError> {
    let usable = |listed: &Value| {
        let jwk: Jwk = serde_json::from_value(listed.clone()).ok()?;
        // Anyone could sign with a shared secret that is published.
        let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        (jwk.common.public_key_use != Some(PublicKeyUse::Encryption)).then_some(Key { id: jwk.common.key_id, key })
    };
    Ok(fetch(http, url).await?["keys"]
        .as_array()
        .ok_or("the issuer's keys are not a JWKS")?
        .iter()
        .filter_map(usable)
        .collect())
}

fn is_safe(url: &Url) -> bool {
    match url.host() {
        _ if url.scheme() == "https" => true,
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

async fn fetch(http: &reqwest::Client, url: &str) -> Result<Value, BoxError> {
    let read = async {
        let url = Some(Url::parse(url)?).filter(is_safe).ok_or("it must be HTTPS, or on loopback")?;
        let (mut response, mut body) = (http.get(url).send().await.map_err(reqwest::Error::without_url)?, Vec::new());
        if !response.status().is_success() {
            return Err(format!("it answered {}", response.status()).into());
        }
        while let Some(more) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            body.extend(more);
            if body.len() > LARGEST_DOCUMENT {
                return Err(format!("it is larger than the limit of {LARGEST_DOCUMENT} bytes").into());
            }
        }
        Ok(serde_json::from_slice(&body)?)
    };
    // The rest of the URL may hold a secret.
    let place =
        Url::parse(url).map_or("the issuer's URL".into(), |url| url.origin().ascii_serialization() + url.path());
    read.await.map_err(|error: BoxError| format!("cannot fetch {place}: {error}").into())
}

#[test]
fn keys_come_only_over_tls_or_from_loopback() {
    let safe = |url| is_safe(&Url::parse(url).unwrap());
    assert!(["https://id.test", "http://localhost:1", "http://127.0.0.1", "http://[::1]"].into_iter().all(safe));
    assert!(!["http://id.test", "http://localhost.id.test", "http://192.0.2.1", "file:///keys"].into_iter().any(safe));
}

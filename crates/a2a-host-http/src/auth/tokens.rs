use std::{
    collections::HashMap,
    hash::{Hash, Hasher},
};

use a2a_host_core::Caller;
use a2a_host_types::{
    Error, Str,
    v1::{ApiKeySecurityScheme, SecurityScheme},
};
use axum::http::request::Parts;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Authenticator, async_trait, bearer};
use crate::InvalidOptions;

const API_KEY: &str = "X-API-Key";

/// Secrets that each name a caller. A client sends one as a bearer token, or as `X-API-Key`.
#[derive(Default)]
pub struct Tokens(HashMap<Fingerprint, Caller>);

/// Only hashes are compared, so the time that a lookup takes says nothing of a token.
pub(super) struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub(super) fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

impl PartialEq for Fingerprint {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for Fingerprint {}

impl Hash for Fingerprint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Tokens {
    /// Reads lines of `NAME TOKEN` or `NAME TOKEN TENANT`. A line that starts with `#` is a comment.
    pub fn parse(text: &str) -> Result<Self, InvalidOptions> {
        let mut tokens = Self::default();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#')) {
            let added = match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => Ok(()),
                [name, token] => tokens.add(Caller::named(name), token),
                [name, token, tenant] if !tenant.starts_with('#') => {
                    tokens.add(Caller { tenant: tenant.into(), name: name.into() }, token)
                }
                _ => Err(InvalidOptions(
                    "expected NAME TOKEN, or NAME TOKEN TENANT; a comment needs a line of its own".into(),
                )),
            };
            added.map_err(|problem| InvalidOptions(format!("line {}: {problem}", index + 1)))?;
        }
        if tokens.0.is_empty() { Err(InvalidOptions("it has no tokens".into())) } else { Ok(tokens) }
    }

    /// Adds a token. A caller may have several, which lets one be replaced with no gap.
    pub fn add(&mut self, caller: Caller, token: &str) -> Result<(), InvalidOptions> {
        let problem = if caller.name.is_empty() || caller.name.starts_with("jwt:") {
            "a name must not be empty or start with jwt:"
        } else if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            "a token must be printable ASCII with no spaces"
        } else if *self.0.entry(Fingerprint::of(token)).or_insert(caller.clone()) != caller {
            "another caller has the same token"
        } else {
            return Ok(());
        };
        Err(InvalidOptions(problem.into()))
    }
}

#[async_trait]
impl Authenticator for Tokens {
    async fn authenticate(&self, request: &Parts) -> Result<Option<Caller>, Error> {
        let key = request.headers.get(API_KEY).and_then(|key| key.to_str().ok());
        Ok(bearer(&request.headers)
            .into_iter()
            .chain(key)
            .find_map(|token| self.0.get(&Fingerprint::of(token)))
            .cloned())
    }

    fn schemes(&self) -> Vec<(Str, SecurityScheme)> {
        let key = ApiKeySecurityScheme { location: "header".into(), name: API_KEY.into(), ..Default::default() };
        vec![("bearer".into(), SecurityScheme::bearer()), ("apiKey".into(), SecurityScheme::ApiKeySecurityScheme(key))]
    }
}

impl std::fmt::Debug for Tokens {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.0.values()).finish()
    }
}

//! Who is calling.

#[cfg(feature = "jwt")]
mod jwt;
mod tokens;

use std::sync::Arc;

use a2a_host_core::Caller;
use a2a_host_types::{Error, ErrorKind, Str, v1::SecurityScheme};
pub use async_trait::async_trait;
use axum::http::{HeaderMap, header, request::Parts};

#[cfg(feature = "jwt")]
pub use self::jwt::{Jwt, JwtOptions};
pub use self::tokens::Tokens;

/// One way to authenticate. A server may have several, which are asked in order.
#[async_trait]
pub trait Authenticator: std::fmt::Debug + Send + Sync + 'static {
    /// The caller, or `None` to leave the request to the next. An error refuses it, and the client reads its text.
    async fn authenticate(&self, request: &Parts) -> Result<Option<Caller>, Error>;

    /// What the card says of it. A client needs any one of the schemes.
    fn schemes(&self) -> Vec<(Str, SecurityScheme)>;
}

/// The token of an `Authorization: Bearer` header.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

pub(crate) async fn identify(ways: &[Arc<dyn Authenticator>], request: &Parts) -> Result<Caller, Error> {
    let ask = async {
        for way in ways {
            if let Some(caller) = way.authenticate(request).await? {
                return Ok(caller);
            }
        }
        Err(Error::new(
            ErrorKind::Unauthenticated,
            "Credentials are missing or not known; the card says what is needed",
        ))
    };
    ask.await.inspect_err(|_| metrics::counter!("a2a_auth_failures_total").increment(1))
}

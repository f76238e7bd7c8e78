//! Who may call, and over what.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
};

use a2a_host::{
    BoxError, Caller, Server,
    http::{
        IpNet,
        auth::{Jwt, JwtOptions, Tokens},
    },
};
use clap::{Args, ValueEnum};

use crate::config::read_text;

/// The name of the caller who has `A2AD_TOKEN`.
const SOLE: &str = "default";

#[derive(Args)]
pub struct Access {
    /// Callers and their tokens, one `NAME TOKEN` or `NAME TOKEN TENANT` a line
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The token of one caller, named `default`. Give it as A2AD_TOKEN, since a flag shows in `ps`
    #[arg(long, value_name = "SECRET")]
    token: Option<String>,
    /// Accept JWTs from this issuer. Its keys are found by OpenID discovery. Needs --jwt-audience
    #[arg(long, value_name = "URL")]
    jwt_issuer: Option<String>,
    /// The audience that a JWT must name
    #[arg(long, value_name = "NAME")]
    jwt_audience: Option<String>,
    /// Where the issuer's keys are, if it has no discovery
    #[arg(long, value_name = "URL")]
    jwks_url: Option<String>,
    /// The claim that names a caller's tenant
    #[arg(long, value_name = "NAME")]
    jwt_tenant_claim: Option<String>,
    /// `none` lets anyone who can reach the port use the agent, beyond loopback too
    #[arg(long, ignore_case = true)]
    auth: Option<Auth>,
    /// Serve HTTPS with this certificate chain, in PEM. Needs --tls-key
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// An address or range whose X-Forwarded headers shape the card's URLs. Can be repeated
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    trusted_proxy: Vec<IpNet>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Auth {
    None,
}

fn range(text: &str) -> Result<IpNet, &'static str> {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "expected an address, or a range such as 10.0.0.0/8")
}

impl Access {
    pub fn has_several_callers(&self) -> bool {
        self.token_file.is_some() || self.jwt_issuer.is_some()
    }

    pub fn needs_credentials(&self) -> bool {
        self.has_several_callers() || self.token.is_some()
    }

    /// Whom every request comes from, if there is only one caller.
    pub fn sole_caller(&self) -> Option<Caller> {
        (!self.has_several_callers()).then(|| Caller::named(if self.token.is_some() { SOLE } else { "" }))
    }

    /// Comes first, so that nothing has started when it refuses.
    pub async fn check(&self, listen: &str) -> Result<(), BoxError> {
        let found = tokio::net::lookup_host(listen).await;
        let mut found = found.map_err(|error| format!("cannot listen on {listen}: {error}; expected HOST:PORT"))?;
        let is_local = found.all(|address| address.ip().is_loopback());
        match (self.needs_credentials(), self.auth) {
            (true, Some(Auth::None)) => Err("--auth none cannot go with tokens or JWTs; remove one".into()),
            (false, None) if !is_local => Err(format!(
                "anyone who can reach {listen} could use the agent. Either turn authentication on, with A2AD_TOKEN, \
                 --token-file or --jwt-issuer, or, if that is what you want, add --auth none"
            )
            .into()),
            _ => Ok(()),
        }
    }

    pub async fn apply(&self, mut server: Server) -> Result<Server, BoxError> {
        let in_file =
            |file: &Path| Tokens::parse(&read_text(file)?).map_err(|why| format!("{}: {why}", file.display()));
        let mut tokens = self.token_file.as_deref().map(in_file).transpose()?;
        if let Some(token) = &self.token {
            tokens.get_or_insert_default().add(Caller::named(SOLE), token.trim())?;
        }
        server = tokens.into_iter().fold(server, Server::auth);
        match (&self.jwt_issuer, &self.jwt_audience) {
            (Some(issuer), Some(audience)) => {
                let mut options = JwtOptions::new(issuer, audience);
                (options.jwks_url, options.tenant_claim) = (self.jwks_url.clone(), self.jwt_tenant_claim.clone());
                server = server.auth(Jwt::connect(options).await?);
            }
            (None, None) if self.jwks_url.is_none() && self.jwt_tenant_claim.is_none() => {}
            _ => return Err("JWTs need both --jwt-issuer and --jwt-audience".into()),
        }
        match (&self.tls_cert, &self.tls_key) {
            (Some(chain), Some(key)) => {
                server = server.tls(read_text(chain)?.as_bytes(), read_text(key)?.as_bytes())?
            }
            (None, None) => {}
            _ => return Err("--tls-cert and --tls-key need each other".into()),
        }
        Ok(server.http(|http| http.trusted_proxies = self.trusted_proxy.clone()))
    }
}

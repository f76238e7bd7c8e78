//! Keeps web pages away from an agent that trusts whoever can reach it.
//!
//! A page on another site sends its `Origin`. A page that has pointed its own name at this machine sends that name as
//! `Host`. A form cannot send a JSON content type, which `body` checks.

use std::net::IpAddr;

use a2a_host_types::{Error, ErrorKind};
use axum::http::{header, request::Parts};
use url::Url;

use crate::{InvalidOptions, Options};

pub(crate) struct Guard {
    hosts: Vec<String>,
    addresses: bool,
    pub origins: Vec<String>,
}

/// The host and port that the request was sent to.
pub(crate) fn authority(request: &Parts) -> Option<&str> {
    match request.uri.authority() {
        Some(authority) => Some(authority.as_str()),
        None => request.headers.get(header::HOST)?.to_str().ok(),
    }
}

fn without_port(authority: &str) -> &str {
    let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
    authority.rsplit_once(':').filter(has_port).map_or(authority, |(host, _)| host)
}

impl Guard {
    pub(crate) fn new(options: &Options) -> Result<Self, InvalidOptions> {
        let web = |what: &str, text: &String| {
            let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url.filter(|url| url.query().is_none() && url.fragment().is_none());
            url.ok_or_else(|| InvalidOptions(format!("the {what} {text:?} must look like https://agent.example")))
        };
        let public = options.public_url.as_ref().map(|url| web("public URL", url)).transpose()?;
        let listed =
            options.allowed_origins.iter().map(|origin| web("origin", origin)).collect::<Result<Vec<_>, _>>()?;
        let hosts = options.allowed_hosts.iter().map(|host| without_port(host));
        Ok(Self {
            hosts: hosts.chain(public.as_ref().and_then(Url::host_str)).map(str::to_owned).collect(),
            addresses: options.allow_addresses,
            origins: listed.iter().chain(&public).map(|url| url.origin().ascii_serialization()).collect(),
        })
    }

    pub(crate) fn check(&self, request: &Parts) -> Result<(), Error> {
        let refuse = |why| Err(Error::new(ErrorKind::PermissionDenied, why));
        let authority = authority(request).unwrap_or_default();
        // No browser leaves out the host.
        if (!authority.is_empty() || request.headers.contains_key(header::HOST)) && !self.allows_host(authority) {
            return refuse(format!("The host {authority:.100} is not this server's; list it among the allowed hosts"));
        }
        match request.headers.get(header::ORIGIN).map(|origin| String::from_utf8_lossy(origin.as_bytes())) {
            Some(origin) if !self.allows_origin(&origin, authority) => {
                refuse(format!("Pages from {origin:.100} may not call; list it among the allowed origins"))
            }
            _ => Ok(()),
        }
    }

    fn allows_host(&self, authority: &str) -> bool {
        let host = without_port(authority);
        let address = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        host.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|allowed| allowed == "*" || allowed.eq_ignore_ascii_case(host))
            || address.parse::<IpAddr>().is_ok_and(|address| self.addresses || address.is_loopback())
    }

    fn allows_origin(&self, origin: &str, authority: &str) -> bool {
        origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(authority))
            || self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(options: &Options, host: &str, origin: Option<&str>) -> bool {
        let mut request = axum::http::Request::builder().header("host", host);
        if let Some(origin) = origin {
            request = request.header("origin", origin);
        }
        Guard::new(options).unwrap().check(&request.body(()).unwrap().into_parts().0).is_ok()
    }

    #[test]
    fn by_default_only_loopback_and_the_servers_own_pages_pass() {
        let options = Options::default();
        for host in ["localhost", "LocalHost:80", "127.0.0.1:41241", "127.1.2.3", "[::1]:1", "[::1]"] {
            assert!(allows(&options, host, None) && allows(&options, host, Some(&format!("http://{host}"))), "{host}");
        }
        for host in
            ["evil.test", "localhost.evil.test", "127.0.0.1.evil.test", "localhost:1@evil.test", "192.0.2.1", ""]
        {
            assert!(!allows(&options, host, None), "{host}");
        }
        for origin in ["https://evil.test", "null", "http://localhost:3000", "http://localhost:1.evil.test"] {
            assert!(!allows(&options, "localhost:1", Some(origin)), "{origin}");
        }
    }

    #[test]
    fn options_widen_what_passes() {
        let options = Options {
            public_url: Some("https://agent.test/prefix".into()),
            allowed_hosts: vec!["inner.test:8080".into()],
            allowed_origins: vec!["https://app.test:443/".into()],
            allow_addresses: true,
            ..Options::default()
        };
        assert!(allows(&options, "agent.test", Some("https://app.test")));
        assert!(allows(&options, "inner.test", Some("https://agent.test")));
        assert!(allows(&options, "192.0.2.1:80", None));
        assert!(!allows(&options, "other.test", None) && !allows(&options, "agent.test", Some("http://app.test")));
    }
}

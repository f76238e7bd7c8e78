//! Delivery of push notifications over HTTP.

mod address;

use std::{net::SocketAddr, time::Duration};

use a2a_host_core::{
    BoxError,
    push::{Notifier, Undelivered},
    store::async_trait,
};
use a2a_host_types::{
    Version, json, v0_3,
    v1::{StreamResponse, TaskPushNotificationConfig},
};
use reqwest::{
    Client, StatusCode,
    dns::{Addrs, Name, Resolve, Resolving},
    header::{self, HeaderMap, HeaderValue},
};
use tokio::sync::Semaphore;
use url::{Host, Url};

/// Which webhooks may be called. By default, any at a public address.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// Hosts that may be called wherever they are, each as `HOST` or `HOST:PORT`.
    pub allow: Vec<String>,
    /// Whether only those are. Other webhooks are accepted, but never resolved or called.
    pub only_allowed: bool,
}

/// Posts notifications. It checks a host's addresses as it connects, follows no redirects, and uses no proxy.
#[derive(Debug)]
pub struct Webhooks {
    allow: Vec<(Host, Option<u16>)>,
    only_allowed: bool,
    /// For allowed hosts.
    trusting: Client,
    /// For all others.
    guarded: Client,
    requests: Semaphore,
}

impl Webhooks {
    /// How long a webhook has to answer.
    pub const TIMEOUT: Duration = Duration::from_secs(15);
    /// The most requests under way at once.
    pub const AT_ONCE: usize = 1024;

    /// Fails if an allowed host is not one, or the system's certificates cannot be read.
    pub fn new(policy: &Policy) -> Result<Self, BoxError> {
        let client = || {
            let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            client.timeout(Self::TIMEOUT).pool_max_idle_per_host(32).user_agent("a2a-host")
        };
        Ok(Self {
            allow: policy.allow.iter().map(|host| allowed(host)).collect::<Result<_, _>>()?,
            only_allowed: policy.only_allowed,
            trusting: client().build()?,
            guarded: client().dns_resolver(PublicOnly).build()?,
            requests: Semaphore::new(Self::AT_ONCE),
        })
    }

    /// The URL, and whether its host is allowed. An address needs no resolver, so it is checked here.
    fn target(&self, url: &str) -> Result<(Url, bool), String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("must be an http or https URL")?;
        let (host, port) = (url.host().ok_or("must have a host")?, url.port_or_known_default());
        let allowed = self.allow.iter().any(|(listed, only)| *listed == host && (only.is_none() || *only == port));
        let public = match host {
            Host::Ipv4(address) => address::is_public(address.into()),
            Host::Ipv6(address) => address::is_public(address.into()),
            Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        };
        if !allowed && !public {
            return Err(format!("{host} is not a public address, and the server's operator has not allowed it"));
        }
        Ok((url, allowed))
    }
}

fn allowed(entry: &str) -> Result<(Host, Option<u16>), String> {
    let alone = Host::parse(entry).or_else(|_| Host::parse(&format!("[{entry}]"))).ok().map(|host| (host, None));
    let with_port =
        || entry.rsplit_once(':').and_then(|(host, port)| Some((Host::parse(host).ok()?, Some(port.parse().ok()?))));
    alone
        .or_else(with_port)
        .filter(|_| !entry.contains('*'))
        .ok_or_else(|| format!("{entry:?} is not HOST or HOST:PORT"))
}

fn credentials(config: &TaskPushNotificationConfig) -> Result<HeaderMap, String> {
    let given = config.authentication.as_ref().filter(|given| !given.credentials.is_empty());
    let authorization = given.map(|given| format!("{} {}", given.scheme, given.credentials));
    let token = Some(config.token.to_string()).filter(|token| !token.is_empty());
    let mut headers = HeaderMap::new();
    for (name, value) in [("authorization", authorization), ("x-a2a-notification-token", token)] {
        if let Some(value) = value {
            let mut value =
                HeaderValue::try_from(value.trim()).map_err(|_| "its token or credentials cannot be a header")?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
    }
    Ok(headers)
}

#[async_trait]
impl Notifier for Webhooks {
    fn check(&self, config: &TaskPushNotificationConfig) -> Result<(), String> {
        self.target(&config.url).and(credentials(config)).map(drop)
    }

    async fn notify(
        &self,
        config: &TaskPushNotificationConfig,
        version: Version,
        event: &StreamResponse,
        traceparent: Option<&str>,
    ) -> Result<(), Undelivered> {
        // The policy may have changed since the webhook was stored.
        let (url, allowed) = self.target(&config.url).map_err(Undelivered::ForGood)?;
        // The rest of the URL may hold a secret.
        let host = url.host_str().unwrap_or_default().to_owned();
        if self.only_allowed && !allowed {
            return Err(Undelivered::ForGood(format!("{host} is not among the allowed hosts")));
        }
        let _request = self.requests.acquire().await;
        let (media_type, body) = match version {
            Version::V1 => ("application/a2a+json", json::to_vec(event)),
            Version::V0_3 => ("application/json", json::to_vec(&v0_3::Event::from(event.clone()))),
        };
        let request = if allowed { &self.trusting } else { &self.guarded }.post(url).body(body);
        let request = request.headers(credentials(config).map_err(Undelivered::ForGood)?);
        let request = traceparent.into_iter().fold(request, |request, trace| request.header("traceparent", trace));
        match request.header(header::CONTENT_TYPE, media_type).send().await.map(|response| response.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status)
                if status.is_redirection() || matches!(status, StatusCode::GONE | StatusCode::PAYLOAD_TOO_LARGE) =>
            {
                Err(Undelivered::ForGood(format!("{host} answered {status}")))
            }
            Ok(status) => Err(Undelivered::ForNow(format!("{host} answered {status}"))),
            Err(error) => {
                let error = error.without_url();
                let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
                let cause = causes.last().unwrap_or(&error);
                let undelivered = if cause.is::<NotPublic>() { Undelivered::ForGood } else { Undelivered::ForNow };
                Err(undelivered(format!("{host}: {cause}")))
            }
        }
    }
}

/// Resolves for the connection itself, so a name cannot pass a check and then lead elsewhere.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(public_only(tokio::net::lookup_host((name.as_str(), 0)).await?.collect())?) })
    }
}

fn public_only(mut found: Vec<SocketAddr>) -> Result<Addrs, NotPublic> {
    found.retain(|found| address::is_public(found.ip()));
    if found.is_empty() { Err(NotPublic) } else { Ok(Box::new(found.into_iter())) }
}

#[derive(Debug)]
struct NotPublic;

impl std::fmt::Display for NotPublic {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("it has no public address, and is not among the allowed hosts")
    }
}

impl std::error::Error for NotPublic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_checked_as_a_client_would_read_them() {
        let allow = ["Hooks.internal", "10.0.0.1:8080", "::1"].map(Into::into).into();
        let webhooks = Webhooks::new(&Policy { allow, only_allowed: false }).unwrap();
        let allowed = |url| webhooks.target(url).ok().map(|(_, allowed)| allowed);
        for url in [
            "http://127.1/",
            "http://0x7f000001/",
            "http://2130706433/",
            "http://[::ffff:a9fe:a9fe]/",
            "http://LOCALHOST./",
            "http://a.localhost/",
            "http://hooks.internal@10.0.0.2/",
            "http://10.0.0.1:8081/",
            "file:///etc/passwd",
            "hook",
        ] {
            assert_eq!(allowed(url), None, "{url}");
        }
        for url in ["https://hooks.internal:9/a", "http://10.0.0.1:8080/", "http://[::1]:1/"] {
            assert_eq!(allowed(url), Some(true), "{url}");
        }
        assert_eq!(allowed("https://hooks.internal.test/"), Some(false));
        assert!(["http://a.test", "*.a.test", "10.0.0.0/8"].iter().all(|entry| super::allowed(entry).is_err()));
    }

    #[test]
    fn a_name_connects_only_to_its_public_addresses() {
        let [private, public] = ["10.0.0.1:0", "1.1.1.1:0"].map(|address| address.parse().unwrap());
        assert_eq!(public_only(vec![private, public]).unwrap().collect::<Vec<_>>(), [public]);
        assert!(public_only(vec![private]).is_err());
    }

    #[tokio::test]
    async fn the_guarded_client_checks_as_it_connects() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://localhost:{}", listener.local_addr().unwrap().port());
        let error = Webhooks::new(&Policy::default()).unwrap().guarded.post(url).send().await.unwrap_err();
        assert!(format!("{error:?}").contains("NotPublic") && listener.accept().is_err());
    }

    #[test]
    fn credentials_cannot_add_headers() {
        let config = TaskPushNotificationConfig { token: "a\r\nX-Evil: 1".into(), ..Default::default() };
        assert!(credentials(&config).is_err());
    }
}

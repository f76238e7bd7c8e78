//! Discovery: from an address to a card, and from the card to an interface.

use std::{sync::Arc, time::Duration};

use a2a_host_types::{
    Version,
    v1::{AgentCard, AgentExtension, AgentInterface},
};
use reqwest::{
    header::{HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use url::{Origin, Url};

use crate::{
    Client, Error,
    client::Inner,
    transport::{Binding, Http, Transport, read_card},
};

pub(crate) const CONNECT_WITHIN: Duration = Duration::from_secs(10);

/// The settings of a [`Client`].
#[derive(Clone)]
pub struct Builder {
    url: String,
    card: Option<AgentCard>,
    credentials: Vec<(String, String)>,
    trusted: Vec<String>,
    binding: Option<String>,
    version: Option<Version>,
    extensions: Vec<String>,
    retries: u32,
    size_limit: usize,
    #[cfg(feature = "signing")]
    keys: Option<a2a_host_types::signing::TrustedKeys>,
}

impl Builder {
    pub(crate) fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            card: None,
            credentials: Vec::new(),
            trusted: Vec::new(),
            binding: None,
            version: None,
            extensions: Vec::new(),
            retries: 4,
            size_limit: 64 << 20,
            #[cfg(feature = "signing")]
            keys: None,
        }
    }

    /// Uses this card rather than fetch one.
    pub fn card(self, card: AgentCard) -> Self {
        Self { card: Some(card), ..self }
    }

    /// Sends a bearer token.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// Sends a header. It counts as a credential.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.credentials.push((name.into(), value.into()));
        self
    }

    /// Lets credentials go to another origin that the card names, such as `https://api.example`.
    pub fn trust_origin(mut self, origin: &str) -> Self {
        self.trusted.push(origin.into());
        self
    }

    /// Uses only this binding: [`AgentInterface::JSON_RPC`], [`AgentInterface::REST`] or [`AgentInterface::GRPC`].
    pub fn binding(self, binding: &str) -> Self {
        Self { binding: Some(binding.into()), ..self }
    }

    /// Uses only this version. By default the client takes the card's first interface in 1.0, else its first in 0.3.
    pub fn version(self, version: Version) -> Self {
        Self { version: Some(version), ..self }
    }

    /// Asks for an extension in every request.
    pub fn extension(mut self, uri: &str) -> Self {
        self.extensions.push(uri.into());
        self
    }

    /// How often a request is tried again, with pauses that double from a quarter second. The default is 4. A stream
    /// has twice as many tries each time that it is cut.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// The most bytes in a reply or in one event. The default is 64 MiB.
    pub fn size_limit(self, bytes: usize) -> Self {
        Self { size_limit: bytes, ..self }
    }

    /// Refuses a card that none of these keys has signed.
    #[cfg(feature = "signing")]
    pub fn verify_with(self, keys: a2a_host_types::signing::TrustedKeys) -> Self {
        Self { keys: Some(keys), ..self }
    }

    /// Fetches the card, and chooses an interface.
    pub async fn connect(mut self) -> Result<Client, Error> {
        let url = web_url(&self.url)?;
        let mut trusted =
            self.trusted.iter().map(|origin| Ok(web_url(origin)?.origin())).collect::<Result<Vec<_>, Error>>()?;
        trusted.push(url.origin());
        let client = self.http_client()?;
        let card = match self.card.take() {
            Some(card) => card,
            None => self.fetch_card(&client, &url).await?,
        };
        #[cfg(feature = "signing")]
        if let Some(keys) = &self.keys {
            keys.verify(&card).map_err(|error| Error::Setup(error.to_string()))?;
        }
        let (interface, binding, version, target) = self.choose(&card, &url, &trusted)?;
        let mut headers = self.headers(version, trusted.contains(&target.origin()))?;
        if !self.extensions.is_empty() {
            headers.insert(version.extensions_header(), value(&self.extensions.join(","))?);
        }
        let transport =
            Transport::new(binding, version, Http { client, url: target, headers, size_limit: self.size_limit })?;
        let dedupes = card.capabilities.extensions.iter().any(|it| it.uri == AgentExtension::RETRIED_SENDS);
        Ok(Client(Arc::new(Inner { card, interface, transport, dedupes, retries: self.retries })))
    }

    fn http_client(&self) -> Result<reqwest::Client, Error> {
        // A redirect keeps headers of any name, so with credentials it must stay within the origin.
        let anonymous = self.credentials.is_empty();
        let policy = redirect::Policy::custom(move |hop| {
            let home = hop.previous().first().is_some_and(|first| first.origin() == hop.url().origin());
            if (home || anonymous) && hop.previous().len() < 5 { hop.follow() } else { hop.stop() }
        });
        let client = reqwest::Client::builder().redirect(policy).connect_timeout(CONNECT_WITHIN).user_agent("a2a-host");
        client.build().map_err(|error| Error::Setup(error.to_string()))
    }

    fn headers(&self, version: Version, trusted: bool) -> Result<HeaderMap, Error> {
        let mut headers = HeaderMap::new();
        headers.insert("a2a-version", HeaderValue::from_static(version.as_str()));
        for (name, secret) in self.credentials.iter().filter(|_| trusted) {
            let name =
                HeaderName::try_from(name).map_err(|_| Error::Setup(format!("{name:?} cannot be a header's name")))?;
            let mut secret = value(secret)?;
            secret.set_sensitive(true);
            headers.append(name, secret);
        }
        Ok(headers)
    }

    /// `url` is the card's own, or one that the well-known path is under.
    async fn fetch_card(&self, client: &reqwest::Client, url: &Url) -> Result<AgentCard, Error> {
        let headers = self.headers(self.version.unwrap_or(Version::V1), true)?;
        let http = Http { client: client.clone(), url: url.clone(), headers, size_limit: self.size_limit };
        let well_known = |base: &str, name: &str| format!("{}/.well-known/{name}.json", base.trim_end_matches('/'));
        let mut paths =
            vec![well_known(url.path(), "agent-card"), well_known(url.path(), "agent"), well_known("", "agent-card")];
        if url.path().ends_with(".json") {
            paths = vec![url.path().into()];
        }
        for path in paths {
            let mut place = url.clone();
            place.set_path(&path);
            let response = http.send(http.client.get(place)).await?;
            if response.status() != reqwest::StatusCode::NOT_FOUND {
                return read_card(&http.success(response).await?);
            }
        }
        Err(Error::Setup(format!("There is no agent card at {}", self.url)))
    }

    /// The newest version; then, with credentials, an origin that may have them; then the card's order.
    fn choose(
        &self,
        card: &AgentCard,
        home: &Url,
        trusted: &[Origin],
    ) -> Result<(AgentInterface, Binding, Version, Url), Error> {
        let usable = card.supported_interfaces.iter().filter_map(|interface| {
            let wanted =
                self.binding.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(&interface.protocol_binding));
            let binding = Binding::named(&interface.protocol_binding).filter(|_| wanted)?;
            let version =
                interface.protocol_version.parse().ok().filter(|&it| self.version.is_none_or(|only| only == it))?;
            // A gRPC address is often a bare host and port, and is then as secure as the card was.
            let bare = binding == Binding::Grpc && !interface.url.contains("://");
            let target = if bare {
                Url::parse(&format!("{}://{}", home.scheme(), interface.url))
            } else {
                home.join(&interface.url)
            };
            Some((interface.clone(), binding, version, target.ok()?))
        });
        let withheld = |target: &Url| !self.credentials.is_empty() && !trusted.contains(&target.origin());
        usable.min_by_key(|(_, _, version, target)| (*version != Version::V1, withheld(target))).ok_or_else(|| {
            let offered =
                card.supported_interfaces.iter().map(|it| format!("{} {}", it.protocol_binding, it.protocol_version));
            Error::Setup(format!(
                "The card has no usable interface; it offers: {}",
                offered.collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

fn web_url(text: &str) -> Result<Url, Error> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::Setup(format!("{text:?} is not an http or https URL")))
}

fn value(text: &str) -> Result<HeaderValue, Error> {
    text.try_into().map_err(|_| Error::Setup("A header's value has a character that headers cannot hold".into()))
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

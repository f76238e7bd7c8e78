//! What every route needs: the host, the checked options, and the reading of a request's headers.

use std::time::SystemTime;

use a2a_host_core::{Call, Caller, Host};
use a2a_host_types::{Error, ErrorKind, Version};
use axum::{
    extract::OriginalUri,
    http::{HeaderName, request::Parts},
};

use crate::{
    InvalidOptions, Options,
    guard::{self, Guard},
};

pub(crate) const A2A_VERSION: HeaderName = HeaderName::from_static("a2a-version");

pub(crate) struct Site {
    pub host: Host,
    pub options: Options,
    pub guard: Guard,
    /// The base path, with no final slash.
    pub base: String,
    pub started: SystemTime,
}

impl Site {
    pub(crate) fn new(host: Host, options: Options) -> Result<Self, InvalidOptions> {
        let segments: Vec<_> = options.base_path.split('/').filter(|segment| !segment.is_empty()).collect();
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
        if !segments.iter().all(|segment| segment.bytes().all(plain) && !segment.starts_with('.')) {
            return Err(InvalidOptions(format!(
                "the base path {:?} must be a plain path such as /a2a",
                options.base_path
            )));
        }
        if options.versions.is_empty() {
            return Err(InvalidOptions("at least one version of A2A must be served".into()));
        }
        let base = segments.iter().flat_map(|segment| ["/", segment]).collect();
        Ok(Self { host, guard: Guard::new(&options)?, options, base, started: SystemTime::now() })
    }

    /// Checks where a request comes from, and reads who sends it.
    pub(crate) fn admit(&self, request: &Parts) -> Result<Call, Error> {
        self.guard.check(request)?;
        Ok(request.extensions.get::<Caller>().cloned().unwrap_or_default().into())
    }

    pub(crate) fn serves(&self, version: Version) -> bool {
        self.options.versions.contains(&version)
    }

    /// Checks that a version is served.
    pub(crate) fn served(&self, version: Version) -> Result<Version, Error> {
        if self.serves(version) {
            return Ok(version);
        }
        let why = format!("A2A {version} is turned off here; send A2A-Version: {}", self.options.versions[0]);
        Err(Error::new(ErrorKind::VersionNotSupported, why))
    }

    /// The address of the router's root, as this client reaches it, with no final slash.
    pub(crate) fn root(&self, request: &Parts) -> String {
        if let Some(url) = &self.options.public_url {
            return url.trim_end_matches('/').to_owned();
        }
        let whole = request.extensions.get::<OriginalUri>().map_or(&request.uri, |original| &original.0).path();
        let prefix = whole.strip_suffix(request.uri.path()).unwrap_or(whole);
        format!("http://{}{prefix}", guard::authority(request).unwrap_or("localhost"))
    }
}

/// The version that a request names: in its header, or else in its query.
pub(crate) fn named_version(request: &Parts) -> Result<Option<Version>, Error> {
    let header = request.headers.get(A2A_VERSION).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let query = || {
        let mut pairs = form_urlencoded::parse(request.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(A2A_VERSION.as_str())).map(|(_, value)| value)
    };
    header
        .filter(|name| !name.is_empty())
        .or_else(query)
        .filter(|name| !name.is_empty())
        .map(|name| name.parse())
        .transpose()
}

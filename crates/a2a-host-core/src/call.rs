use a2a_host_types::{Error, ErrorKind, Str, Version};
use serde::{Deserialize, Serialize};

/// Whose tasks a request may see. The default is the one anonymous caller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Caller {
    /// The tenant, or empty.
    pub tenant: Str,
    /// The authenticated identity, or empty.
    pub name: Str,
}

impl Caller {
    /// A caller with no tenant of its own.
    pub fn named(name: impl Into<Str>) -> Self {
        Self { tenant: Str::default(), name: name.into() }
    }

    /// The caller within the tenant that a request names. One whose credentials name a tenant cannot leave it.
    pub(crate) fn within(&self, tenant: &Str) -> Result<Self, Error> {
        if tenant.is_empty() || *tenant == self.tenant {
            Ok(self.clone())
        } else if self.tenant.is_empty() {
            Ok(Self { tenant: tenant.clone(), name: self.name.clone() })
        } else {
            Err(Error::new(ErrorKind::PermissionDenied, "The credentials are for another tenant").at("tenant"))
        }
    }
}

/// What a binding knows of a request beyond its parameters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// Who is calling.
    pub caller: Caller,
    /// The version that the client speaks, which its webhooks will be told in too.
    pub version: Version,
    /// The extensions that the client asks for and the agent has. See [`Host::activate`](crate::Host::activate).
    pub extensions: Vec<Str>,
    /// The number of the last event that a subscriber saw before it lost its stream.
    pub last_event: Option<u64>,
    /// Whether the client cannot read a direct message, which then completes a task.
    pub needs_task: bool,
    pub(crate) traceparent: Option<Str>,
}

impl Call {
    /// Takes the request's `traceparent`, if it is well formed.
    pub fn trace(&mut self, traceparent: Option<&str>) {
        self.traceparent = traceparent.filter(|text| crate::telemetry::is_traceparent(text)).map(Into::into);
    }

    /// The activated extensions as a header's value, if there are any.
    pub fn activated(&self) -> Option<String> {
        (!self.extensions.is_empty()).then(|| self.extensions.iter().map(Str::as_str).collect::<Vec<_>>().join(","))
    }
}

impl Default for Call {
    fn default() -> Self {
        Caller::default().into()
    }
}

impl From<Caller> for Call {
    fn from(caller: Caller) -> Self {
        Self {
            caller,
            version: Version::V1,
            extensions: Vec::new(),
            last_event: None,
            needs_task: false,
            traceparent: None,
        }
    }
}

/// A task's or a context's id, with the caller whose it is. An id never stands alone as a key.
pub(crate) type Key = (Caller, Str);

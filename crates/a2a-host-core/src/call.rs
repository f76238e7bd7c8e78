use a2a_host_types::{Error, ErrorKind, Str};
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
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Call {
    /// Who is calling.
    pub caller: Caller,
}

impl From<Caller> for Call {
    fn from(caller: Caller) -> Self {
        Self { caller }
    }
}

/// A task's or a context's id, with the caller whose it is. An id never stands alone as a key.
pub(crate) type Key = (Caller, Str);

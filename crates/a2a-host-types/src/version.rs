use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

/// A generation of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Version {
    /// A2A 1.0.
    #[serde(rename = "1.0")]
    V1,
    /// A2A 0.3.
    #[serde(rename = "0.3")]
    V0_3,
}

impl Version {
    /// The value of the `A2A-Version` header.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::V1 => "1.0",
            Self::V0_3 => "0.3",
        }
    }

    /// The header, or the key of gRPC metadata, that lists extensions.
    pub const fn extensions_header(self) -> &'static str {
        match self {
            Self::V1 => "a2a-extensions",
            Self::V0_3 => "x-a2a-extensions",
        }
    }
}

impl FromStr for Version {
    type Err = Error;

    /// Reads `major.minor`, ignoring a patch number.
    fn from_str(text: &str) -> Result<Self, Error> {
        let named = |version: &Self| {
            text.trim().strip_prefix(version.as_str()).is_some_and(|patch| patch.is_empty() || patch.starts_with('.'))
        };
        [Self::V1, Self::V0_3].into_iter().find(named).ok_or_else(|| {
            Error::new(ErrorKind::VersionNotSupported, format!("A2A version {text:.40} is not supported; use 1.0"))
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

use std::{fmt, sync::Arc};

use a2a_host_types::{ErrorKind, v1::Task};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a call gave no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The server's error. A reply that breaks the protocol, or a limit, is one of the kind `InvalidAgentResponse`.
    Protocol(a2a_host_types::Error),
    /// The server was not reached, so it has done nothing.
    Unreachable(Cause),
    /// The exchange broke off, so the server may or may not have done something.
    Interrupted(Cause),
    /// The client's settings, or the card, leave no way to call.
    Setup(String),
    /// The task failed, was rejected or was canceled, so there is no answer.
    NoAnswer(Arc<Task>),
}

impl Error {
    /// The kind of the server's error, if this is one.
    pub fn kind(&self) -> Option<ErrorKind> {
        if let Self::Protocol(error) = self { Some(error.kind()) } else { None }
    }

    pub(crate) fn invalid(what: impl fmt::Display) -> Self {
        a2a_host_types::Error::new(
            ErrorKind::InvalidAgentResponse,
            format!("The server's reply is not usable: {what:.500}"),
        )
        .into()
    }

    /// Whether the server may have carried the request out all the same, as when its store fails at a turn's end.
    pub(crate) fn may_have_happened(&self) -> bool {
        matches!(self, Self::Interrupted(_)) || self.kind() == Some(ErrorKind::Unavailable)
    }

    /// Whether trying again may help.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Interrupted(_)) || self.kind().is_some_and(ErrorKind::is_retryable)
    }
}

impl From<a2a_host_types::Error> for Error {
    fn from(error: a2a_host_types::Error) -> Self {
        Self::Protocol(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let root = |cause: &Cause| {
            std::iter::successors(Some(&**cause as &dyn std::error::Error), |it| it.source())
                .last()
                .map(ToString::to_string)
                .unwrap_or_default()
        };
        match self {
            Self::Protocol(error) => error.fmt(f),
            Self::Unreachable(cause) => write!(f, "Cannot reach the server: {}", root(cause)),
            Self::Interrupted(cause) => write!(f, "The exchange with the server broke off: {}", root(cause)),
            Self::Setup(why) => f.write_str(why),
            Self::NoAnswer(task) => {
                write!(f, "Task {} is {}", task.id, task.status.state)?;
                task.status.message.iter().try_for_each(|reason| write!(f, ": {}", reason.text()))
            }
        }
    }
}

impl std::error::Error for Error {}

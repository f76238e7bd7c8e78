//! Checks of a request that need no task. They run before anything changes.

use a2a_host_types::{
    Error, ErrorKind, Str,
    v1::{Content, Message, Part, Role},
};

use super::Shared;
use crate::{Call, Caller, call::Key};

pub(super) fn history_length(field: &str, length: Option<i32>) -> Result<Option<usize>, Error> {
    length.map(usize::try_from).transpose().map_err(|_| Error::invalid(field, "must not be negative"))
}

impl Shared {
    pub(super) fn caller(&self, call: &Call, tenant: &Str) -> Result<Caller, Error> {
        self.check_id("tenant", tenant)?;
        call.caller.within(tenant)
    }

    pub(super) fn task_key(&self, call: &Call, tenant: &Str, field: &str, id: Str) -> Result<Key, Error> {
        if id.is_empty() {
            return Err(Error::invalid(field, "is required"));
        }
        self.check_id(field, &id)?;
        Ok((self.caller(call, tenant)?, id))
    }

    pub(super) fn check_id(&self, field: &str, id: &str) -> Result<(), Error> {
        if id.len() > self.limits.id_bytes {
            Err(Error::invalid(field, format_args!("is longer than the limit of {} bytes", self.limits.id_bytes)))
        } else if id.bytes().any(|byte| byte.is_ascii_control()) {
            Err(Error::invalid(field, "must not contain control characters"))
        } else {
            Ok(())
        }
    }

    pub(super) fn check_extensions(&self, call: &Call) -> Result<(), Error> {
        let mut required = self.profile.extensions.iter().filter(|extension| extension.required);
        let Some(missing) = required.find(|extension| !call.extensions.contains(&extension.uri)) else { return Ok(()) };
        let why = format!("The agent requires the extension {}; name it in A2A-Extensions", missing.uri);
        Err(Error::new(ErrorKind::ExtensionSupportRequired, why))
    }

    pub(super) fn check_message(&self, message: &Message) -> Result<(), Error> {
        if *message == Message::default() {
            return Err(Error::invalid("message", "is required"));
        }
        if message.message_id.is_empty() {
            return Err(Error::invalid("message.messageId", "is required"));
        }
        self.check_id("message.messageId", &message.message_id)?;
        self.check_id("message.contextId", &message.context_id)?;
        self.check_id("message.taskId", &message.task_id)?;
        if message.role != Role::User {
            return Err(Error::invalid("message.role", "must be the user's role"));
        }
        if message.parts.is_empty() {
            return Err(Error::invalid("message.parts", "needs at least one part"));
        }
        if message.parts.len() > self.limits.parts {
            return Err(Error::invalid("message.parts", format_args!("has over the limit of {}", self.limits.parts)));
        }
        let modes = &self.profile.input_modes;
        let usable = |part: &Part| modes.iter().any(|mode| is_of_mode(part, mode)) && self.agent.accepts(part);
        let Some((index, part)) = message.parts.iter().enumerate().find(|(_, part)| !usable(part)) else {
            return Ok(());
        };
        let (field, (kind, implied)) = (format!("message.parts[{index}]"), kind_of(part));
        let media_type = if part.media_type.is_empty() { implied } else { &part.media_type };
        let modes = modes.join(", ");
        let why = format!("{field}: the agent does not take a {kind} part of type {media_type:.100}; it takes {modes}");
        Err(Error::new(ErrorKind::ContentTypeNotSupported, why).at(&field))
    }
}

/// The kind of a part, and the media type that the kind alone implies.
fn kind_of(part: &Part) -> (&'static str, &'static str) {
    match part.content {
        Content::Text(_) => ("text", "text/plain"),
        Content::Data(_) => ("data", "application/json"),
        Content::Url(_) => ("URL", "text/uri-list"),
        Content::Raw(_) => ("file", "application/octet-stream"),
    }
}

fn is_of_mode(part: &Part, mode: &str) -> bool {
    let matches = |media_type: &str| {
        let essence = media_type.split(';').next().unwrap_or_default().trim();
        let family = essence.split('/').next().unwrap_or_default();
        // Older cards name a family alone, such as `text`.
        essence.eq_ignore_ascii_case(mode) || family.eq_ignore_ascii_case(mode.strip_suffix("/*").unwrap_or(mode))
    };
    mode == "*/*" || mode == kind_of(part).1 || matches(kind_of(part).1) || matches(&part.media_type)
}

use a2a_host_types::{
    Error, ErrorKind, Str, Version,
    v1::{AgentCapabilities, AgentCard, AgentExtension, AgentSkill, GetExtendedAgentCardRequest, SecurityRequirement},
};

use super::{Host, Shared};
use crate::Call;

impl Shared {
    fn card(&self) -> AgentCard {
        let profile = self.profile.clone();
        let (mut skills, mut extensions) = (profile.skills, profile.extensions);
        if skills.is_empty() {
            // The specification wants one, and some clients offer nothing without it.
            skills.push(AgentSkill::new(profile.name.clone(), profile.description.clone()));
        }
        let retries =
            "A send that repeats a UUID messageId and its content gets the first one's task, with no second run";
        extensions.push(AgentExtension::new(AgentExtension::RETRIED_SENDS, retries));
        let needs = |name: &Str| SecurityRequirement { schemes: [(name.clone(), Default::default())].into() };
        AgentCard {
            name: profile.name,
            description: profile.description,
            version: profile.version,
            provider: profile.provider,
            capabilities: AgentCapabilities {
                streaming: Some(true),
                push_notifications: Some(self.notifier.is_some()),
                extended_agent_card: self.extend_card.is_some().then_some(true),
                extensions,
            },
            default_input_modes: profile.input_modes,
            default_output_modes: profile.output_modes,
            skills,
            security_requirements: profile.security.iter().map(|(name, _)| needs(name)).collect(),
            security_schemes: profile.security.into_iter().collect(),
            ..AgentCard::default()
        }
    }

    pub(super) fn extended_card(&self, call: &Call, request: &GetExtendedAgentCardRequest) -> Result<AgentCard, Error> {
        let Some(extend) = &self.extend_card else {
            return Err(Error::new(ErrorKind::UnsupportedOperation, "This agent has no extended card"));
        };
        let caller = self.caller(call, &request.tenant)?;
        if caller.name.is_empty() {
            return Err(Error::new(ErrorKind::Unauthenticated, "The extended card is for authenticated callers"));
        }
        let mut card = self.card();
        extend(&caller, &mut card);
        Ok(card)
    }
}

impl Host {
    /// The agent's card. Its interfaces are for the bindings to fill in, as are the extended card's.
    pub fn card(&self) -> AgentCard {
        self.0.card()
    }

    /// Takes from a request's headers what every binding has there: the trace and the extensions. `values` gives those
    /// of the header with a name.
    pub fn read_headers<'a, Values>(&self, call: &mut Call, values: impl Fn(&'static str) -> Values)
    where
        Values: Iterator<Item = &'a str>,
    {
        call.trace(values("traceparent").next());
        for version in [Version::V1, Version::V0_3] {
            values(version.extensions_header()).for_each(|list| self.activate(call, list));
        }
    }

    /// Activates the extensions that the agent has, among those in a client's comma-separated `list`.
    pub fn activate(&self, call: &mut Call, list: &str) {
        let own = self.profile().extensions.iter().map(|extension| &*extension.uri);
        for uri in own.chain([AgentExtension::RETRIED_SENDS]) {
            if list.split(',').any(|asked| asked.trim() == uri) && call.extensions.iter().all(|active| active != uri) {
                call.extensions.push(uri.into());
            }
        }
    }
}

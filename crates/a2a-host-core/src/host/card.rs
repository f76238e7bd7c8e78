use a2a_host_types::v1::{AgentCapabilities, AgentCard, AgentInterface, AgentSkill};

use super::Host;

impl Host {
    /// The agent's card, given where it is served.
    pub fn card(&self, supported_interfaces: Vec<AgentInterface>) -> AgentCard {
        let profile = self.profile().clone();
        let mut skills = profile.skills;
        if skills.is_empty() {
            // The specification wants one, and some clients offer nothing without it.
            skills.push(AgentSkill::new(profile.name.clone(), profile.description.clone()));
        }
        AgentCard {
            name: profile.name,
            description: profile.description,
            version: profile.version,
            provider: profile.provider,
            supported_interfaces,
            capabilities: AgentCapabilities {
                streaming: Some(true),
                push_notifications: Some(false),
                ..AgentCapabilities::default()
            },
            default_input_modes: profile.input_modes,
            default_output_modes: profile.output_modes,
            skills,
            ..AgentCard::default()
        }
    }
}

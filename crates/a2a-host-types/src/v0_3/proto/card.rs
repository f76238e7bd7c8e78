use std::collections::BTreeMap;

use crate::{
    Str,
    v0_3::{self, each},
    v1,
};

object! {
    /// A card. It has the fields of [`v0_3::AgentCard`], with security as 1.0 writes it.
    pub struct AgentCard {} optional {
        /// A name for people.
        name: Str,
        /// What it does.
        description: Str,
        /// The address of the preferred interface.
        url: Str,
        /// The version of A2A.
        protocol_version: Str,
        /// The agent's own version.
        version: Str,
        /// The optional parts of the protocol that it serves.
        capabilities: v0_3::AgentCapabilities,
        /// The media types that it takes.
        default_input_modes: Vec<Str>,
        /// The media types that it gives.
        default_output_modes: Vec<Str>,
        /// What it is good at.
        skills: Vec<AgentSkill>,
        /// The binding at `url`.
        preferred_transport: Str,
        /// Every interface.
        additional_interfaces: Vec<v0_3::AgentInterface>,
        /// Who runs it.
        provider: Option<v1::AgentProvider>,
        /// Where to read more.
        documentation_url: Option<Str>,
        /// The ways to authenticate, by name.
        security_schemes: BTreeMap<Str, v1::SecurityScheme>,
        /// The sets of schemes of which a request needs one.
        security: Vec<v1::SecurityRequirement>,
        /// Whether there is a fuller card for authenticated callers.
        supports_authenticated_extended_card: Option<bool>,
        /// Signatures of the card.
        signatures: Vec<v1::AgentCardSignature>,
        /// Its picture.
        icon_url: Option<Str>,
    }

    /// Something that an agent is good at.
    pub struct AgentSkill {} optional {
        /// Unique within the card.
        id: Str,
        /// A name for people.
        name: Str,
        /// What it does.
        description: Str,
        /// Keywords.
        tags: Vec<Str>,
        /// Prompts that use it.
        examples: Vec<Str>,
        /// The media types that it takes, if not the card's.
        input_modes: Vec<Str>,
        /// The media types that it gives, if not the card's.
        output_modes: Vec<Str>,
        /// The sets of schemes of which it needs one.
        security: Vec<v1::SecurityRequirement>,
    }
}

same_fields!(
    AgentSkill,
    v0_3::AgentSkill { id, name, description, tags, examples, input_modes, output_modes } each { security }
);

same_fields!(
    AgentCard,
    v0_3::AgentCard {
        name, description, url, protocol_version, version, capabilities, default_input_modes, default_output_modes,
        preferred_transport, additional_interfaces, provider, documentation_url, supports_authenticated_extended_card,
        signatures, icon_url
    } each { skills, security } values { security_schemes }
);

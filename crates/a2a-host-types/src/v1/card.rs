use std::collections::BTreeMap;

use super::{SecurityRequirement, SecurityScheme};
use crate::{Metadata, Str};

object! {
    /// What an agent is, and how to reach it.
    pub struct AgentCard {
        /// A name for people.
        name: Str,
        /// What it does.
        description: Str,
        /// Where it is served, best first.
        supported_interfaces: Vec<AgentInterface>,
        /// The agent's own version.
        version: Str,
        /// The optional parts of the protocol that it serves.
        capabilities: AgentCapabilities,
        /// The media types that it takes.
        default_input_modes: Vec<Str>,
        /// The media types that it gives.
        default_output_modes: Vec<Str>,
        /// What it is good at.
        skills: Vec<AgentSkill>,
    } optional {
        /// Who runs it.
        provider: Option<AgentProvider>,
        /// Where to read more.
        documentation_url: Option<Str>,
        /// The ways to authenticate, by name.
        security_schemes: BTreeMap<Str, SecurityScheme>,
        /// The sets of schemes of which a request needs one.
        security_requirements: Vec<SecurityRequirement>,
        /// Signatures of the card.
        signatures: Vec<AgentCardSignature>,
        /// Its picture.
        icon_url: Option<Str>,
    }

    /// One binding and version, at one address.
    pub struct AgentInterface {
        /// The address.
        url: Str,
        /// `JSONRPC`, `HTTP+JSON`, `GRPC` or a URI.
        protocol_binding: Str,
        /// Such as `1.0`.
        protocol_version: Str,
    } optional {
        /// The value that requests must carry as their tenant.
        tenant: Str,
    }

    /// Who runs an agent.
    pub struct AgentProvider {
        /// Their site.
        url: Str,
        /// Their name.
        organization: Str,
    }

    /// The optional parts of the protocol that an agent serves.
    pub struct AgentCapabilities {} optional {
        /// Streams.
        streaming: Option<bool>,
        /// Webhooks.
        push_notifications: Option<bool>,
        /// Extensions.
        extensions: Vec<AgentExtension>,
        /// A fuller card for authenticated callers.
        extended_agent_card: Option<bool>,
    }

    /// An extension of the protocol.
    pub struct AgentExtension {
        /// Its identifier.
        uri: Str,
    } optional {
        /// How the agent uses it.
        description: Str,
        /// Whether clients must activate it.
        required: bool,
        /// Its settings.
        params: Option<Metadata>,
    }

    /// Something that an agent is good at.
    pub struct AgentSkill {
        /// Unique within the card.
        id: Str,
        /// A name for people.
        name: Str,
        /// What it does.
        description: Str,
        /// Keywords.
        tags: Vec<Str>,
    } optional {
        /// Prompts that use it.
        examples: Vec<Str>,
        /// The media types that it takes, if not the card's.
        input_modes: Vec<Str>,
        /// The media types that it gives, if not the card's.
        output_modes: Vec<Str>,
        /// The sets of schemes of which it needs one.
        security_requirements: Vec<SecurityRequirement>,
    }

    /// A detached JSON Web Signature (RFC 7515) of a card.
    pub struct AgentCardSignature {
        /// The protected header, in base64url.
        protected: Str,
        /// The signature, in base64url.
        signature: Str,
    } optional {
        /// The unprotected header.
        header: Option<Metadata>,
    }
}

impl AgentExtension {
    /// The URI by which a card says that a send with the same UUID as its `messageId` and the same content runs once,
    /// so that a client may repeat one whose reply was lost.
    pub const RETRIED_SENDS: &str = "urn:a2a-host:retried-sends:1";

    /// An optional extension with no settings.
    pub fn new(uri: impl Into<Str>, description: impl Into<Str>) -> Self {
        Self { uri: uri.into(), description: description.into(), ..Self::default() }
    }
}

impl AgentSkill {
    /// A skill whose id and only tag are its name.
    pub fn new(name: impl Into<Str>, description: impl Into<Str>) -> Self {
        let name = name.into();
        Self { id: name.clone(), tags: vec![name.clone()], name, description: description.into(), ..Self::default() }
    }
}

impl AgentInterface {
    /// The `protocol_binding` of JSON-RPC.
    pub const JSON_RPC: &str = "JSONRPC";
    /// The `protocol_binding` of REST.
    pub const REST: &str = "HTTP+JSON";
    /// The `protocol_binding` of gRPC.
    pub const GRPC: &str = "GRPC";

    /// An interface with no tenant.
    pub fn new(url: impl Into<Str>, binding: &str, version: crate::Version) -> Self {
        let protocol_version = version.as_str().into();
        Self { url: url.into(), protocol_binding: binding.into(), protocol_version, tenant: Str::default() }
    }
}

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::each;
pub use crate::v1::{AgentCardSignature, AgentExtension, AgentProvider, OAuthFlows};
use crate::{Str, Version, v1};

/// Schemes that are needed together: the scopes of each, by the scheme's name.
pub type SecurityRequirement = BTreeMap<Str, Vec<Str>>;

object! {
    /// What an agent is, and how to reach it.
    pub struct AgentCard {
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
        capabilities: AgentCapabilities,
        /// The media types that it takes.
        default_input_modes: Vec<Str>,
        /// The media types that it gives.
        default_output_modes: Vec<Str>,
        /// What it is good at.
        skills: Vec<AgentSkill>,
    } optional {
        /// The binding at `url`. The default is `JSONRPC`.
        preferred_transport: Str,
        /// Every interface.
        additional_interfaces: Vec<AgentInterface>,
        /// Who runs it.
        provider: Option<AgentProvider>,
        /// Where to read more.
        documentation_url: Option<Str>,
        /// The ways to authenticate, by name.
        security_schemes: BTreeMap<Str, SecurityScheme>,
        /// The sets of schemes of which a request needs one.
        security: Vec<SecurityRequirement>,
        /// Whether there is a fuller card for authenticated callers.
        supports_authenticated_extended_card: Option<bool>,
        /// Signatures of the card.
        signatures: Vec<AgentCardSignature>,
        /// Its picture.
        icon_url: Option<Str>,
        /// Not part of 0.3: the interfaces of a hybrid card, which 1.0 clients read.
        supported_interfaces: Vec<v1::AgentInterface>,
    }

    /// One binding, at one address.
    pub struct AgentInterface {
        /// The address.
        url: Str,
        /// `JSONRPC`, `HTTP+JSON` or `GRPC`.
        transport: Str,
    }

    /// The optional parts of the protocol that an agent serves.
    pub struct AgentCapabilities {} optional {
        /// Streams.
        streaming: Option<bool>,
        /// Webhooks.
        push_notifications: Option<bool>,
        /// A record of a task's past states.
        state_transition_history: Option<bool>,
        /// Extensions.
        extensions: Vec<AgentExtension>,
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
        security: Vec<SecurityRequirement>,
    }

    /// A key in a header, a query parameter or a cookie.
    pub struct ApiKeySecurityScheme {
        /// `header`, `query` or `cookie`.
        r#in: Str,
        /// The name of the header, parameter or cookie.
        name: Str,
    } optional {
        /// A description for people.
        description: Str,
    }
}

/// A way to authenticate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum SecurityScheme {
    /// A key in a header, a query parameter or a cookie.
    ApiKey(ApiKeySecurityScheme),
    /// The `Authorization` header.
    Http(v1::HttpAuthSecurityScheme),
    /// OAuth 2.0.
    Oauth2(Box<v1::OAuth2SecurityScheme>),
    /// OpenID Connect.
    OpenIdConnect(v1::OpenIdConnectSecurityScheme),
    /// A client certificate.
    #[serde(rename = "mutualTLS")]
    MutualTls(v1::MutualTlsSecurityScheme),
}

impl From<v1::SecurityScheme> for SecurityScheme {
    fn from(scheme: v1::SecurityScheme) -> Self {
        match scheme {
            v1::SecurityScheme::ApiKeySecurityScheme(v1::ApiKeySecurityScheme { location, name, description }) => {
                Self::ApiKey(ApiKeySecurityScheme { r#in: location, name, description })
            }
            v1::SecurityScheme::HttpAuthSecurityScheme(http) => Self::Http(http),
            v1::SecurityScheme::Oauth2SecurityScheme(mut oauth) => {
                oauth.flows.device_code = None;
                oauth.flows.authorization_code.iter_mut().for_each(|flow| flow.pkce_required = false);
                Self::Oauth2(oauth)
            }
            v1::SecurityScheme::OpenIdConnectSecurityScheme(oidc) => Self::OpenIdConnect(oidc),
            v1::SecurityScheme::MtlsSecurityScheme(tls) => Self::MutualTls(tls),
        }
    }
}

impl From<SecurityScheme> for v1::SecurityScheme {
    fn from(scheme: SecurityScheme) -> Self {
        match scheme {
            SecurityScheme::ApiKey(ApiKeySecurityScheme { r#in, name, description }) => {
                Self::ApiKeySecurityScheme(v1::ApiKeySecurityScheme { location: r#in, name, description })
            }
            SecurityScheme::Http(http) => Self::HttpAuthSecurityScheme(http),
            SecurityScheme::Oauth2(oauth) => {
                let (all, mut flows) = (oauth.flows.clone(), OAuthFlows::default());
                if all.authorization_code.is_some() {
                    flows.authorization_code = all.authorization_code;
                } else if all.client_credentials.is_some() {
                    flows.client_credentials = all.client_credentials;
                } else if all.implicit.is_some() {
                    flows.implicit = all.implicit;
                } else {
                    flows.password = all.password;
                }
                Self::Oauth2SecurityScheme(Box::new(v1::OAuth2SecurityScheme { flows, ..*oauth }))
            }
            SecurityScheme::OpenIdConnect(oidc) => Self::OpenIdConnectSecurityScheme(oidc),
            SecurityScheme::MutualTls(tls) => Self::MtlsSecurityScheme(tls),
        }
    }
}

impl From<v1::SecurityRequirement> for SecurityRequirement {
    fn from(requirement: v1::SecurityRequirement) -> Self {
        requirement.schemes.into_iter().map(|(name, scopes)| (name, scopes.list)).collect()
    }
}

impl From<SecurityRequirement> for v1::SecurityRequirement {
    fn from(requirement: SecurityRequirement) -> Self {
        Self { schemes: requirement.into_iter().map(|(name, list)| (name, v1::StringList { list })).collect() }
    }
}

impl From<v1::AgentSkill> for AgentSkill {
    fn from(skill: v1::AgentSkill) -> Self {
        let v1::AgentSkill { id, name, description, tags, examples, input_modes, output_modes, .. } = skill;
        let security = each(skill.security_requirements);
        Self { id, name, description, tags, examples, input_modes, output_modes, security }
    }
}

impl From<AgentSkill> for v1::AgentSkill {
    fn from(skill: AgentSkill) -> Self {
        let AgentSkill { id, name, description, tags, examples, input_modes, output_modes, security } = skill;
        Self { id, name, description, tags, examples, input_modes, output_modes, security_requirements: each(security) }
    }
}

impl AgentCard {
    /// The card that both generations read: 0.3, plus every interface under its 1.0 name.
    pub fn hybrid(card: v1::AgentCard) -> Self {
        Self {
            supported_interfaces: card.supported_interfaces.clone(),
            signatures: card.signatures.clone(),
            ..card.into()
        }
    }
}

impl From<v1::AgentCard> for AgentCard {
    fn from(card: v1::AgentCard) -> Self {
        let is_old = |interface: &v1::AgentInterface| interface.protocol_version.parse() == Ok(Version::V0_3);
        let mut interfaces = card.supported_interfaces;
        if interfaces.iter().any(is_old) {
            interfaces.retain(is_old);
        }
        let preferred = interfaces.first().cloned().unwrap_or_default();
        let old = |new: v1::AgentInterface| AgentInterface { url: new.url, transport: new.protocol_binding };
        let v1::AgentCapabilities { streaming, push_notifications, extensions, extended_agent_card } =
            card.capabilities;
        Self {
            name: card.name,
            description: card.description,
            url: preferred.url,
            protocol_version: preferred.protocol_version,
            version: card.version,
            capabilities: AgentCapabilities { streaming, push_notifications, extensions, ..Default::default() },
            default_input_modes: card.default_input_modes,
            default_output_modes: card.default_output_modes,
            skills: each(card.skills),
            preferred_transport: preferred.protocol_binding,
            additional_interfaces: interfaces.into_iter().map(old).collect(),
            provider: card.provider,
            documentation_url: card.documentation_url,
            security_schemes: card.security_schemes.into_iter().map(|(name, scheme)| (name, scheme.into())).collect(),
            security: each(card.security_requirements),
            supports_authenticated_extended_card: extended_agent_card,
            icon_url: card.icon_url,
            ..Self::default()
        }
    }
}

impl From<AgentCard> for v1::AgentCard {
    fn from(card: AgentCard) -> Self {
        let (mut supported_interfaces, mut signatures) = (card.supported_interfaces, card.signatures);
        if supported_interfaces.is_empty() {
            signatures.clear();
            let transport = Some(card.preferred_transport).filter(|transport| !transport.is_empty());
            let transport = transport.unwrap_or_else(|| v1::AgentInterface::JSON_RPC.into());
            for old in [AgentInterface { url: card.url, transport }].into_iter().chain(card.additional_interfaces) {
                let new = v1::AgentInterface::new(old.url, &old.transport, Version::V0_3);
                if !supported_interfaces.contains(&new) {
                    supported_interfaces.push(new);
                }
            }
        }
        let AgentCapabilities { streaming, push_notifications, extensions, .. } = card.capabilities;
        let extended_agent_card = card.supports_authenticated_extended_card;
        Self {
            name: card.name,
            description: card.description,
            supported_interfaces,
            version: card.version,
            capabilities: v1::AgentCapabilities { streaming, push_notifications, extensions, extended_agent_card },
            default_input_modes: card.default_input_modes,
            default_output_modes: card.default_output_modes,
            skills: each(card.skills),
            provider: card.provider,
            documentation_url: card.documentation_url,
            security_schemes: card.security_schemes.into_iter().map(|(name, scheme)| (name, scheme.into())).collect(),
            security_requirements: each(card.security),
            signatures,
            icon_url: card.icon_url,
        }
    }
}

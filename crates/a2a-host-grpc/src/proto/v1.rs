//! The field numbers of `lf.a2a.v1`.

use a2a_host_types::v1::{self, *};

use super::{Fault, Field, Value, fields};

enums!(Role, TaskState);

messages! {
    v1::Message { 1 message_id, 2 context_id, 3 task_id, 4 role, 5 parts, 6 metadata, 7 extensions, 8 reference_task_ids }
    Task { 1 id, 2 context_id, 3 status, 4 artifacts, 5 history, 6 metadata }
    TaskStatus { 1 state, 2 message, 3 timestamp }
    Artifact { 1 artifact_id, 2 name, 3 description, 4 parts, 5 metadata, 6 extensions }
    TaskStatusUpdateEvent { 1 task_id, 2 context_id, 3 status, 4 metadata }
    TaskArtifactUpdateEvent { 1 task_id, 2 context_id, 3 artifact, 4 append, 5 last_chunk, 6 metadata }

    SendMessageRequest { 1 tenant, 2 message, 3 configuration, 4 metadata }
    SendMessageConfiguration { 1 accepted_output_modes, 2 task_push_notification_config, 3 history_length, 4 return_immediately }
    GetTaskRequest { 1 tenant, 2 id, 3 history_length }
    ListTasksRequest {
        1 tenant, 2 context_id, 3 status, 4 page_size, 5 page_token, 6 history_length, 7 status_timestamp_after,
        8 include_artifacts
    }
    ListTasksResponse { 1 tasks, 2 next_page_token, 3 page_size, 4 total_size }
    CancelTaskRequest { 1 tenant, 2 id, 3 metadata }
    SubscribeToTaskRequest { 1 tenant, 2 id }
    TaskPushNotificationConfig { 1 tenant, 2 id, 3 task_id, 4 url, 5 token, 6 authentication }
    AuthenticationInfo { 1 scheme, 2 credentials }
    GetTaskPushNotificationConfigRequest { 1 tenant, 2 task_id, 3 id }
    ListTaskPushNotificationConfigsRequest { 1 task_id, 2 page_size, 3 page_token, 4 tenant }
    ListTaskPushNotificationConfigsResponse { 1 configs, 2 next_page_token }
    GetExtendedAgentCardRequest { 1 tenant }

    AgentCard {
        1 name, 2 description, 3 supported_interfaces, 4 provider, 5 version, 6 documentation_url, 7 capabilities,
        8 security_schemes, 9 security_requirements, 10 default_input_modes, 11 default_output_modes, 12 skills,
        13 signatures, 14 icon_url
    }
    AgentInterface { 1 url, 2 protocol_binding, 3 tenant, 4 protocol_version }
    AgentProvider { 1 url, 2 organization }
    AgentCapabilities { 1 streaming, 2 push_notifications, 3 extensions, 4 extended_agent_card }
    AgentExtension { 1 uri, 2 description, 3 required, 4 params }
    AgentSkill { 1 id, 2 name, 3 description, 4 tags, 5 examples, 6 input_modes, 7 output_modes, 8 security_requirements }
    AgentCardSignature { 1 protected, 2 signature, 3 header }

    SecurityRequirement { 1 schemes }
    StringList { 1 list }
    ApiKeySecurityScheme { 1 description, 2 location, 3 name }
    HttpAuthSecurityScheme { 1 description, 2 scheme, 3 bearer_format }
    OAuth2SecurityScheme { 1 description, 2 flows, 3 oauth2_metadata_url }
    OpenIdConnectSecurityScheme { 1 description, 2 open_id_connect_url }
    MutualTlsSecurityScheme { 1 description }
    OAuthFlows { 1 authorization_code, 2 client_credentials, 3 implicit, 4 password, 5 device_code }
    AuthorizationCodeOAuthFlow { 1 authorization_url, 2 token_url, 3 refresh_url, 4 scopes, 5 pkce_required }
    TokenOAuthFlow { 1 token_url, 2 refresh_url, 3 scopes }
    ImplicitOAuthFlow { 1 authorization_url, 2 refresh_url, 3 scopes }
    DeviceCodeOAuthFlow { 1 device_authorization_url, 2 token_url, 3 refresh_url, 4 scopes }
}

oneofs! {
    StreamResponse { 1 Task, 2 Message, 3 StatusUpdate, 4 ArtifactUpdate }
    Content { 1 Text, 2 Raw, 3 Url, 4 Data }
    SecurityScheme {
        1 ApiKeySecurityScheme, 2 HttpAuthSecurityScheme, 3 Oauth2SecurityScheme, 4 OpenIdConnectSecurityScheme,
        5 MtlsSecurityScheme
    }
}

/// The one message with fields beside its `oneof`.
impl super::Message for Part {
    fn write(&self, out: &mut Vec<u8>) {
        super::Message::write(&self.content, out);
        self.metadata.write_field(5, out);
        self.filename.write_field(6, out);
        self.media_type.write_field(7, out);
    }

    fn read(bytes: &[u8]) -> Result<Self, Fault> {
        let mut part = Self::from(Content::take(super::Wire::Bytes(bytes))?);
        fields(bytes, |tag, wire| match tag {
            5 => part.metadata.read_field(wire),
            6 => part.filename.read_field(wire),
            7 => part.media_type.read_field(wire),
            _ => Ok(()),
        })?;
        Ok(part)
    }
}

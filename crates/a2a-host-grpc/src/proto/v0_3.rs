//! The field numbers of `a2a.v1`, which is A2A 0.3. What it shares with 1.0 has the same numbers there.

use a2a_host_types::v0_3::{
    AgentCapabilities, AgentInterface, PushNotificationAuthenticationInfo, PushNotificationConfig,
    proto::{self, *},
};

use super::Fault;

enums!(TaskState);

messages! {
    proto::Message { 1 message_id, 2 context_id, 3 task_id, 4 role, 5 content, 6 metadata, 7 extensions }
    PartFields { 1 text, 2 file, 3 data, 4 metadata }
    FilePart { 1 file_with_uri, 2 file_with_bytes, 3 mime_type, 4 name }
    DataPart { 1 data }
    Task { 1 id, 2 context_id, 3 status, 4 artifacts, 5 history, 6 metadata }
    TaskStatus { 1 state, 2 message, 3 timestamp }
    Artifact { 1 artifact_id, 3 name, 4 description, 5 parts, 6 metadata, 7 extensions }
    TaskStatusUpdateEvent { 1 task_id, 2 context_id, 3 status, 4 r#final, 5 metadata }
    TaskArtifactUpdateEvent { 1 task_id, 2 context_id, 3 artifact, 4 append, 5 last_chunk, 6 metadata }

    SendMessageRequest { 1 message, 2 configuration, 3 metadata }
    SendMessageConfiguration { 1 accepted_output_modes, 2 push_notification, 3 history_length, 4 blocking }
    NamedRequest { 1 name, 2 history_length }
    CreateTaskPushNotificationConfigRequest { 1 parent, 2 config_id, 3 config }
    ListTaskPushNotificationConfigRequest { 1 parent, 2 page_size, 3 page_token }
    ListTaskPushNotificationConfigResponse { 1 configs, 2 next_page_token }
    TaskPushNotificationConfig { 1 name, 2 push_notification_config }
    PushNotificationConfig { 1 id, 2 url, 3 token, 4 authentication }
    PushNotificationAuthenticationInfo { 1 schemes, 2 credentials }

    AgentCard {
        1 name, 2 description, 3 url, 4 provider, 5 version, 6 documentation_url, 7 capabilities, 8 security_schemes,
        9 security, 10 default_input_modes, 11 default_output_modes, 12 skills, 13 supports_authenticated_extended_card,
        14 preferred_transport, 15 additional_interfaces, 16 protocol_version, 17 signatures, 18 icon_url
    }
    AgentInterface { 1 url, 2 transport }
    AgentCapabilities { 1 streaming, 2 push_notifications, 3 extensions }
    AgentSkill { 1 id, 2 name, 3 description, 4 tags, 5 examples, 6 input_modes, 7 output_modes, 8 security }
}

oneofs! {
    StreamResponse { 1 Task, 2 Message, 3 StatusUpdate, 4 ArtifactUpdate }
}

impl super::Message for Part {
    fn write(&self, out: &mut Vec<u8>) {
        super::Message::write(&PartFields::from(self.clone()), out);
    }

    fn read(bytes: &[u8]) -> Result<Self, Fault> {
        Ok(<PartFields as super::Message>::read(bytes)?.try_into()?)
    }
}

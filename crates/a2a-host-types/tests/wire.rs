//! Round trips of seeded random values, and the rules of reading.

use std::{fmt::Debug, sync::Arc};

use a2a_host_types::{Error, ErrorKind, Json, Metadata, Str, Timestamp, Version, json, v0_3, v1};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// Makes 1.0 values. With `shared`, only those that 0.3 can express too.
struct Random {
    rng: fastrand::Rng,
    shared: bool,
}

impl Random {
    fn text(&mut self) -> String {
        const PIECES: &[&str] = &["a", "Z", " ", "\"", "\\", "\n", "\u{0}", "é", "漢", "🦀", "{", "]", "\u{2028}"];
        self.many(12, |random| PIECES[random.rng.usize(..PIECES.len())]).concat()
    }

    fn name(&mut self) -> Str {
        format!("n{}", self.text()).into()
    }

    fn optional_name(&mut self) -> Str {
        self.maybe(Self::name).unwrap_or_default()
    }

    fn many<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.usize(..=most)).map(|_| make(self)).collect()
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.rng.bool().then(|| make(self))
    }

    fn value(&mut self, depth: u8) -> Value {
        match self.rng.u8(..if depth == 0 { 5 } else { 7 }) {
            0 => Value::Null,
            1 => self.rng.bool().into(),
            2 => self.rng.u64(..).into(),
            3 => (f64::from(self.rng.i32(..)) / 8.0).into(),
            4 => self.text().into(),
            5 => self.many(3, |random| random.value(depth - 1)).into(),
            _ => self.many(3, |random| (random.text(), random.value(depth - 1))).into_iter().collect(),
        }
    }

    fn metadata(&mut self) -> Option<Metadata> {
        self.maybe(|random| Metadata::default().with(&random.text(), random.value(2)))
    }

    fn part(&mut self) -> v1::Part {
        let (mut part, file) = match self.rng.u8(..4) {
            0 => (v1::Part::text(self.text()), false),
            1 => (v1::Part::data(self.value(3)), false),
            2 => (v1::Part::url(self.name()), true),
            _ => (v1::Part::raw(self.many(40, |random| random.rng.u8(..)), ""), true),
        };
        if file || !self.shared {
            part = part.named(self.optional_name()).typed(self.optional_name());
        }
        v1::Part { metadata: self.metadata(), ..part }
    }

    fn message(&mut self) -> v1::Message {
        v1::Message {
            message_id: self.name(),
            role: v1::Role::ALL[self.rng.usize(usize::from(self.shared)..3)],
            parts: self.many(3, Self::part),
            context_id: self.optional_name(),
            task_id: self.optional_name(),
            metadata: self.metadata(),
            extensions: self.many(2, Self::name),
            reference_task_ids: self.many(2, Self::name),
        }
    }

    fn artifact(&mut self) -> v1::Artifact {
        v1::Artifact {
            artifact_id: self.name(),
            parts: self.many(3, Self::part),
            name: self.optional_name(),
            description: self.optional_name(),
            metadata: self.metadata(),
            extensions: self.many(2, Self::name),
        }
    }

    fn status(&mut self) -> v1::TaskStatus {
        v1::TaskStatus {
            state: v1::TaskState::ALL[self.rng.usize(..v1::TaskState::ALL.len())],
            message: self.maybe(|random| Arc::new(random.message())),
            timestamp: self.maybe(|random| Timestamp::from_micros(random.rng.i64(..) >> random.rng.u8(..20))),
        }
    }

    fn event(&mut self) -> v1::StreamResponse {
        let (task_id, context_id, metadata) = (self.name(), self.name(), self.metadata());
        match self.rng.u8(..4) {
            0 => v1::StreamResponse::Message(Arc::new(self.message())),
            1 => v1::StreamResponse::Task(Arc::new(v1::Task {
                id: task_id,
                context_id,
                status: self.status(),
                artifacts: self.many(2, Self::artifact),
                history: self.many(2, |random| Arc::new(random.message())),
                metadata,
            })),
            2 => {
                let status = self.status();
                v1::StreamResponse::StatusUpdate(v1::TaskStatusUpdateEvent { task_id, context_id, status, metadata })
            }
            _ => v1::StreamResponse::ArtifactUpdate(v1::TaskArtifactUpdateEvent {
                task_id,
                context_id,
                artifact: self.artifact(),
                append: self.rng.bool(),
                last_chunk: self.rng.bool(),
                metadata,
            }),
        }
    }

    fn send(&mut self) -> v1::SendMessageRequest {
        let push = self.maybe(|random| v1::TaskPushNotificationConfig {
            id: random.optional_name(),
            token: random.optional_name(),
            authentication: random
                .maybe(|random| v1::AuthenticationInfo { scheme: random.name(), credentials: random.optional_name() }),
            ..v1::TaskPushNotificationConfig::new(random.name())
        });
        v1::SendMessageRequest {
            message: self.message(),
            tenant: if self.shared { Str::default() } else { self.optional_name() },
            configuration: v1::SendMessageConfiguration {
                accepted_output_modes: self.many(2, Self::name),
                task_push_notification_config: push.map(Box::new),
                history_length: self.maybe(|random| random.rng.i32(0..3)),
                return_immediately: self.rng.bool(),
            },
            metadata: self.metadata(),
        }
    }

    fn scheme(&mut self) -> v1::SecurityScheme {
        let (a, b, c) = (self.name(), self.name(), self.optional_name());
        let scopes = json!({&*a: b});
        let flows = [
            json!({"authorizationCode": {"authorizationUrl": a, "tokenUrl": b, "scopes": scopes, "pkceRequired": !self.shared}}),
            json!({"clientCredentials": {"tokenUrl": b, "scopes": scopes, "refreshUrl": c}}),
            json!({"implicit": {"authorizationUrl": a, "scopes": scopes}}),
            json!({"password": {"tokenUrl": b, "scopes": {}}}),
            json!({"deviceCode": {"deviceAuthorizationUrl": a, "tokenUrl": b, "scopes": scopes}}),
        ];
        let flows = &flows[self.rng.usize(..flows.len() - usize::from(self.shared))];
        let schemes = [
            json!({"apiKeySecurityScheme": {"location": "header", "name": a, "description": c}}),
            json!({"httpAuthSecurityScheme": {"scheme": a, "bearerFormat": c}}),
            json!({"oauth2SecurityScheme": {"flows": flows, "oauth2MetadataUrl": c}}),
            json!({"openIdConnectSecurityScheme": {"openIdConnectUrl": a}}),
            json!({"mtlsSecurityScheme": {"description": c}}),
        ];
        serde_json::from_value(schemes[self.rng.usize(..schemes.len())].clone()).unwrap()
    }

    fn requirement(&mut self) -> v1::SecurityRequirement {
        let scopes = |random: &mut Self| (random.name(), v1::StringList { list: random.many(2, Self::name) });
        v1::SecurityRequirement { schemes: self.many(2, scopes).into_iter().collect() }
    }

    fn card(&mut self) -> v1::AgentCard {
        let version = if self.shared { Version::V0_3 } else { Version::V1 };
        let interface = |binding| v1::AgentInterface::new(self.name(), binding, version);
        v1::AgentCard {
            supported_interfaces: ["GRPC", "JSONRPC"].map(interface).into(),
            name: self.name(),
            description: self.optional_name(),
            version: self.name(),
            capabilities: v1::AgentCapabilities {
                streaming: self.maybe(|random| random.rng.bool()),
                push_notifications: self.maybe(|random| random.rng.bool()),
                extended_agent_card: self.maybe(|random| random.rng.bool()),
                extensions: self.many(2, |random| v1::AgentExtension {
                    uri: random.name(),
                    description: random.optional_name(),
                    required: random.rng.bool(),
                    params: random.metadata(),
                }),
            },
            default_input_modes: self.many(2, Self::name),
            default_output_modes: self.many(2, Self::name),
            skills: self.many(2, |random| v1::AgentSkill {
                examples: random.many(2, Self::name),
                input_modes: random.many(2, Self::name),
                security_requirements: random.many(2, Self::requirement),
                ..v1::AgentSkill::new(random.name(), random.name())
            }),
            provider: self.maybe(|random| v1::AgentProvider { url: random.name(), organization: random.name() }),
            documentation_url: self.maybe(Self::name),
            security_schemes: self.many(3, |random| (random.name(), random.scheme())).into_iter().collect(),
            security_requirements: self.many(2, Self::requirement),
            signatures: Vec::new(),
            icon_url: self.maybe(Self::name),
        }
    }
}

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let bytes = json::to_vec(value);
    assert_eq!(bytes, serde_json::to_vec(value).unwrap());
    json::parse(json::check(&bytes).unwrap()).unwrap()
}

fn round_trips<New, Old>(make: fn(&mut Random) -> New)
where
    New: Serialize + DeserializeOwned + Clone + PartialEq + Debug + From<Old>,
    Old: Serialize + DeserializeOwned + PartialEq + Debug + From<New>,
{
    for seed in 0..400 {
        let any = make(&mut Random { rng: fastrand::Rng::with_seed(seed), shared: false });
        assert_eq!(through_json(&any), any, "seed {seed}");
        let old = Old::from(any);
        assert_eq!(through_json(&old), old, "seed {seed}");

        let shared = make(&mut Random { rng: fastrand::Rng::with_seed(seed), shared: true });
        assert_eq!(New::from(through_json(&Old::from(shared.clone()))), shared, "seed {seed}");
    }
}

#[test]
fn events_round_trip() {
    round_trips::<_, v0_3::Event>(Random::event);
}

#[test]
fn sends_round_trip() {
    round_trips::<_, v0_3::MessageSendParams>(Random::send);
}

#[test]
fn cards_round_trip() {
    round_trips::<_, v0_3::AgentCard>(Random::card);
}

#[test]
fn states_keep_their_meaning_in_0_3() {
    for &state in &v1::TaskState::ALL[1..] {
        let old = v0_3::TaskState::from(state).as_str();
        assert_eq!(format!("TASK_STATE_{}", old.to_uppercase().replace('-', "_")), state.as_str());
    }
}

#[test]
fn reading_is_lenient() {
    let message: v1::Message = json::parse(
        r#"{"message_id": "m", "role": 1, "contextId": null, "extra": [1], "_parts": 7,
            "parts": [{"raw": "-_8", "media_type": "x/y", "data": null}, {"raw": "+/8="}, {"data": null}]}"#,
    )
    .unwrap();
    let parts = json!([{"raw": "+/8=", "mediaType": "x/y"}, {"raw": "+/8="}, {"data": null}]);
    assert_eq!(json!(message), json!({"messageId": "m", "role": "ROLE_USER", "parts": parts}));
}

#[test]
fn data_comes_back_value_for_value_on_one_line() {
    let part: v1::Part =
        json::parse("{\"data\": {\r\n  \"n\": 123456789012345678901234567890,\n  \"s\": \" a \", \"x\": 1.10\n}}")
            .unwrap();
    let expected = r#"{"data":{"n": 123456789012345678901234567890,"s": " a ", "x": 1.10}}"#;
    assert_eq!(serde_json::to_string(&part).unwrap(), expected);
    let merged = Metadata::try_from(part.as_data().unwrap().clone()).unwrap().with("k", 1);
    assert_eq!(merged.get::<Json>("n").unwrap().as_str(), "123456789012345678901234567890");
}

#[test]
fn errors_name_the_field() {
    let field = |text| json::parse::<v1::SendMessageRequest>(text).unwrap_err().field().map(str::to_owned);
    assert_eq!(field(r#"{"message": {"parts": [{"text": "a"}, {}]}}"#).unwrap(), "message.parts[1]");
    assert_eq!(field(r#"{"message": {"parts": [{"text": "a", "url": "b"}]}}"#).unwrap(), "message.parts[0]");
    assert_eq!(field(r#"{"message": {"parts": [{"raw": "!"}]}}"#).unwrap(), "message.parts[0].raw");
    assert_eq!(field(r#"{"message": {"role": "user"}}"#).unwrap(), "message.role");
    assert_eq!(field(r#"{"message": {"metadata": []}}"#).unwrap(), "message.metadata");
    assert_eq!(field(r#"["by position"]"#).unwrap(), "params");
    assert_eq!(field(r#"{"message": 1, "#), None);
}

#[test]
fn nesting_has_a_limit_that_strings_do_not_count_towards() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(json::check(format!("[{0},{0}]", nested(json::MAX_DEPTH - 1)).as_bytes()).is_ok());
    assert!(json::check(format!(r#"["\\", "\"{}"]"#, nested(500)).as_bytes()).is_ok());
    assert!(json::check(nested(json::MAX_DEPTH + 1).as_bytes()).unwrap_err().message().contains("100 levels"));
}

#[test]
fn times_are_written_in_utc() {
    let written = |text: &str| json!(text.parse::<Timestamp>().unwrap());
    assert_eq!(written("2027-01-02T03:04:05Z"), "2027-01-02T03:04:05.000Z");
    assert_eq!(written("2027-01-02T03:04:05.123456+01:00"), "2027-01-02T02:04:05.123456Z");
    assert_eq!(written("2027-01-02T03:04:05.5"), "2027-01-02T03:04:05.500Z");
}

#[test]
fn the_error_table_is_the_specifications() {
    let row = |kind: ErrorKind| (kind.json_rpc_code(), kind.grpc_status().1, kind.http_status());
    assert_eq!(row(ErrorKind::TaskNotFound), (-32001, "NOT_FOUND", 404));
    assert_eq!(row(ErrorKind::TaskNotCancelable), (-32002, "FAILED_PRECONDITION", 400));
    assert_eq!(row(ErrorKind::ContentTypeNotSupported), (-32005, "INVALID_ARGUMENT", 400));
    assert_eq!(row(ErrorKind::InvalidAgentResponse), (-32006, "INTERNAL", 500));
    assert_eq!(row(ErrorKind::VersionNotSupported), (-32009, "FAILED_PRECONDITION", 400));
    let error = Error::invalid("message.parts", "is empty").to_json_rpc();
    assert_eq!(error["data"][1]["fieldViolations"][0]["field"], "message.parts");
}

#[test]
fn schemas_describe_the_wire() {
    let new = json!(schemars::schema_for!(v1::Message));
    assert_eq!(new["required"], json!(["messageId", "role", "parts"]));
    assert_eq!(new["properties"]["referenceTaskIds"]["items"]["type"], "string");
    assert_eq!(new["$defs"]["Part"]["oneOf"].as_array().unwrap().len(), 4);
    let old = json!(schemars::schema_for!(v0_3::TaskStatusUpdateEvent));
    assert_eq!(old["required"], json!(["kind", "taskId", "contextId", "status", "final"]));
    assert_eq!(old["properties"]["kind"]["oneOf"][0]["const"], "status-update");
}

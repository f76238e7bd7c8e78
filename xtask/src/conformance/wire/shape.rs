//! Checks JSON against the protocol's messages: names, types and required fields.

use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, FieldDescriptor, Kind, MessageDescriptor, MethodDescriptor};
use serde_json::Value;

static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let folder = crate::shell::repo("xtask/src/conformance/wire");
    let mut compiler = protox::Compiler::new([folder]).expect("the folder exists");
    compiler.open_file("a2a_0_3.proto").expect("the protos compile").descriptor_pool()
});

/// An operation, by its 1.0 name.
pub fn method(name: &str, old: bool) -> MethodDescriptor {
    let service = POOL.get_service_by_name(if old { "a2a.v1.A2AService" } else { "lf.a2a.v1.A2AService" });
    service.and_then(|service| service.methods().find(|method| method.name() == name)).expect("the operation exists")
}

fn required(message: &MessageDescriptor) -> &'static [&'static str] {
    match message.full_name().strip_prefix("lf.a2a.v1.").unwrap_or_default() {
        "Task" => &["id", "status"],
        "TaskStatus" => &["state"],
        "Message" => &["messageId", "role", "parts"],
        "Artifact" => &["artifactId", "parts"],
        "StatusUpdate" => &["taskId", "contextId", "status"],
        "ArtifactUpdate" => &["taskId", "contextId", "artifact"],
        "Webhook" => &["url"],
        "AgentCard" => &[
            "name",
            "description",
            "supportedInterfaces",
            "version",
            "capabilities",
            "defaultInputModes",
            "defaultOutputModes",
            "skills",
        ],
        "Interface" => &["url", "protocolBinding", "protocolVersion"],
        "Skill" => &["id", "name", "description", "tags"],
        _ => &[],
    }
}

/// Adds to `problems` all that is wrong with `value` as the ProtoJSON of `message`.
pub fn check(message: &MessageDescriptor, value: &Value, path: &str, problems: &mut Vec<String>) {
    let sound = match (message.full_name(), value) {
        ("google.protobuf.Value", _) | ("google.protobuf.Struct", Value::Object(_)) => true,
        ("google.protobuf.Timestamp", time) => {
            time.as_str().is_some_and(|time| time.ends_with('Z') && time.find('T') == Some(10))
        }
        (_, Value::Object(fields)) => {
            let set = |name: &str| fields.get(name).is_some_and(|value| !value.is_null());
            let missing =
                required(message).iter().filter(|name| !set(name) || value[name].as_array().is_some_and(Vec::is_empty));
            problems.extend(missing.map(|name| format!("{path}.{name} is missing")));
            for oneof in message.oneofs().filter(|oneof| !oneof.is_synthetic()) {
                if oneof.fields().filter(|field| fields.contains_key(field.json_name())).count() != 1 {
                    problems.push(format!("{path} needs exactly one {}", oneof.name()));
                }
            }
            for (name, value) in fields.iter().filter(|(name, _)| set(name)) {
                match message.get_field_by_json_name(name) {
                    Some(field) => check_field(&field, value, &format!("{path}.{name}"), problems),
                    None => problems.push(format!("{path}.{name} is not a field")),
                }
            }
            true
        }
        _ => false,
    };
    problems.extend((!sound).then(|| format!("{path} is not a {}: {value:.80}", message.name())));
}

fn check_field(field: &FieldDescriptor, value: &Value, path: &str, problems: &mut Vec<String>) {
    let (kind, items): (_, Vec<_>) = match (field.kind(), value) {
        (Kind::Message(entry), Value::Object(map)) if field.is_map() => {
            (entry.map_entry_value_field().kind(), map.values().collect())
        }
        (kind, Value::Array(items)) if field.is_list() => (kind, items.iter().collect()),
        _ if field.is_list() || field.is_map() => return problems.push(format!("{path} is not a collection")),
        (kind, one) => (kind, vec![one]),
    };
    for item in items {
        let sound = match &kind {
            Kind::Message(message) => {
                check(message, item, path, problems);
                true
            }
            Kind::Enum(values) => item.as_str().is_some_and(|name| values.get_value_by_name(name).is_some()),
            Kind::Bool => item.is_boolean(),
            Kind::Int32 => item.is_i64(),
            _ => item.is_string(),
        };
        problems.extend((!sound).then(|| format!("{path} has the wrong type or value: {item:.80}")));
    }
}

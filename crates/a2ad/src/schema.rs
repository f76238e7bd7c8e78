//! `a2ad schema`: the config file's JSON Schema, from the options themselves.

use clap::{Arg, ArgAction, Args, Command};
use serde_json::{Map, Value, json};

use crate::options::Serve;

pub fn of_config() -> Value {
    let serve = Serve::augment_args(Command::new("serve"));
    let keys = serve.get_arguments().filter_map(|option| Some((option.get_long()?.to_owned(), of_option(option))));
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The config file of a2ad",
        "type": "object",
        "properties": keys.filter(|(key, _)| key != "config").collect::<Map<_, _>>(),
        "additionalProperties": false,
    })
}

fn of_option(option: &Arg) -> Value {
    let choices: Vec<_> = option.get_possible_values().iter().map(|choice| choice.get_name().to_owned()).collect();
    let mut schema = match option.get_value_names().map(|names| names[0].as_str()) {
        _ if choices.iter().any(|choice| choice == "true") => json!({"type": "boolean"}),
        _ if !choices.is_empty() => json!({"enum": choices}),
        Some("N") => json!({"type": "integer", "minimum": 1}),
        // A number of bytes, or a time of zero.
        Some("SIZE" | "TIME") => json!({"type": ["string", "integer"]}),
        _ => json!({"type": "string"}),
    };
    if matches!(option.get_action(), ArgAction::Append) {
        schema = json!({"anyOf": [schema, {"type": "array", "items": schema}]});
    }
    schema["description"] = option.get_help().map(ToString::to_string).into();
    if let [default] = option.get_default_values() {
        let default = default.to_string_lossy();
        schema["default"] = default.parse::<bool>().map_or(default.into(), Value::from);
    }
    schema
}

//! Layers the flags over the variables, and those over the config file.
//!
//! The file's values become the options' defaults, so all three layers go through the same parsers.

use std::path::{Path, PathBuf};

use a2a_host::BoxError;
use clap::{Arg, ArgAction, ArgMatches, Command, Parser, parser::ValueSource};
use toml::de::{DeTable, DeValue};

use crate::options::AGENTS;

pub fn parse<Cli: Parser>() -> Result<Cli, BoxError> {
    let of_a_server = ["serve", "check"];
    let with_variables = |command: Command, name| command.mut_subcommand(name, |serve| serve.mut_args(with_variable));
    let mut command = of_a_server.into_iter().fold(Cli::command(), with_variables);
    let given = command.clone().get_matches();
    if let Some((name, given)) = given.subcommand().filter(|(name, _)| of_a_server.contains(name)) {
        let file = given.get_one::<PathBuf>("config");
        let serve = command.find_subcommand("serve").expect("it is declared");
        let settings = file.map(|file| read(file, serve)).transpose()?.unwrap_or_default();
        command = command.mut_subcommand(name, |serve| layer(serve, settings, given));
    }
    Ok(Cli::from_arg_matches(&command.get_matches())?)
}

/// An empty variable counts as not set.
fn with_variable(option: Arg) -> Arg {
    let name = format!("A2AD_{}", option.get_id().as_str().to_uppercase());
    let set = std::env::var_os(&name).is_some_and(|value| !value.is_empty());
    if set { option.env(name).hide_env(true) } else { option }
}

fn layer(mut serve: Command, settings: Vec<(String, Vec<String>)>, given: &ArgMatches) -> Command {
    // The agent is one choice, so the highest layer that makes it hides the others' choices.
    let chosen = |source| AGENTS.iter().any(|agent| given.value_source(agent) == Some(source));
    if chosen(ValueSource::CommandLine) {
        serve = AGENTS.iter().fold(serve, |serve, agent| serve.mut_arg(agent, |option| option.env(None)));
    }
    let hidden =
        |id: &str| AGENTS.contains(&id) && (chosen(ValueSource::CommandLine) || chosen(ValueSource::EnvVariable));
    let settings = settings.into_iter().filter(|(id, _)| !hidden(id));
    settings.fold(serve, |serve, (id, values)| serve.mut_arg(id, |option| option.default_values(values)))
}

/// A file in UTF-8, or in whatever its byte order mark says.
pub fn read_text(file: &Path) -> Result<String, String> {
    let bytes = std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(format!("cannot read {}: it is not UTF-8", file.display())),
    }
}

/// The file's settings, each as an option's id and its values.
fn read(file: &Path, serve: &Command) -> Result<Vec<(String, Vec<String>)>, String> {
    let text = read_text(file)?;
    if file.extension().is_some_and(|end| end.eq_ignore_ascii_case("yml") || end.eq_ignore_ascii_case("yaml")) {
        return crate::cordis::settings(&text).map_err(|problem| format!("{}: {problem}", file.display()));
    }
    // The line itself is not shown, since it may hold a secret.
    let at = |offset: usize, problem: &str| {
        let line = 1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count();
        format!("{}, line {line}: {problem}", file.display())
    };
    let table = DeTable::parse(&text).map_err(|error| at(error.span().unwrap_or_default().start, error.message()))?;
    let mut entries: Vec<_> = table.get_ref().iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let mut settings: Vec<(String, Vec<String>)> = Vec::new();
    for (key, value) in entries {
        let (name, id) = (key.get_ref(), key.get_ref().to_lowercase().replace('-', "_"));
        let option = serve.get_arguments().find(|option| *option.get_id() == id && id != "config");
        let values = match option {
            None => Err(format!("{name:?} is not an option; {}", advice(&id.replace('_', "-"), serve))),
            Some(_) if settings.iter().any(|(earlier, _)| *earlier == id) => Err(format!("{name} is set twice")),
            Some(option) => values(option, value.get_ref(), file).map_err(|problem| format!("{name}: {problem}")),
        };
        settings.push((id, values.map_err(|problem| at(key.span().start, &problem))?));
    }
    Ok(settings)
}

fn advice(misspelt: &str, serve: &Command) -> String {
    let keys = serve.get_arguments().filter_map(Arg::get_long).filter(|key| *key != "config");
    match keys.map(|key| (strsim::damerau_levenshtein(key, misspelt), key)).min() {
        Some((1..=2, key)) => format!("did you mean {key}?"),
        _ => "`a2ad serve --help` lists them".into(),
    }
}

fn values(option: &Arg, value: &DeValue, file: &Path) -> Result<Vec<String>, String> {
    let items = match value {
        DeValue::Array(items) if matches!(option.get_action(), ArgAction::Append) => {
            items.iter().map(|item| item.get_ref()).collect()
        }
        one => vec![one],
    };
    let text = |item: &DeValue| match item {
        DeValue::String(text) => Ok(beside(file, option, text)),
        DeValue::Boolean(flag) => Ok(flag.to_string()),
        DeValue::Integer(number) => Ok(number.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        other => Err(format!("expected one value, not this {}", other.type_str())),
    };
    let values = items.into_iter().map(text).collect::<Result<Vec<_>, _>>()?;
    for value in &values {
        let alone = Command::new("config").arg(option.clone().env(None).action(ArgAction::Set).default_value(None));
        let flag = format!("--{}={value}", option.get_long().unwrap_or_default());
        if let Err(error) = alone.try_get_matches_from(["config", &flag]) {
            return Err(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned());
        }
    }
    Ok(values)
}

/// A relative path in the file starts from the file's folder.
fn beside(file: &Path, option: &Arg, value: &str) -> String {
    let resolve = |path| file.with_file_name("").join(path).to_string_lossy().into_owned();
    let is_path = option.get_value_names().is_some_and(|names| names[0] == "FILE" || names[0] == "DIR");
    match value.split_once(':') {
        Some((scheme, path)) if option.get_id() == "store" && scheme.eq_ignore_ascii_case("redb") => {
            format!("redb:{}", resolve(path))
        }
        _ if is_path => resolve(value),
        _ => value.to_owned(),
    }
}

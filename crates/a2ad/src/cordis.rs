//! Reads dsh-a2a's entry in a `cordis.patch.yml` as options.

use url::Url;

use crate::yaml::Node;

/// Every key, with its default.
const KEYS: [(&str, &str); 19] = [
    ("enabled", "false"),
    ("host", "127.0.0.1"),
    ("port", "41241"),
    ("basePath", "/a2a"),
    ("cwd", ""),
    ("agent.provider", ""),
    ("agent.model", ""),
    ("agent.preset", ""),
    ("card.name", "dsh-a2a-agent"),
    ("card.description", "DeepSeek Harness agent over A2A"),
    ("card.version", "0.1.0"),
    ("card.publicUrl", ""),
    ("taskStore", "memory"),
    ("redis.url", "redis://127.0.0.1:6379"),
    ("redis.keyPrefix", "a2a"),
    ("redis.ttlSeconds", "86400"),
    ("gcs.bucket", ""),
    ("gcs.prefix", "tasks"),
    ("gcs.keyFilename", ""),
];

/// The keys that are an option under another name.
const RENAMED: [(&str, &str); 9] = [
    ("basePath", "base_path"),
    ("cwd", "cwd"),
    ("agent.provider", "provider"),
    ("agent.model", "model"),
    ("agent.preset", "preset"),
    ("card.name", "name"),
    ("card.description", "description"),
    ("card.version", "card_version"),
    ("card.publicUrl", "public_url"),
];

/// The values that are set, by their keys as [`KEYS`] spells them.
#[derive(Default)]
struct Config(Vec<(&'static str, String)>);

/// The file's settings, each as an option's id and its values.
pub fn settings(text: &str) -> Result<Vec<(String, Vec<String>)>, String> {
    let mut config = Config::default();
    if let Some(node) = entry(&Node::parse(text)?)? {
        config.read("", node)?;
    }
    match &*config.get("enabled").to_ascii_lowercase() {
        "true" => {}
        "false" => return Err("dsh-a2a is not enabled, so there is nothing to serve; set `enabled: true`".into()),
        _ => return Err("enabled must be true or false".into()),
    }
    let port: u16 = config.get("port").parse().map_err(|_| "port must be a number up to 65535")?;
    let host = config.get("host");
    let listen =
        if host.parse::<std::net::Ipv6Addr>().is_ok() { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    let mut settings = vec![("dsh", "true".into()), ("style", "conversation".into()), ("listen", listen)];
    settings.extend(RENAMED.map(|(key, option)| (option, config.get(key).to_owned())));
    match &*config.get("taskStore").to_ascii_lowercase() {
        "memory" => settings.push(("store", "memory".into())),
        "redis" => {
            let seconds = config.get("redis.ttlSeconds").parse::<std::num::NonZeroU32>();
            settings.push((
                "retention",
                format!("{}s", seconds.map_err(|_| "redis.ttlSeconds must be a whole number above zero")?),
            ));
            let mut url = Url::parse(config.get("redis.url")).map_err(|error| format!("redis.url: {error}"))?;
            url.query_pairs_mut().append_pair("prefix", config.get("redis.keyPrefix"));
            settings.extend(["store", "import_dsh_a2a"].map(|option| (option, url.to_string())));
        }
        "gcs" if config.get("gcs.bucket").is_empty() => return Err("taskStore: gcs needs gcs.bucket".into()),
        "gcs" => {
            let mut url = Url::parse(&format!("gs://{}", config.get("gcs.bucket")))
                .map_err(|error| format!("gcs.bucket: {error}"))?;
            url.set_path(&config.get("gcs.prefix").replace('%', "%25"));
            if let Some(file) = Some(config.get("gcs.keyFilename")).filter(|file| !file.is_empty()) {
                url.query_pairs_mut().append_pair("application_credentials", file);
            }
            settings.extend(["store", "import_dsh_a2a"].map(|option| (option, url.to_string())));
        }
        other => return Err(format!("taskStore: {other} is not supported; use memory, redis or gcs")),
    }
    Ok(settings
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(id, value)| (id.into(), vec![value]))
        .collect())
}

/// The entry's `config`, after the rows that change it by its id.
fn entry(file: &Node) -> Result<Option<&Node>, String> {
    let is_ours = |row: &&Node| matches!(row.text("name"), Some("@amaster.ai/dsh-a2a" | "dsh-a2a"));
    let rows = file.items().iter().flat_map(|row| row.get("insert").map_or(std::slice::from_ref(row), Node::items));
    let rows: Vec<_> = rows.collect();
    // Installing the plugin inserts it with this id, so a profile may only change it.
    let id = rows.iter().copied().find(is_ours).map_or(Some("a2a"), |row| row.text("id"));
    let (ours, others): (Vec<&Node>, Vec<_>) =
        rows.iter().partition(|row| is_ours(row) || (id.is_some() && row.text("id") == id));
    if ours.is_empty() {
        return Err("it has no entry named @amaster.ai/dsh-a2a, so there is nothing to serve".into());
    }
    if ours.iter().any(|row| row.text("id") != id) {
        return Err("it has more than one entry for dsh-a2a; give each server a file of its own".into());
    }
    match ours.iter().rev().find_map(|row| row.get("disabled")) {
        None => {}
        Some(Node::Text(text)) if text.is_empty() || text == "false" => {}
        Some(_) => return Err("dsh-a2a's entry has `disabled` set, so there is nothing to serve".into()),
    }
    if !others.is_empty() {
        let names: Vec<_> = others.iter().filter_map(|row| row.text("name").or(row.text("id"))).collect();
        tracing::warn!("other plugins' entries are not applied; pass those that dsh needs with --dsh-patch: {names:?}");
    }
    Ok(ours.iter().rev().find_map(|row| row.get("config")))
}

impl Config {
    fn read(&mut self, path: &str, node: &Node) -> Result<(), String> {
        let key = KEYS.iter().map(|(key, _)| *key).find(|key| key.eq_ignore_ascii_case(path));
        let is_section = ["", "agent", "card", "redis", "gcs"].iter().any(|name| name.eq_ignore_ascii_case(path));
        match (node, key) {
            _ if key.is_none() && !is_section => Err(format!("the key {path} is not supported; remove it")),
            (Node::Script, _) => {
                Err(format!("{path} is JavaScript (!!js), which is not run; write its value, or use a flag"))
            }
            (Node::Text(text), _) if text.is_empty() => Ok(()),
            (Node::Text(_), Some(key)) if self.0.iter().any(|(set, _)| *set == key) => {
                Err(format!("{key} is set twice"))
            }
            (Node::Text(text), Some(key)) => {
                self.0.push((key, text.clone()));
                Ok(())
            }
            (Node::Map(entries), None) => entries
                .iter()
                .try_for_each(|(name, node)| self.read(format!("{path}.{name}").trim_start_matches('.'), node)),
            (Node::Fraction, Some(key)) => Err(format!("{key} reads as a fraction; put it in quotes")),
            (_, Some(key)) => Err(format!("{key} must be one value")),
            (_, None) => Err(format!("config {path} must hold keys")),
        }
    }

    fn get(&self, key: &str) -> &str {
        let set = self.0.iter().map(|(key, value)| (*key, value.as_str()));
        set.chain(KEYS).find(|(name, _)| *name == key).expect("the key is in the table").1
    }
}

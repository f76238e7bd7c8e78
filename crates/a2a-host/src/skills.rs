//! Skills in `SKILL.md` files.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{BoxError, types::v1::AgentSkill};

/// Far past any real skill, which a model has to read.
const LARGEST: u64 = 4 << 20;

/// One `SKILL.md`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Skill {
    /// The `name` of its front matter.
    pub name: String,
    /// The `description` of its front matter, which may be empty.
    pub description: String,
    /// What follows the front matter.
    pub instructions: String,
    /// The file.
    pub path: PathBuf,
}

/// The skills under some folders, read once.
#[derive(Clone, Debug, Default)]
pub struct Skills(pub Vec<Skill>);

impl Skills {
    /// Reads every `SKILL.md` below the roots, following links but not entering `node_modules` or `.git`. Within a root
    /// the shallowest comes first, and the first of a name wins. A file that is no skill is logged and left out.
    pub fn load(roots: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self, BoxError> {
        let mut skills = Vec::<Skill>::new();
        for root in roots {
            let root = root.as_ref();
            root.read_dir().map_err(|error| format!("cannot read the skills in {}: {error}", root.display()))?;
            let walk = WalkDir::new(root).follow_links(true).into_iter();
            let walk = walk.filter_entry(|it| {
                it.depth() == 0 || !matches!(it.file_name().to_str(), Some("node_modules" | ".git"))
            });
            let found = walk
                .filter_map(|entry| entry.inspect_err(|error| tracing::warn!(%error, "cannot look for skills")).ok());
            let mut files: Vec<_> = found
                .filter(|it| it.file_type().is_file() && it.file_name().eq_ignore_ascii_case("SKILL.md"))
                .collect();
            files.sort_by(|a, b| (a.depth(), a.path().as_os_str()).cmp(&(b.depth(), b.path().as_os_str())));
            for file in files {
                match read(file.path()) {
                    Ok(skill) if skills.iter().all(|known| known.name != skill.name) => skills.push(skill),
                    Ok(skill) => {
                        tracing::warn!("left out {}: another skill is named {:?}", file.path().display(), skill.name)
                    }
                    Err(why) => tracing::warn!("left out {}: {why}", file.path().display()),
                }
            }
        }
        Ok(Self(skills))
    }

    /// Keeps only the skills with these names. A name that none has is logged.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Self {
        for name in names.iter().map(AsRef::as_ref).filter(|name| self.0.iter().all(|skill| skill.name != *name)) {
            tracing::warn!("no skill is named {name:?}");
        }
        self.0.retain(|skill| names.iter().any(|name| name.as_ref() == skill.name));
        self
    }

    /// For [`Profile::skills`](crate::Profile::skills).
    pub fn for_card(&self) -> Vec<AgentSkill> {
        let listed = |skill: &Skill| {
            // The specification wants a description.
            let description = if skill.description.is_empty() { &skill.name } else { &skill.description };
            AgentSkill { id: (*skill.name).into(), ..AgentSkill::new(&*skill.name, &**description) }
        };
        self.0.iter().map(listed).collect()
    }

    /// Adds the tool `skill`, which returns a skill's instructions.
    #[cfg(feature = "mcp")]
    pub fn offer(self, mcp: crate::mcp::Mcp) -> crate::mcp::Mcp {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        struct Load {
            /// The skill's name.
            name: String,
        }
        let list: String = self.0.iter().map(|skill| format!("\n- {}: {}", skill.name, skill.description)).collect();
        let description = format!("Loads the instructions of a skill. The skills:{list}");
        mcp.tool("skill", &description, move |Load { name }| {
            let found = self.0.iter().find(|skill| skill.name == name).map(|skill| skill.instructions.clone());
            std::future::ready(found.ok_or_else(|| format!("No skill is named {name:.100?}. The skills:{list}").into()))
        })
    }
}

fn read(path: &Path) -> Result<Skill, BoxError> {
    if path.metadata()?.len() > LARGEST {
        return Err(format!("it is larger than the limit of {LARGEST} bytes").into());
    }
    let bytes = std::fs::read(path)?;
    let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else { return Err("it is not UTF-8".into()) };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut lines, is_fence) = (text.trim_start().lines(), |line: &str| line.trim_end() == "---");
    if !lines.next().is_some_and(is_fence) || !lines.clone().any(is_fence) {
        return Err("it has no front matter between two lines of ---".into());
    }
    let front: Vec<_> = lines.by_ref().take_while(|line| !is_fence(line)).collect();
    let (name, instructions) = (field(&front, "name"), lines.collect::<Vec<_>>().join("\n").trim().into());
    if name.is_empty() {
        return Err("its front matter has no name".into());
    }
    Ok(Skill { name, description: field(&front, "description"), instructions, path: path.into() })
}

/// One key's text. Each key is read alone, so that another's faults do not matter.
fn field(front: &[&str], name: &str) -> String {
    let is_key = |line: &str| {
        line.split_once(':').is_some_and(|(key, _)| key.trim_end().trim_matches(['"', '\'']).eq_ignore_ascii_case(name))
    };
    let mut lines = front.iter().copied().skip_while(|line| !is_key(line));
    let first = lines.next().into_iter();
    let entry: Vec<_> =
        first.chain(lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']))).collect();
    let entry = entry.join("\n");
    match serde_saphyr::from_str::<BTreeMap<String, Option<String>>>(&entry) {
        Ok(read) => read.into_values().flatten().collect::<String>().trim().into(),
        // `description: Use when: …` is not YAML, but is common.
        Err(_) => entry.split_once(':').unwrap_or_default().1.split_whitespace().collect::<Vec<_>>().join(" "),
    }
}

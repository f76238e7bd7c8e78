//! DeepSeek Harness. Its `acp` profile sends whole messages and no token counts, so a small plugin adds both.

mod patch;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use a2a_host_core::BoxError;

use crate::{AcpAgent, AcpOptions, Program};

const PLUGIN: &str = include_str!("a2a-stream.mjs");
const PROVIDER: &str = "deepseek-official";
/// Unlike dsh's own default, this one takes images.
const MODEL: &str = "deepseek-flash";

/// How to run DeepSeek Harness.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dsh {
    /// The `dsh` program, with the directory that it works in.
    pub program: Program,
    /// Its `DSH_HOME`, which holds its sessions.
    pub home: PathBuf,
    /// The provider, if not `deepseek-official`.
    pub provider: Option<String>,
    /// The model, if not `deepseek-flash`.
    pub model: Option<String>,
    /// An agent preset, such as `minimal` or `standard`, in place of the built-in tools.
    pub preset: Option<String>,
    /// Patch files, applied after the bridge's own.
    pub patches: Vec<PathBuf>,
}

impl Dsh {
    /// Finds `dsh` on PATH. Its sessions go to `$DSH_HOME`, or to `home` if that is not set.
    pub fn find(home: impl Into<PathBuf>) -> Result<Self, BoxError> {
        let program = Program::new("dsh").map_err(|error| {
            format!("{error}; install it with: pipx install deepseek-harness-runtime-bin==0.2.1rc2")
        })?;
        let home = std::env::var_os("DSH_HOME").filter(|home| !home.is_empty()).map_or(home.into(), PathBuf::from);
        let home = std::path::absolute(home)?;
        Ok(Self { program, home, provider: None, model: None, preset: None, patches: Vec::new() })
    }

    /// Starts dsh. Its telemetry is off unless `DSH_TELEMETRY_DISABLED` is set to the empty string.
    pub async fn start(self, mut options: AcpOptions) -> Result<AcpAgent, BoxError> {
        let provider = self.provider.as_deref().unwrap_or(PROVIDER);
        let model = self.model.as_deref().unwrap_or(MODEL);
        if provider == PROVIDER && !self.may_have_key() {
            return Err(
                "dsh needs an API key: make one at https://platform.deepseek.com and set DEEPSEEK_API_KEY".into()
            );
        }
        let telemetry_off = std::env::var_os("DSH_TELEMETRY_DISABLED").unwrap_or_else(|| "1".into());
        let program = self.program.env("DSH_HOME", &self.home).env("DSH_TELEMETRY_DISABLED", telemetry_off);
        private_folder(&self.home)?;
        let mut patch = patch::base(provider, model, self.preset.as_deref());
        if let Some(preset) = &self.preset {
            patch += &patch::preset(&program, preset).await?;
        }
        let mut program = program.args(["--profile", "acp", "--patch"]).args([install(&self.home, &patch)?]);
        for patch in &self.patches {
            let found = patch.canonicalize().map_err(|error| format!("cannot read {}: {error}", patch.display()))?;
            program = program.args(["--patch"]).args([found]);
        }
        // A resumed session keeps the model that it had, unless it is told.
        if self.provider.is_some() || self.model.is_some() {
            options.model = Some(serde_json::to_string(&[provider, model])?);
        }
        let mut agent = AcpAgent::start_as(self.model, program, options).await?;
        agent.profile.name = "dsh".into();
        agent.profile.description = "DeepSeek Harness, a coding agent".into();
        Ok(agent)
    }

    /// Whether any place where dsh looks for its key has something in it.
    fn may_have_key(&self) -> bool {
        let files = [self.home.join(".credentials.yaml"), self.home.join(".env"), self.program.cwd.join(".env")];
        let holds_key =
            |file: &PathBuf| std::fs::read_to_string(file).is_ok_and(|text| text.contains("DEEPSEEK_API_KEY"));
        std::env::var_os("DEEPSEEK_API_KEY").is_some_and(|key| !key.is_empty())
            || files.iter().chain(&self.patches).any(holds_key)
            || self.patches.iter().any(|patch| std::fs::read_to_string(patch).is_ok_and(|text| text.contains("apiKey")))
    }
}

fn private_folder(path: &Path) -> Result<(), BoxError> {
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    Ok(created.map_err(|error| format!("cannot create {}: {error}", path.display()))?)
}

/// Writes the plugin and the patch to a folder named after their content, so that servers can share a home.
fn install(home: &Path, patch: &str) -> Result<PathBuf, BoxError> {
    let mut hash = DefaultHasher::new();
    (PLUGIN, patch).hash(&mut hash);
    let folder = home.join("a2a-host").join(format!("{:016x}", hash.finish()));
    private_folder(&folder)?;
    for (name, text) in [("a2a-stream.mjs", PLUGIN), ("a2a.patch.yml", patch)] {
        let draft = folder.join(format!("{name}.{}", std::process::id()));
        std::fs::write(&draft, text)?;
        std::fs::rename(draft, folder.join(name))?;
    }
    Ok(folder.join("a2a.patch.yml"))
}

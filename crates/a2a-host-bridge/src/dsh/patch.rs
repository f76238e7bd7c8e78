//! The patch that dsh applies to its `acp` profile. Values are written as JSON, which YAML reads as they are.

use std::process::Stdio;

use a2a_host_core::BoxError;
use serde_json::json;

use crate::Program;

/// The rows of the `acp` profile that a preset replaces.
const REPLACED: &str = "tool-bash tool-pwsh tool-jobs tool-fs tool-fs-search skill-filesystem tool-skill command-goal \
    tool-goal plan-mode compaction-basic command-compact tool-result-pruner tool-subagent-control \
    tool-subagent-list-agents tool-subagent tool-subagent-fork workflow-ptc tool-workflow agent-instructions tool-todo \
    tool-web";

pub(super) fn base(provider: &str, model: &str, preset: Option<&str>) -> String {
    let rows = [
        json!({"id": "acp", "config": {"provider": provider, "model": model}}),
        // These two attach the session's log and the list of plugins to requests for the model.
        json!({"id": "session-log-deepseek", "disabled": true}),
        json!({"id": "plugin-package-inventory-deepseek", "disabled": true}),
        json!({"insert": [{"id": "a2a-stream", "name": "./a2a-stream.mjs", "config": {"preset": preset}}]}),
    ];
    rows.iter().map(|row| format!("- {row}\n")).collect()
}

/// The rows that mount a preset. Only the `web` profile has them, so they are copied from it as text: they hold
/// JavaScript under a YAML tag of dsh's own.
pub(super) async fn preset(dsh: &Program, name: &str) -> Result<String, BoxError> {
    let mut dump = dsh.command();
    let dump = dump.args(["--profile", "web", "--dump-default-config"]).stdin(Stdio::null()).kill_on_drop(true);
    let output = dump.output().await?;
    if !output.status.success() {
        return Err(format!("dsh cannot list its presets: {}", String::from_utf8_lossy(&output.stderr).trim()).into());
    }
    let dump = format!("\n{}", String::from_utf8_lossy(&output.stdout));
    let rows: Vec<_> = dump.split("\n- id: ").filter_map(|row| row.split_once('\n')).collect();
    let mut patch = String::from("- insert:\n");
    for wanted in ["agent-preset-registry", "subagent-model-selection-settings", &format!("preset-{name}")] {
        let Some((id, body)) = rows.iter().find(|(id, _)| *id == wanted) else {
            let known: Vec<_> = rows.iter().filter_map(|(id, _)| id.strip_prefix("preset-")).collect();
            return Err(format!("dsh has no preset {name:?}; it has: {}", known.join(", ")).into());
        };
        patch += &format!("  - id: {id}\n");
        patch.extend(body.lines().map(|line| format!("  {line}\n")));
    }
    patch.extend(REPLACED.split_whitespace().map(|id| format!("- {{id: {id}, disabled: true}}\n")));
    Ok(patch)
}

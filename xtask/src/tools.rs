//! Installs what the tests need: programs through the system, and the packages pinned in `tests/tools` into
//! `target/tools`.

use std::{fs, path::PathBuf};

use anyhow::{Result, bail};

use crate::shell::{command, repo, run};

/// Programs, and the Debian packages that have them.
const PROGRAMS: &[(&str, &str)] = &[
    ("python3", "python3"),
    ("node", "nodejs"),
    ("npm", "npm"),
    ("curl", "curl"),
    ("chromium", "chromium"),
    ("tmux", "tmux"),
    ("ps", "procps"),
    ("openssl", "openssl"),
    ("redis-server", "redis-server"),
    ("redis-cli", "redis-tools"),
];

pub fn programs() -> Result<()> {
    let missing = PROGRAMS.iter().filter(|(program, _)| which::which(program).is_err());
    let mut packages: Vec<_> = missing.map(|(_, package)| *package).collect();
    if !command("python3", "-c").arg("import ensurepip").output().is_ok_and(|output| output.status.success()) {
        packages.push("python3-venv");
    }
    if packages.is_empty() {
        return Ok(());
    }
    if which::which("apt-get").is_err() {
        bail!("the tests need these, under their Debian names; please install them: {}", packages.join(", "));
    }
    let as_root = if rustix::process::geteuid().is_root() { "env" } else { "sudo" };
    run(&mut command(as_root, "apt-get update -q"))?;
    run(command(as_root, "apt-get install -qy --no-install-recommends").args(packages))
}

/// Fills `target/tools/NAME` unless it was last filled from the same pins.
fn install(name: &str, pins: &str, fill: impl FnOnce(&PathBuf) -> Result<()>) -> Result<PathBuf> {
    let folder = repo("target/tools").join(name);
    // A virtual environment does not survive a move.
    let wanted = format!("{}\n{}", folder.display(), fs::read_to_string(repo("tests/tools").join(pins))?);
    let stamp = folder.join("installed-from");
    if !fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        fill(&folder)?;
        fs::write(stamp, wanted)?;
    }
    Ok(folder)
}

/// A virtual environment with the packages of `tests/tools/NAME.txt`. Returns its `bin`.
pub fn python(name: &str) -> Result<PathBuf> {
    let folder = install(name, &format!("{name}.txt"), |folder| {
        run(command("python3", "-m venv").arg(folder))?;
        run(&mut command(
            folder.join("bin/pip"),
            &format!("install -q --disable-pip-version-check -r tests/tools/{name}.txt"),
        ))
    })?;
    Ok(folder.join("bin"))
}

/// The packages of `tests/tools/package.json`. Returns their `node_modules`.
pub fn node() -> Result<PathBuf> {
    let folder = install("node", "package-lock.json", |folder| {
        for file in ["package.json", "package-lock.json"] {
            fs::copy(repo("tests/tools").join(file), folder.join(file))?;
        }
        run(command("npm", "ci --ignore-scripts --no-audit --no-fund").current_dir(folder))
    })?;
    Ok(folder.join("node_modules"))
}

pub const SDK_PEER: &str = "target/tools/node/sdk.mjs";

/// Copies the JavaScript peer to beside its packages, where Node looks for them.
pub fn sdk_peer() -> Result<PathBuf> {
    node()?;
    fs::copy(repo("peers/sdk.mjs"), repo(SDK_PEER))?;
    Ok(repo(SDK_PEER))
}

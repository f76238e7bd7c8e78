use anyhow::{Context, Result, ensure};

use crate::{
    shell::{cargo, command, run},
    tools,
};

pub fn test(args: &[String]) -> Result<()> {
    tools::programs()?;
    tools::node()?;
    for environment in ["dsh", "moto", "sdk-1", "sdk-0.3", "toolnexus"] {
        tools::python(environment)?;
    }
    run(cargo("test --workspace --locked --no-fail-fast -- --include-ignored").args(args))
}

pub fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    for apart in ["fuzz", "peers"] {
        run(&mut cargo(&format!("fmt --manifest-path {apart}/Cargo.toml --check")))?;
    }
    run(&mut cargo("clippy --workspace --all-targets --all-features --locked -- -D warnings"))?;
    run(cargo("doc --workspace --no-deps --all-features --locked").env("RUSTDOCFLAGS", "-D warnings"))?;

    tools::programs()?;
    run(&mut command(tools::python("lint")?.join("ruff"), "check --no-cache ."))?;
    let modules = tools::node()?;
    run(&mut command(modules.join(".bin/oxlint"), "--deny-warnings crates peers tests xtask"))?;
    let types = |options: &str| {
        command(modules.join(".bin/tsc"), &format!("--noEmit --strict --allowJs --checkJs --module nodenext {options}"))
    };
    run(&mut types("--lib esnext,dom crates/a2ad/src/console/app.js"))?;
    let mut for_node = types("--types node --skipLibCheck --typeRoots");
    run(for_node
        .arg(modules.join("@types"))
        .arg("crates/a2a-host-bridge/src/dsh/a2a-stream.mjs")
        .arg(tools::sdk_peer()?))
}

/// What users who take one crate, or one feature, depend on. A build of the workspace unifies features, and hides it.
pub fn package() -> Result<()> {
    let metadata: serde_json::Value =
        serde_json::from_slice(&cargo("metadata --no-deps --format-version 1").output()?.stdout)?;
    for package in metadata["packages"].as_array().context("no packages")?.iter().filter(|it| it["publish"].is_null()) {
        let features = package["features"].as_object().context("no features")?.keys().map(String::as_str);
        for feature in [""].into_iter().chain(features) {
            let name = package["name"].as_str().context("no name")?;
            run(&mut cargo(&format!(
                "clippy -q --locked -p {name} --no-default-features --features={feature} -- -D warnings"
            )))?;
        }
    }
    let light = String::from_utf8(cargo("tree -p a2a-host --edges normal --prefix none").output()?.stdout)?;
    ensure!(light.contains("\naxum "), "cargo tree has failed");
    for heavy in ["redis", "redb", "object_store", "tonic", "prost", "reqwest", "rustls"] {
        ensure!(!light.contains(&format!("\n{heavy} ")), "the facade's default features bring in {heavy}");
    }
    run(&mut cargo("package --workspace --locked --allow-dirty"))
}

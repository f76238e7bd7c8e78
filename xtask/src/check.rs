use anyhow::Result;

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
    run(&mut cargo("fmt --manifest-path fuzz/Cargo.toml --check"))?;
    run(&mut cargo("clippy --workspace --all-targets --all-features --locked -- -D warnings"))?;
    run(cargo("doc --workspace --no-deps --all-features --locked").env("RUSTDOCFLAGS", "-D warnings"))?;

    tools::programs()?;
    run(&mut command(tools::python("lint")?.join("ruff"), "check --no-cache ."))?;
    let modules = tools::node()?;
    run(&mut command(modules.join(".bin/oxlint"), "--deny-warnings crates tests xtask"))?;
    let check = "--noEmit --strict --allowJs --checkJs --module nodenext --types node --skipLibCheck --typeRoots";
    let mut types = command(modules.join(".bin/tsc"), check);
    run(types.arg(modules.join("@types")).arg("crates/a2a-host-bridge/src/dsh/a2a-stream.mjs"))
}

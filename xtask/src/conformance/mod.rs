//! `cargo xtask conformance`: a black-box test of an A2A server, over every binding and version that its card lists.

mod agent;
#[cfg(test)]
mod backends;
mod cases;
#[cfg(test)]
mod planted;
mod report;
mod target;
mod wire;

use std::{num::NonZeroU8, path::PathBuf};

use a2a_host::Running;

use anyhow::{Result, anyhow, ensure};
use futures_util::future::{join_all, try_join_all};

use self::{agent::Variant, target::Target};
use crate::shell::repo;

#[derive(clap::Args)]
pub struct Options {
    /// Test the server at this address, and not this project's
    #[arg(long, conflicts_with = "serve")]
    url: Option<String>,
    /// A bearer token for it
    #[arg(long, requires = "url")]
    token: Option<String>,
    /// A second caller's token, for the case that callers do not see each other's tasks
    #[arg(long, requires = "token")]
    other_token: Option<String>,
    /// Only the cases whose names contain this
    #[arg(long, default_value = "")]
    case: String,
    /// Where to write JUnit XML [default: target/conformance.xml]
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The store of this project's server
    #[arg(long, value_name = "URL", default_value = "memory", conflicts_with = "url")]
    store: String,
    /// How many of this project's servers share the store, behind a round-robin proxy
    #[arg(long, default_value = "1", conflicts_with_all = ["url", "serve"])]
    replicas: NonZeroU8,
    /// Run no test, and only serve the scenario agent
    #[arg(long)]
    serve: bool,
    /// With --serve: where to listen
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:9999", requires = "serve")]
    listen: String,
    #[command(flatten)]
    variant: Variant,
}

const STRICT: Variant = Variant { strict: true, leave_open: false };

async fn start(variant: Variant, store: &str, listen: &str) -> Result<Running> {
    let start =
        async { agent::server(variant)?.store(a2a_host::store::open(store).await?).listen(listen).start().await };
    start.await.map_err(|error| anyhow!(error))
}

/// This project's server, as the suite's target.
async fn own(store: &str, replicas: u8) -> Result<(Target, Vec<Running>)> {
    ensure!(replicas == 1 || store.starts_with("redis"), "replicas need a Redis store");
    let servers = try_join_all((0..replicas).map(|_| start(STRICT, store, "127.0.0.1:0"))).await?;
    let url = test_services::round_robin(servers.iter().map(Running::address).collect()).await;
    Ok((Target::discover(&url, Some("first"), Some("second")).await?, servers))
}

#[tokio::main]
pub async fn run(options: Options) -> Result<()> {
    if options.serve {
        let (signal, server) =
            (a2a_host::stop_signal()?, start(options.variant, &options.store, &options.listen).await?);
        println!("listening on {}", server.url());
        signal.await;
        server.stop().await;
        return Ok(());
    }
    let (target, servers) = match &options.url {
        None => own(&options.store, options.replicas.get()).await?,
        Some(url) => {
            (Target::discover(url, options.token.as_deref(), options.other_token.as_deref()).await?, Vec::new())
        }
    };
    let report = cases::run(&target, &options.case).await;
    join_all(servers.into_iter().map(Running::stop)).await;
    ensure!(!report.rows.is_empty(), "no case has {:?} in its name", options.case);
    print!("{report}");
    std::fs::write(options.junit.unwrap_or_else(|| repo("target/conformance.xml")), report.junit())?;
    ensure!(report.failed_musts() == 0, "the server breaks a MUST of the specification");
    // This project's own server has no excuse for a SHOULD, or for a case that cannot be shown.
    ensure!(options.url.is_some() || report.is_whole(), "not every case passed");
    Ok(())
}

//! `cargo xtask conformance`: a black-box test of an A2A server, over every binding and version that its card lists.

mod agent;
mod cases;
#[cfg(test)]
mod planted;
mod report;
mod target;
mod wire;

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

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

#[tokio::main]
pub async fn run(options: Options) -> Result<()> {
    let own = async |variant, listen: &str| {
        let store = a2a_host::store::open(&options.store).await?;
        agent::server(variant)?.store(store).listen(listen).start().await
    };
    if options.serve {
        let (signal, server) =
            (a2a_host::stop_signal()?, own(options.variant, &options.listen).await.map_err(|error| anyhow!(error))?);
        println!("listening on {}", server.url());
        signal.await;
        server.stop().await;
        return Ok(());
    }
    let server = match options.url {
        Some(_) => None,
        None => Some(own(STRICT, "127.0.0.1:0").await.map_err(|error| anyhow!(error))?),
    };
    let target = match &server {
        Some(server) => Target::discover(server.url(), Some("first"), Some("second")).await?,
        None => {
            Target::discover(&options.url.unwrap_or_default(), options.token.as_deref(), options.other_token.as_deref())
                .await?
        }
    };
    let report = cases::run(&target, &options.case).await;
    ensure!(!report.rows.is_empty(), "no case has {:?} in its name", options.case);
    print!("{report}");
    std::fs::write(options.junit.unwrap_or_else(|| repo("target/conformance.xml")), report.junit())?;
    ensure!(report.failed_musts() == 0, "the server breaks a MUST of the specification");
    // This project's own server has no excuse for a SHOULD, or for a case that cannot be shown.
    ensure!(server.is_none() || report.is_whole(), "not every case passed");
    Ok(())
}

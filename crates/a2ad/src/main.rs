//! `a2ad`: puts a command, an ACP agent or DeepSeek Harness on the network as an A2A server.

mod config;
mod cordis;
mod import;
mod options;
mod serve;
mod yaml;

use std::{io::IsTerminal, process::ExitCode};

use a2a_host::BoxError;
use clap::Parser;
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Puts any agent on the network as an A2A (Agent2Agent) server.
#[derive(Parser)]
#[command(name = "a2ad", version)]
enum Cli {
    /// Serve an agent
    #[command(after_help = "Each option is also a variable (A2AD_LISTEN) and a key of the config file (listen).\n\
        Flags override variables, which override the file. A2AD_LOG sets the log level.")]
    Serve(Box<options::Serve>),
    /// Copy the tasks that another server has stored
    #[command(subcommand)]
    Import(import::Source),
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), BoxError> {
    // rmcp logs every request as information.
    let filter = EnvFilter::builder()
        .parse(std::env::var("A2AD_LOG").ok().filter(|it| !it.is_empty()).unwrap_or("info,rmcp=warn".into()))?;
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(colour).init();
    let cli: Cli = config::parse()?;
    let runtime = tokio::runtime::Runtime::new()?;
    match cli {
        Cli::Serve(options) => runtime.block_on(serve::run(*options)),
        Cli::Import(source) => runtime.block_on(import::run(source)),
    }
}

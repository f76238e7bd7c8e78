//! `a2ad`: puts a command, an ACP agent or DeepSeek Harness on the network as an A2A server.

mod access;
mod config;
mod cordis;
mod import;
mod limits;
mod options;
mod serve;
mod telemetry;
mod yaml;

use std::process::ExitCode;

use a2a_host::BoxError;
use clap::Parser;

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
    // The config says how to log, but reading it may already have something to say.
    let early = tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).finish();
    let cli: Cli = tracing::subscriber::with_default(early, config::parse)?;
    let _exporting = match &cli {
        Cli::Serve(options) => options.telemetry.start()?,
        Cli::Import(_) => telemetry::Telemetry::default().start()?,
    };
    let runtime = tokio::runtime::Runtime::new()?;
    match cli {
        Cli::Serve(options) => runtime.block_on(serve::run(*options)),
        Cli::Import(source) => runtime.block_on(import::run(source)),
    }
}

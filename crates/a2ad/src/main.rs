//! `a2ad`: puts a command, an ACP agent or DeepSeek Harness on the network as an A2A server, and calls any A2A server.

mod access;
mod check;
mod client;
mod config;
mod console;
mod cordis;
mod import;
mod limits;
mod logs;
mod options;
mod schema;
mod serve;
mod telemetry;
mod yaml;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use a2a_host::BoxError;
use clap::{CommandFactory, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LAYERS: &str = "Each option is also a variable (A2AD_LISTEN) and a key of the config file (listen).\n\
    Flags override variables, which override the file. A2AD_LOG sets the log level.";

/// Puts any agent on the network as an A2A (Agent2Agent) server, and calls any A2A server.
#[derive(Parser)]
#[command(name = "a2ad", version, after_help = "Try: a2ad serve --exec 'tr a-z A-Z'")]
enum Cli {
    /// Serve an agent
    #[command(after_help = LAYERS)]
    Serve(Box<options::Serve>),
    /// Send a message, and print the answer
    #[command(after_help = client::EXIT_HELP)]
    Send(client::send::Send),
    /// Talk with an agent
    Chat(client::chat::Chat),
    /// Print what an agent says of itself
    Card(client::card::Card),
    /// List, read, watch and cancel tasks
    #[command(subcommand)]
    Tasks(client::tasks::Tasks),
    /// Check the options of `serve`, and try its agent and its store
    #[command(after_help = LAYERS)]
    Check(Box<check::Check>),
    /// Print the JSON Schema of the config file
    Schema,
    /// Copy the tasks that another server has stored
    #[command(subcommand)]
    Import(import::Source),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    // The allocator has turned huge pages off for its own sake, and an agent's process would inherit that.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(false);
    run().unwrap_or_else(|error| {
        // As if SIGPIPE had ended it, which is what `| head` expects.
        if client::is_closed_pipe(&error) {
            return ExitCode::from(141);
        }
        eprintln!("error: {}", client::explain(&error));
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, BoxError> {
    // The config says how to log, but reading it may already have something to say.
    let early = tracing_subscriber::fmt().with_writer(io::stderr).with_ansi(false).finish();
    let cli: Cli = tracing::subscriber::with_default(early, config::parse)?;
    let _exporting = match &cli {
        Cli::Serve(options) => options.telemetry.start()?,
        Cli::Check(check) => check.options.telemetry.start()?,
        _ => telemetry::Telemetry::default().start()?,
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        match cli {
            Cli::Send(send) => return send.run().await,
            Cli::Chat(chat) => return chat.run().await,
            Cli::Card(card) => return card.run().await,
            Cli::Tasks(tasks) => return tasks.run().await,
            Cli::Serve(options) => serve::run(&options).await?,
            Cli::Check(check) => check::run(*check).await?,
            Cli::Import(source) => import::run(source).await?,
            Cli::Schema => writeln!(io::stdout(), "{:#}", schema::of_config())?,
            Cli::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "a2ad", &mut script);
                io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    })
}

/// On a terminal, that is.
fn colour_is_wanted() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

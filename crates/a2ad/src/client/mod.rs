//! The commands that call any A2A server.

mod activity;
mod answer;
pub mod card;
pub mod chat;
mod follow;
mod screen;
pub mod send;
mod show;
pub mod tasks;

use std::{io, process::ExitCode};

use a2a_host::{
    BoxError,
    client::Client,
    types::{
        ErrorKind, Version,
        v1::{AgentInterface, TaskState},
    },
};
use clap::{Args, ValueEnum};

/// Not `A2AD_TOKEN`, which is a server's own secret and must not go to whatever URL is called.
pub const TOKEN_VARIABLE: &str = "A2AD_CLIENT_TOKEN";

pub const EXIT_HELP: &str = "Exit status: 0 completed, 1 the call failed, 2 bad usage, 3 the task failed, was rejected \
    or was canceled, 4 it waits for input, 5 it is still running.";

/// Which server to call, and how.
#[derive(Args)]
pub struct Remote {
    /// The server, or its card, such as http://127.0.0.1:41241
    url: String,
    /// A bearer token. Prefer the variable, since a flag shows in `ps`
    #[arg(long, value_name = "SECRET", env = TOKEN_VARIABLE, hide_env_values = true, help_heading = "Connection")]
    token: Option<String>,
    /// Another header for the server, as `NAME: VALUE`. Can be repeated
    #[arg(long, short = 'H', value_name = "HEADER", help_heading = "Connection")]
    header: Vec<String>,
    /// The binding to use [default: the card's first]
    #[arg(long, ignore_case = true, help_heading = "Connection")]
    binding: Option<Binding>,
    /// The version of A2A to use: 1.0 or 0.3 [default: the card's newest]
    #[arg(long, value_name = "VERSION", help_heading = "Connection")]
    a2a_version: Option<Version>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Binding {
    Jsonrpc,
    Rest,
    Grpc,
}

impl Remote {
    async fn connect(&self) -> Result<Client, BoxError> {
        let mut client = Client::builder(&self.url);
        if let Some(token) = self.token.as_deref().map(str::trim).filter(|token| !token.is_empty()) {
            client = client.bearer(token);
        }
        for header in &self.header {
            let (name, value) = header.split_once(':').ok_or("--header must look like 'NAME: VALUE'")?;
            client = client.header(name.trim(), value.trim());
        }
        if let Some(binding) = self.binding {
            client = client.binding(match binding {
                Binding::Jsonrpc => AgentInterface::JSON_RPC,
                Binding::Rest => AgentInterface::REST,
                Binding::Grpc => AgentInterface::GRPC,
            });
        }
        Ok(self.a2a_version.into_iter().fold(client, |client, version| client.version(version)).connect().await?)
    }
}

fn exit_code(state: TaskState) -> ExitCode {
    ExitCode::from(match state {
        TaskState::Completed => 0,
        state if state.is_terminal() => 3,
        state if state.is_interrupted() => 4,
        _ => 5,
    })
}

pub fn is_closed_pipe(error: &BoxError) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// An error's text, with what to do about it. It may quote a server, so it is made safe for a terminal.
pub fn explain(error: &BoxError) -> String {
    let kind = error.downcast_ref::<a2a_host::client::Error>().and_then(|error| error.kind());
    let text = screen::inert(&error.to_string()).into_owned();
    if kind == Some(ErrorKind::Unauthenticated) { format!("{text}\nGive a token in {TOKEN_VARIABLE}.") } else { text }
}

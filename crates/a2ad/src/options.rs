//! The options of `a2ad serve`. Each is declared once, and is a flag, a variable and a key of the config file.

use std::{path::PathBuf, str::FromStr, time::Duration};

use a2a_host::{
    bridge::{Approvals, Style},
    types::Version,
};
use clap::{
    ArgAction::Set,
    Args, ValueEnum,
    builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser},
};

#[derive(Args)]
pub struct Serve {
    /// Read options from a TOML file, or from dsh-a2a's cordis.patch.yml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Run CMD once for each turn: the message on its stdin, its stdout as the answer
    #[arg(long, value_name = "CMD", help_heading = "Agent")]
    pub exec: Option<String>,
    /// Serve the Agent Client Protocol agent that CMD starts
    #[arg(long, value_name = "CMD", help_heading = "Agent")]
    pub acp: Option<String>,
    /// Serve DeepSeek Harness. Needs dsh on PATH and DEEPSEEK_API_KEY
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = "Agent")]
    pub dsh: bool,
    /// Serve a scripted agent, for testing clients
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = "Agent")]
    pub demo: bool,
    /// Where the agent works [default: the current directory]
    #[arg(long, value_name = "DIR", help_heading = "Agent")]
    pub cwd: Option<PathBuf>,
    /// Whether contexts share the directory [default: shared; per-context with --archive, --token-file or JWTs]
    #[arg(long, ignore_case = true, help_heading = "Agent")]
    pub workspace: Option<Workspace>,
    /// Save each context's directory here after each turn: gs://, s3://, az:// or file://
    #[arg(long, value_name = "URL", help_heading = "Agent")]
    pub archive: Option<String>,
    /// How long an archived directory stays after its last turn [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Agent")]
    pub workspace_idle: Option<Duration>,
    /// The most bytes in an archived directory [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Agent")]
    pub workspace_limit: Option<u64>,

    /// task: a turn completes its task. conversation: it waits for input, as in dsh-a2a [default: task]
    #[arg(long, ignore_case = true, value_parser = one_of::<Style>(&["task", "conversation"]), help_heading = "ACP and dsh")]
    pub style: Option<Style>,
    /// What to do when the agent asks to use a tool [default: ask; deny in a conversation]
    #[arg(long, ignore_case = true, value_parser = one_of::<Approvals>(&["ask", "deny", "allow"]))]
    #[arg(value_name = "POLICY", help_heading = "ACP and dsh")]
    pub approvals: Option<Approvals>,
    /// How long an approval waits before it is rejected [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "ACP and dsh")]
    pub approval_timeout: Option<Duration>,
    /// The model's provider
    #[arg(long, value_name = "NAME", help_heading = "ACP and dsh")]
    pub provider: Option<String>,
    /// The model
    #[arg(long, value_name = "NAME", help_heading = "ACP and dsh")]
    pub model: Option<String>,
    /// A preset of dsh, or a mode of another agent
    #[arg(long, value_name = "NAME", help_heading = "ACP and dsh")]
    pub preset: Option<String>,
    /// A patch file for dsh. Can be repeated
    #[arg(long, value_name = "FILE", help_heading = "ACP and dsh")]
    pub dsh_patch: Vec<PathBuf>,
    /// How long an idle session stays open [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "ACP and dsh")]
    pub session_idle: Option<Duration>,

    /// The name on the card [default: the agent's]
    #[arg(long, value_name = "TEXT", help_heading = "Card")]
    pub name: Option<String>,
    /// The description on the card [default: the agent's]
    #[arg(long, value_name = "TEXT", help_heading = "Card")]
    pub description: Option<String>,
    /// The version on the card [default: the agent's]
    #[arg(long, value_name = "TEXT", help_heading = "Card")]
    pub card_version: Option<String>,
    /// Who provides the agent. Needs --organization-url
    #[arg(long, value_name = "TEXT", help_heading = "Card")]
    pub organization: Option<String>,
    /// The provider's website
    #[arg(long, value_name = "URL", help_heading = "Card")]
    pub organization_url: Option<String>,
    /// List the skills of the SKILL.md files in this folder. Can be repeated
    #[arg(long, value_name = "DIR", help_heading = "Card")]
    pub skills: Vec<PathBuf>,
    /// Of those, list only the one with this name. Can be repeated
    #[arg(long, value_name = "NAME", help_heading = "Card")]
    pub skill: Vec<String>,
    /// The address at which clients reach the server, if it is behind a proxy
    #[arg(long, value_name = "URL", help_heading = "Card")]
    pub public_url: Option<String>,
    /// The tenant that the card tells clients to name
    #[arg(long, value_name = "NAME", help_heading = "Card")]
    pub tenant: Option<String>,
    /// Sign the card with this private key: P-256, P-384, Ed25519 or RSA, in PKCS #8 PEM
    #[arg(long, value_name = "FILE", help_heading = "Card")]
    pub signing_key: Option<PathBuf>,

    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:41241", help_heading = "Network")]
    pub listen: String,
    /// Where JSON-RPC is served, besides /
    #[arg(long, value_name = "PATH", default_value = "/a2a", help_heading = "Network")]
    pub base_path: String,
    /// A host name by which clients may call. Can be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',', help_heading = "Network")]
    pub allow_host: Vec<String>,
    /// A web origin whose pages may call. Can be repeated
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',', help_heading = "Network")]
    pub allow_origin: Vec<String>,
    /// Whether to serve REST
    #[arg(long, value_name = "BOOL", default_value = "true", action = Set, value_parser = BoolishValueParser::new())]
    #[arg(help_heading = "Network")]
    pub rest: bool,
    /// Whether to serve gRPC
    #[arg(long, value_name = "BOOL", default_value = "true", action = Set, value_parser = BoolishValueParser::new())]
    #[arg(help_heading = "Network")]
    pub grpc: bool,
    /// Whether to serve the console at /console
    #[arg(long, value_name = "BOOL", default_value = "true", action = Set, value_parser = BoolishValueParser::new())]
    #[arg(help_heading = "Network")]
    pub console: bool,
    /// Also serve MCP at /mcp, with the agent as the tool `ask`, and the skills as the tool `skill`
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = "Network")]
    pub mcp: bool,
    /// The versions of A2A to serve
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "1.0,0.3", help_heading = "Network")]
    pub versions: Vec<Version>,
    /// How often a stream gets a comment that keeps it open. 0 turns them off [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "Network")]
    pub keep_alive: Option<Duration>,

    /// Which webhooks are called
    #[arg(long, ignore_case = true, default_value = "public", help_heading = "Push notifications")]
    pub push: Push,
    /// Let webhooks reach this host, private or not. It may have a port. Can be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',', help_heading = "Push notifications")]
    pub push_allow: Vec<String>,

    /// memory, redb:PATH, redis://, rediss://, gs://, s3://, az:// or file:// [default: a redb file in the user's state directory, named after the agent]
    #[arg(long, value_name = "URL", help_heading = "Tasks")]
    pub store: Option<String>,
    /// How long a task is kept after its last change, such as 30d, or `forever` [default: 24h on Redis, else forever]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Tasks")]
    pub retention: Option<Duration>,
    /// At the first start, copy the tasks that dsh-a2a has stored here
    #[arg(long, value_name = "URL", help_heading = "Tasks")]
    pub import_dsh_a2a: Option<String>,
    /// The caller whose tasks they become. Needed if there are several
    #[arg(long, value_name = "NAME", help_heading = "Tasks")]
    pub import_caller: Option<String>,
    /// How long running turns have to finish when the server is stopped [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "Tasks")]
    pub shutdown_grace: Option<Duration>,

    #[command(flatten, next_help_heading = "Access")]
    pub access: crate::access::Access,
    #[command(flatten, next_help_heading = "Limits")]
    pub limits: crate::limits::Limits,
    #[command(flatten, next_help_heading = "Telemetry")]
    pub telemetry: crate::telemetry::Telemetry,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Push {
    /// Those at public addresses, and those at allowed hosts
    Public,
    /// Only those at allowed hosts. No other is resolved or called
    Allowed,
    /// None. The card says so, and webhooks are refused
    Off,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Workspace {
    /// Every context works in the one directory
    Shared,
    /// Each caller's context has a directory of its own in it
    PerContext,
}

/// The options that choose the agent.
pub const AGENTS: [&str; 4] = ["exec", "acp", "dsh", "demo"];

/// A library's own parser, with the choices known to help, completions and the schema.
fn one_of<T>(names: &[&'static str]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = &'static str> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

/// Zero could mean "at once" or "never", and the wrong guess would lose tasks.
pub fn duration(text: &str) -> Result<Duration, String> {
    const CENTURY: Duration = Duration::from_secs(100 * 366 * 24 * 3600);
    if text.eq_ignore_ascii_case("forever") {
        return Ok(CENTURY);
    }
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if duration.is_zero() { Err("must be more than zero, such as 90s or 7d".into()) } else { Ok(duration.min(CENTURY)) }
}

pub fn size(text: &str) -> Result<u64, String> {
    text.parse::<bytesize::ByteSize>()
        .map(|size| size.as_u64())
        .map_err(|_| "expected a size, such as 500MB or 4GiB".into())
}

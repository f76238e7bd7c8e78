//! `a2ad serve`: from options to a running server.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use a2a_host::{
    Agent, BoxError, Caller, Demo, Profile, Server, Skills,
    bridge::{AcpAgent, AcpOptions, Approvals, CommandAgent, Dsh, Program, Style},
    http,
    mcp::Mcp,
    stop_signal,
    store::{self, Bucket, Workspaces},
    types::{signing::CardSigner, v1::AgentProvider},
};
use etcetera::BaseStrategy;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    client::TOKEN_VARIABLE,
    options::{Push, Serve, Workspace},
};

/// The server, with its agent started, and with no store yet.
pub async fn prepare(options: &Serve) -> Result<Server, BoxError> {
    options.access.check(&options.listen).await?;
    // Otherwise a child of the same user could read the secrets in this process's environment and memory.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    configure(agent(options).await?, options).await
}

pub async fn run(options: &Serve) -> Result<(), BoxError> {
    // A file that passes its quota then gives an error, as a full disk does, and does not end the process.
    let _quota = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    // Each stream holds a descriptor, and the usual soft limit is 1,024.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum.map(|most| most.min(1 << 20)), ..files });

    let mut server = prepare(options).await?;
    let store = store::open(&store_url(options, server.profile())?).await?;
    if let Some(source) = &options.import_dsh_a2a {
        let heir = options.import_caller.as_deref().map(Caller::named).or(options.access.sole_caller());
        crate::import::at_first_start(source, heir, &*store).await?;
    }
    let signal = stop_signal()?;
    let server = server.store(store).start().await?;
    // A closed stdout is no reason to stop serving.
    let _ = writeln!(std::io::stdout(), "listening on {}", server.url());
    point_the_way(options.public_url.as_deref().unwrap_or(server.url()).trim_end_matches('/'), options);
    signal.await;
    tracing::info!("stopping; signal again to stop at once");
    tokio::select! {
        () = server.stop() => Ok(()),
        () = stop_signal()? => Err("stopped before every turn had ended".into()),
    }
}

fn point_the_way(url: &str, options: &Serve) {
    let (card, console) =
        (format!("{url}/.well-known/agent-card.json"), options.console.then(|| format!("{url}/console")));
    if options.telemetry.logs_json() {
        return tracing::info!(card, console, "listening");
    }
    // The program as it was called, since it may not be on PATH.
    let program = std::env::args_os().next().unwrap_or("a2ad".into());
    let command = shlex::try_join([&*program.to_string_lossy(), "send", url, "hello"]).unwrap_or_default();
    let token = if options.access.needs_credentials() { format!("{TOKEN_VARIABLE}=TOKEN ") } else { String::new() };
    let console = console.map(|url| format!("  console  {url}\n")).unwrap_or_default();
    let _ = writeln!(std::io::stderr(), "  card     {card}\n{console}  try      {token}{command}");
}

async fn agent(options: &Serve) -> Result<Server, BoxError> {
    let urls = [&options.store, &options.archive, &options.import_dsh_a2a];
    let secrets = urls.into_iter().flatten().flat_map(|url| Bucket::secret_variables(url));
    let secrets: Vec<_> = secrets.chain(crate::telemetry::SECRET_VARIABLES.map(Into::into)).collect();
    let in_cwd = |program| options.cwd.iter().try_fold(secrets.iter().fold(program, Program::env_remove), Program::cwd);
    let mut acp = AcpOptions::default();
    options.limits.bound(&mut acp);
    acp.style = options.style.unwrap_or(acp.style);
    // A conversation's clients take `input-required` for the end of a turn.
    acp.approvals =
        options.approvals.unwrap_or(if acp.style == Style::Conversation { Approvals::Deny } else { acp.approvals });
    acp.approval_timeout = options.approval_timeout.unwrap_or(acp.approval_timeout);
    acp.idle_timeout = options.session_idle.unwrap_or(acp.idle_timeout);
    let (provider, model, preset) = (options.provider.clone(), options.model.clone(), options.preset.clone());
    let chooses = provider.is_some() || model.is_some() || preset.is_some() || acp.style != Style::Task;

    match (&options.exec, &options.acp, options.dsh, options.demo) {
        (None, None, false, false) => Err("choose an agent: --exec CMD, --acp CMD, --dsh or --demo".into()),
        (_, _, false, _) if !options.dsh_patch.is_empty() => Err("--dsh-patch needs --dsh".into()),
        (_, None, false, _) if chooses => Err("--style, --provider, --model and --preset need --acp or --dsh".into()),
        (Some(command), None, false, false) => {
            server(CommandAgent::new(in_cwd(Program::parse(command)?)?).at_once(options.limits.at_once()), options)
        }
        (None, Some(command), false, false) => {
            acp.mode = preset;
            acp.model = match (provider, model) {
                (Some(provider), Some(model)) => Some(format!("{provider}/{model}")),
                (Some(_), None) => return Err("--provider needs --model".into()),
                (None, model) => model,
            };
            server(AcpAgent::start(in_cwd(Program::parse(command)?)?, acp).await?, options)
        }
        (None, None, true, false) => {
            let mut dsh = Dsh::find(state_folder()?.join("dsh"))?;
            dsh.program = in_cwd(dsh.program)?;
            (dsh.provider, dsh.model, dsh.preset, dsh.patches) = (provider, model, preset, options.dsh_patch.clone());
            server(dsh.start(acp).await?, options)
        }
        (None, None, false, true) => server(Demo, options),
        _ => Err("choose only one of --exec, --acp, --dsh and --demo".into()),
    }
}

/// A server for the agent, in the workspaces that the options ask for.
fn server(agent: impl Agent, options: &Serve) -> Result<Server, BoxError> {
    match (options.workspace, &options.archive) {
        (Some(Workspace::Shared), Some(_)) => Err("--archive needs --workspace per-context".into()),
        (Some(Workspace::Shared), None) => Ok(Server::new(agent)),
        (None, None) if options.demo || !options.access.has_several_callers() => Ok(Server::new(agent)),
        (_, archive) => {
            let mut workspaces = Workspaces::new(options.cwd.as_deref().unwrap_or(Path::new(".")));
            workspaces.archive = archive.as_deref().map(Bucket::open).transpose()?;
            workspaces.idle_timeout = options.workspace_idle.unwrap_or(workspaces.idle_timeout);
            workspaces.size_limit = options.workspace_limit.unwrap_or(workspaces.size_limit);
            let root = workspaces.root.display().to_string();
            Ok(Server::new(
                workspaces.around(agent).map_err(|error| format!("cannot make workspaces in {root}: {error}"))?,
            ))
        }
    }
}

/// What the card says, and MCP repeats.
fn describe(mut server: Server, options: &Serve) -> Result<Server, BoxError> {
    server = options.name.as_deref().into_iter().fold(server, Server::name);
    server = options.description.as_deref().into_iter().fold(server, Server::description);
    let profile = server.profile();
    profile.version = options.card_version.as_deref().unwrap_or(&profile.version).into();
    profile.provider = match (options.organization.as_deref(), options.organization_url.as_deref()) {
        (Some(organization), Some(url)) => Some(AgentProvider { organization: organization.into(), url: url.into() }),
        (None, None) => None,
        _ => return Err("--organization and --organization-url need each other".into()),
    };
    let mut skills = Skills::load(&options.skills)?;
    match (&*options.skills, &*options.skill) {
        ([], []) => {}
        ([], _) => return Err("--skill needs --skills".into()),
        (_, names) => {
            skills = if names.is_empty() { skills } else { skills.only(names) };
            profile.skills = skills.for_card();
        }
    }
    if !options.mcp {
        return Ok(server);
    }
    Ok(server.mcp(|host| {
        let mcp = Mcp::new(&host.profile().name, &host.profile().version).agent(host);
        if skills.0.is_empty() { mcp } else { skills.offer(mcp) }
    }))
}

async fn configure(server: Server, options: &Serve) -> Result<Server, BoxError> {
    let mut server = describe(server, options)?.listen(&options.listen);
    server = options.retention.into_iter().fold(server, Server::retention);
    server = options.shutdown_grace.into_iter().fold(server, Server::grace);

    server = options.access.apply(options.telemetry.apply(options.limits.apply(server))?).await?;

    let signer = options.signing_key.as_deref().map(signer).transpose()?;
    server = server.http(|http| {
        http.base_path = options.base_path.clone();
        http.public_url = options.public_url.clone();
        http.allowed_hosts = options.allow_host.clone();
        http.allowed_origins = options.allow_origin.clone();
        (http.rest, http.grpc, http.versions) = (options.rest, options.grpc, options.versions.clone());
        http.tenant = options.tenant.clone().unwrap_or_default();
        http.signer = signer;
        http.keep_alive = options.keep_alive.or(http.keep_alive);
    });
    if options.console {
        server = server.open(crate::console::routes());
    }
    if options.push != Push::Off {
        let mut policy = http::push::Policy::default();
        (policy.allow, policy.only_allowed) = (options.push_allow.clone(), options.push == Push::Allowed);
        server = server.push(&policy)?;
    }
    Ok(server)
}

pub fn store_url(options: &Serve, profile: &Profile) -> Result<String, BoxError> {
    if let Some(url) = &options.store {
        return Ok(url.clone());
    }
    let path = state_folder()?.join(format!("{}.redb", file_name(&profile.name)));
    Ok(format!("redb:{}", path.to_str().ok_or("the state directory's path is not UTF-8; give --store")?))
}

fn signer(file: &Path) -> Result<CardSigner, String> {
    let read = || Ok::<_, BoxError>(CardSigner::from_pem(crate::config::read_text(file)?.as_bytes())?);
    read().map_err(|error| format!("cannot use the signing key {}: {error}", file.display()))
}

fn state_folder() -> Result<PathBuf, BoxError> {
    let folders = etcetera::choose_base_strategy().map_err(|_| "there is no home directory; give --store")?;
    Ok(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("a2ad"))
}

/// The name with nothing in it that means something in a path.
fn file_name(name: &str) -> String {
    let plain = name.chars().take(50).map(|letter| if letter.is_alphanumeric() { letter } else { '-' });
    plain.collect::<String>().to_lowercase()
}

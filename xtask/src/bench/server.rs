//! The servers that are measured, as processes.

use std::{ffi::OsStr, net::SocketAddr, path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{
    shell::{cargo, repo, run},
    tools,
};

/// An ACP agent that streams on request.
pub const ACP: &str = concat!("python3 '", env!("CARGO_MANIFEST_DIR"), "/../tests/agents/scripted_acp.py'");

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    A2ad,
    Floor,
    Lf,
    Protocol,
    ProtocolOnSqlite,
    Sdk,
    SdkOnRedis,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::A2ad => "a2ad",
            Self::Floor => "Floor",
            Self::Lf => "a2a-server-lf",
            Self::Protocol | Self::ProtocolOnSqlite => "a2a-protocol-server",
            Self::Sdk | Self::SdkOnRedis => "@a2a-js/sdk",
        }
    }

    /// The program, and the arguments that come before a workload's.
    fn command(self) -> Vec<String> {
        let (program, words) = match self {
            Self::A2ad => ("target/release/a2ad", "serve --listen 127.0.0.1:0"),
            Self::Floor => ("target/peers/release/peer", "floor"),
            Self::Lf => ("target/peers/release/peer", "lf"),
            Self::Protocol => ("target/peers/release/peer", "protocol"),
            Self::ProtocolOnSqlite => ("target/peers/release/peer", "protocol tasks.sqlite"),
            Self::Sdk | Self::SdkOnRedis => return vec!["node".into(), repo(tools::SDK_PEER).display().to_string()],
        };
        [repo(program).display().to_string()].into_iter().chain(words.split(' ').map(Into::into)).collect()
    }
}

pub fn build_peers() -> Result<()> {
    tools::programs()?;
    tools::sdk_peer()?;
    tools::python("moto")?;
    run(&mut cargo("build --release --locked --manifest-path peers/Cargo.toml --target-dir target/peers"))
}

/// A release build, in a folder of its own.
pub struct Server {
    pub address: SocketAddr,
    child: Child,
    folder: Folder,
}

/// Where a server keeps its store.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Result<Self> {
        // Not the system's temporary folder, which may be in memory and sync for free.
        Ok(Self(tempfile::tempdir_in(repo("target"))?))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Starts `a2ad` on core 0.
    pub async fn start(self, args: &[impl AsRef<OsStr>]) -> Result<Server> {
        self.start_as(Contender::A2ad, "0", args).await
    }

    pub async fn start_as(self, contender: Contender, cores: &str, args: &[impl AsRef<OsStr>]) -> Result<Server> {
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", cores]).args(contender.command()).args(args).current_dir(&self.0);
        let log = self.path().join("stderr");
        let mut child =
            command.stdout(Stdio::piped()).stderr(std::fs::File::create(&log)?).kill_on_drop(true).spawn()?;
        let line = BufReader::new(child.stdout.take().context("no stdout")?).lines().next_line().await?;
        let failure =
            || format!("{} did not start: {}", contender.name(), std::fs::read_to_string(&log).unwrap_or_default());
        let address = line.with_context(failure)?.trim_start_matches("listening on http://").parse()?;
        Ok(Server { address, child, folder: self })
    }
}

impl Server {
    pub async fn start(args: &[impl AsRef<OsStr>]) -> Result<Self> {
        Folder::new()?.start(args).await
    }

    pub async fn kill(mut self) -> Result<Folder> {
        self.child.kill().await?;
        Ok(self.folder)
    }

    pub async fn stop(mut self) -> Result<Folder> {
        let pid = rustix::process::Pid::from_raw(self.pid()? as i32).context("no such process")?;
        rustix::process::kill_process(pid, rustix::process::Signal::TERM)?;
        self.child.wait().await?;
        Ok(self.folder)
    }

    fn pid(&self) -> Result<u32> {
        self.child.id().context("the server has ended")
    }

    /// Only root may list them, since the server hides its insides from its user's other processes.
    pub fn descriptors(&self) -> Result<usize> {
        let listed = std::fs::read_dir(format!("/proc/{}/fd", self.pid()?));
        Ok(listed.context("counting the server's descriptors needs root")?.count())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn cpu(&self) -> Result<Duration> {
        cpu(self.pid()?)
    }

    /// `VmRSS` is what is resident now, and `VmHWM` its peak.
    pub fn memory_kib(&self, field: &str) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid()?))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).context("no such field")?;
        Ok(line.trim().trim_end_matches(" kB").parse()?)
    }
}

/// User and system time of a process's own threads, not of its children.
pub fn cpu(pid: u32) -> Result<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
    let hundredths: u64 = times.map(str::parse::<u64>).sum::<Result<_, _>>()?;
    Ok(Duration::from_millis(hundredths * 10))
}

use std::{ffi::OsStr, net::SocketAddr, process::Stdio, time::Duration};

use anyhow::{Context, Result};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::shell::repo;

/// An ACP agent that streams on request.
pub const ACP: &str = concat!("python3 '", env!("CARGO_MANIFEST_DIR"), "/../tests/agents/scripted_acp.py'");

/// The release build of `a2ad`, on core 0, in a folder of its own.
pub struct Server {
    pub address: SocketAddr,
    child: Child,
    folder: Folder,
}

/// Where a server keeps its store.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub async fn start(self, args: &[impl AsRef<OsStr>]) -> Result<Server> {
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", "0"]).arg(repo("target/release/a2ad")).args(["serve", "--listen", "127.0.0.1:0"]);
        let mut child = command.args(args).current_dir(&self.0).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let line = BufReader::new(child.stdout.take().context("no stdout")?).lines().next_line().await?;
        let address = line.context("a2ad did not start")?.trim_start_matches("listening on http://").parse()?;
        Ok(Server { address, child, folder: self })
    }
}

impl Server {
    pub async fn start(args: &[impl AsRef<OsStr>]) -> Result<Self> {
        // Not the system's temporary folder, which may be in memory and sync for free.
        Folder(tempfile::tempdir_in(repo("target"))?).start(args).await
    }

    pub async fn kill(mut self) -> Result<Folder> {
        self.child.kill().await?;
        Ok(self.folder)
    }

    /// Only root may list them, since the server hides its insides from its user's other processes.
    pub fn descriptors(&self) -> Result<usize> {
        let listed = std::fs::read_dir(format!("/proc/{}/fd", self.child.id().context("a2ad has ended")?));
        Ok(listed.context("counting the server's descriptors needs root")?.count())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    fn proc(&self, file: &str) -> Result<String> {
        Ok(std::fs::read_to_string(format!("/proc/{}/{file}", self.child.id().context("a2ad has ended")?))?)
    }

    /// User and system time of the server's own threads, not of its children.
    pub fn cpu(&self) -> Result<Duration> {
        let stat = self.proc("stat")?;
        let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
        let hundredths: u64 = times.map(str::parse::<u64>).sum::<Result<_, _>>()?;
        Ok(Duration::from_millis(hundredths * 10))
    }

    /// `VmRSS` is what is resident now, and `VmHWM` its peak.
    pub fn memory_kib(&self, field: &str) -> Result<u64> {
        let status = self.proc("status")?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).context("no such field")?;
        Ok(line.trim().trim_end_matches(" kB").parse()?)
    }
}

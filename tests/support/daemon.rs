use std::{
    ffi::OsString,
    ops::Deref,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::Arc,
};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::Client;

/// How to start `a2ad serve`, in a home of its own and with an environment that holds nothing of the user's.
#[derive(Clone)]
pub struct Setup {
    home: Arc<tempfile::TempDir>,
    args: Vec<String>,
    env: Vec<(String, OsString)>,
}

pub fn serve(args: &[&str]) -> Setup {
    let setup = Setup { home: Arc::new(tempfile::tempdir().unwrap()), args: Vec::new(), env: Vec::new() };
    std::fs::create_dir(setup.path("work")).unwrap();
    setup.args(args).env("PATH", std::env::var_os("PATH").unwrap()).env("A2AD_LISTEN", "127.0.0.1:0")
}

pub async fn demo() -> Daemon {
    serve(&["--demo"]).start().await
}

impl Setup {
    pub fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|arg| arg.to_string()));
        self
    }

    /// The callers `a` and `b`, and `a` of the tenant `acme`, in a file as Windows saves it.
    pub fn with_callers(self) -> Self {
        let tokens = "\u{feff}a secret-a\r\n\r\n# A comment\r\n  b\tsecret-b \r\na secret-t acme";
        self.args(&["--token-file", "../tokens"]).file("tokens", tokens)
    }

    pub fn without(mut self, flag: &str) -> Self {
        self.args.retain(|arg| arg != flag);
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// A path in the home. The server runs in its folder `work`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
        self
    }

    fn command(&self) -> Command {
        let mut command = self.program();
        command.arg("serve").args(&self.args);
        command
    }

    /// Runs another command of `a2ad` in the same home. Returns whether it succeeded, its stdout and its stderr.
    pub async fn run(&self, args: &[&str]) -> (bool, String, String) {
        let output = self.program().args(args).output().await.unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    pub fn program(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_a2ad"));
        command.current_dir(self.path("work")).stdin(Stdio::null()).kill_on_drop(true);
        command.env_clear().env("HOME", self.home.path()).envs(self.env.iter().cloned());
        command
    }

    pub async fn start(&self) -> Daemon {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut child = self.command().stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap_or_default();
        let client = Client::new(line.strip_prefix("listening on ").unwrap_or_default());
        let daemon = Daemon { client, setup: self.clone(), child, log };
        assert!(line.starts_with("listening on http"), "a2ad did not start");
        daemon
    }

    /// What a start that must fail prints.
    pub async fn refusal(&self) -> String {
        let output = tokio::time::timeout(std::time::Duration::from_secs(60), self.command().output()).await;
        let output = output.expect("a2ad refuses to start").unwrap();
        assert!(!output.status.success() && output.stdout.is_empty());
        String::from_utf8(output.stderr).unwrap()
    }
}

/// A running `a2ad`, which is killed when dropped.
pub struct Daemon {
    client: Client,
    pub setup: Setup,
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Daemon {
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn limit(&self, resource: Resource, current: Option<u64>) {
        prlimit(Some(self.pid()), resource, Rlimit { current, maximum: None }).unwrap();
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap() as i32).unwrap()
    }

    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.child.wait().await.unwrap()
    }

    /// Kills the server with no warning, and starts it again.
    pub async fn crash(mut self) -> Self {
        self.stop(Signal::KILL).await;
        self.setup.start().await
    }

    /// The most resident memory so far, in KiB.
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id().unwrap())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// Resident memory, in KiB.
    pub fn memory(&self) -> usize {
        let pid = self.child.id().unwrap().to_string();
        let listed = std::process::Command::new("ps").args(["-o", "rss=", "-p", &pid]).output().unwrap();
        String::from_utf8(listed.stdout).unwrap().trim().parse().unwrap()
    }
}

impl Deref for Daemon {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("a2ad's log:\n{}", self.log());
        }
    }
}

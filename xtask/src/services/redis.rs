use std::{path::PathBuf, process::Stdio, time::Duration};

use tokio::process::{Child, Command};

/// A `redis-server`, or the program that `REDIS_SERVER` names, such as Valkey's. It syncs its log before each reply.
pub struct Redis {
    /// Where it listens.
    pub port: u16,
    args: Vec<String>,
    folder: tempfile::TempDir,
    child: Option<Child>,
}

/// Below the range of outgoing connections, so that it is still free after a restart.
fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(12_000..30_000));
    ports.find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

async fn output(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

impl Redis {
    fn new(args: &[&str]) -> Self {
        let args = args.iter().map(|arg| arg.to_string()).collect();
        Self { port: free_port(), args, folder: tempfile::tempdir().unwrap(), child: None }
    }

    /// Starts one with more options.
    pub async fn start(args: &[&str]) -> Self {
        let mut redis = Self::new(args);
        redis.revive().await;
        redis
    }

    /// Starts one that takes only TLS, and returns it with the certificate to trust.
    pub async fn with_tls(args: &[&str]) -> (Self, PathBuf) {
        let mut redis = Self::new(args);
        crate::certify(redis.folder.path()).await;
        let tls = "--port 0 --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no --tls-port";
        redis.args.extend(format!("{tls} {}", redis.port).split(' ').map(Into::into));
        redis.revive().await;
        let certificate = redis.folder.path().join("cert.pem");
        (redis, certificate)
    }

    /// Starts a cluster of three shards.
    pub async fn cluster() -> Vec<Self> {
        let mut nodes = Vec::new();
        for _ in 0..3 {
            nodes.push(Self::start(&["--cluster-enabled", "yes", "--cluster-port", &free_port().to_string()]).await);
        }
        let addresses = nodes.iter().map(|node| format!("127.0.0.1:{}", node.port));
        output(Command::new("redis-cli").args(["--cluster", "create"]).args(addresses).arg("--cluster-yes")).await;
        for node in &nodes {
            while !node.ask(&["CLUSTER", "INFO"]).await.contains("cluster_state:ok") {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        nodes
    }

    /// What `--store` takes.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Runs a command, and returns the reply as `redis-cli` prints it.
    pub async fn ask(&self, command: &[&str]) -> String {
        output(Command::new("redis-cli").args(["-h", "127.0.0.1", "-p", &self.port.to_string()]).args(command)).await
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.as_ref().and_then(Child::id).unwrap()
    }

    /// Kills it with no warning.
    pub async fn kill(&mut self) {
        self.child.take().unwrap().kill().await.unwrap();
    }

    /// Starts it again, on the same port and files.
    pub async fn revive(&mut self) {
        let mut command = Command::new(std::env::var_os("REDIS_SERVER").unwrap_or("redis-server".into()));
        command.args(["--bind", "127.0.0.1", "--port", &self.port.to_string()]);
        command.args(["--save", "", "--appendonly", "yes", "--appendfsync", "always"]).args(&self.args);
        let spawned = command.current_dir(&self.folder).stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let mut child = spawned.expect("redis-server is installed; `cargo xtask test` does that");
        crate::after("Ready to accept connections", child.stdout.take().unwrap()).await.expect("Redis starts");
        self.child = Some(child);
    }
}

use std::process::Stdio;

use tokio::process::{Child, Command};

/// moto's emulator of S3, with one bucket.
pub struct Moto {
    endpoint: String,
    _child: Child,
}

impl Moto {
    /// Starts the copy that `cargo xtask test` installs.
    pub async fn start() -> Self {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../target/tools/moto/bin/moto_server"));
        command.args(["-H", "127.0.0.1", "-p", "0"]).env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
        let spawned = command.stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true).spawn();
        let mut child = spawned.expect("moto is installed; `cargo xtask test` does that");
        let endpoint = crate::after("Running on ", child.stderr.take().unwrap()).await.expect("moto starts");
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        http.put(format!("{endpoint}/bucket")).send().await.unwrap().error_for_status().unwrap();
        Self { endpoint, _child: child }
    }

    /// What `--store` and `--archive` take, with dummy credentials.
    pub fn url(&self, prefix: &str) -> String {
        let access = "allow_http=true&region=us-east-1&access_key_id=dummy&secret_access_key=dummy";
        format!("s3://bucket/{prefix}?endpoint={}&{access}", self.endpoint)
    }
}

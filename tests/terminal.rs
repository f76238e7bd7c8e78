//! `a2ad chat`, in a real terminal.

use std::process::Command;

use crate::{acp, support::*};

/// A tmux server of the test's own, with one pane.
struct Terminal(tempfile::TempDir);

impl Terminal {
    fn chat(server: &Daemon, no_color: &str) -> Self {
        let (terminal, no_color) = (Self(tempfile::tempdir().unwrap()), format!("NO_COLOR={no_color}"));
        let report = r#"trap : INT; "$@"; echo "exit $?"; read -r _"#;
        let chat = ["sh", "-c", report, "sh", "env", &no_color, env!("CARGO_BIN_EXE_a2ad"), "chat", &server.url];
        terminal.tmux(&[&["new-session", "-d", "-x", "200", "-y", "60"], &chat[..]].concat());
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        let output = tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("socket")).args(args).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    /// Presses keys, waits until the screen ends with `end`, and returns it with its colours.
    async fn keys(&self, keys: &[&str], end: &str) -> String {
        self.tmux(&[&["send-keys"], keys].concat());
        let shows = async || self.tmux(&["capture-pane", "-p"]).trim_end().ends_with(end).then_some(());
        eventually(&format!("the screen ends with {end:?}"), shows).await;
        self.tmux(&["capture-pane", "-p", "-e"])
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the screen:\n{}", self.tmux(&["capture-pane", "-p"]));
        }
        self.tmux(&["kill-server"]);
    }
}

#[tokio::test]
#[ignore = "needs tmux: run `cargo xtask test`"]
async fn lines_can_be_edited_and_ctrl_c_cancels_the_turn_but_not_the_chat() {
    let server = demo().await;
    let terminal = Terminal::chat(&server, "");
    assert!(terminal.keys(&[], ">").await.contains('\x1b'), "a terminal gets colour");
    terminal.keys(&["ello", "C-a", "h", "Enter"], "> hello\nhello\n>").await;
    terminal.keys(&["Up", " é", "Enter"], "> hello é\nhello é\n>").await;

    terminal.keys(&["hold", "Enter"], "> hold").await;
    eventually("the turn runs", async || (server.total().await == 3).then_some(())).await;
    terminal.keys(&["C-c"], "^C\ncanceled\n>").await;
    terminal.keys(&["approve", "Enter"], "approve?\n>").await;
    terminal.keys(&["C-c"], ">\ncanceled\n>").await;
    terminal.keys(&["unsent", "C-c"], "> unsent\n>").await;
    terminal.keys(&["C-d"], "exit 0").await;
    assert_eq!(server.total().await, 4);
}

#[tokio::test]
#[ignore = "needs tmux and Python: run `cargo xtask test`"]
async fn it_asks_about_approvals_and_an_agent_cannot_command_the_terminal() {
    let server = acp::scripted("").start().await;
    let terminal = Terminal::chat(&server, "1");
    terminal.keys(&[], ">").await;
    for (reply, outcome) in [("y", "[a id-allow_once]\n>"), ("", "[a id-reject_once]\n>")] {
        terminal.keys(&["permit", "Enter"], "Allow a? [y/N]").await;
        assert!(!terminal.keys(&[reply, "Enter"], outcome).await.contains('\x1b'), "NO_COLOR is honoured");
    }

    let server = serve(&["--exec", r"printf '\033[2J\033[31mred'"]).start().await;
    let terminal = Terminal::chat(&server, "1");
    terminal.keys(&[], ">").await;
    terminal.keys(&["hi", "Enter"], "> hi\n\u{fffd}[2J\u{fffd}[31mred\n>").await;
}

//! Children that leave nothing behind.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

/// How long a child has between SIGTERM and SIGKILL.
const PATIENCE: Duration = Duration::from_secs(2);

/// A child that leads a process group. Dropping it kills the group.
pub(crate) struct Process {
    child: Child,
    group: Pid,
}

pub(crate) struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Process {
    pub(crate) fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.process_group(0).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32)).expect("a new child has an id");
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let process = Self { child, group };
        WATCHDOG.lock().watch(group)?;
        Ok((process, Pipes { stdin, stdout, stderr }))
    }

    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Asks the group to end, and kills what is left of it when the child has ended or had its time.
    pub(crate) async fn stop(mut self) -> Option<ExitStatus> {
        let _ = kill_process_group(self.group, Signal::TERM);
        timeout(PATIENCE, self.child.wait()).await.ok()?.ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
        WATCHDOG.lock().forget(self.group);
    }
}

/// The end of what a child has written to stderr.
#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    const BYTES: usize = 2000;

    /// Reads to the end, so that the child never blocks on a full pipe.
    pub(crate) async fn drain(&mut self, mut stderr: ChildStderr) {
        let mut buffer = vec![0; 8192];
        while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
            tracing::debug!(stderr = ?String::from_utf8_lossy(&buffer[..read]));
            self.0.extend_from_slice(&buffer[..read]);
            self.0.drain(..self.0.len().saturating_sub(Self::BYTES));
        }
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_start_matches('\u{FFFD}').trim().to_owned()
    }
}

/// Nothing in this process runs after a SIGKILL, and the kernel's parent-death signal reaches only direct children.
/// So one small shell is told of each group, and ends those that are left when its input closes.
struct Watchdog {
    shell: Option<std::process::Child>,
    groups: BTreeSet<i32>,
}

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog { shell: None, groups: BTreeSet::new() });

const SCRIPT: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r change id; do
    case $change$groups in
        +*) groups="$groups$id " ;;
        *" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;;
    esac
done
[ "$groups" = ' ' ] && exit
for id in $groups; do kill -s TERM -- "-$id"; done
sleep 1
for id in $groups; do kill -s KILL -- "-$id"; done
"#;

impl Watchdog {
    fn watch(&mut self, group: Pid) -> io::Result<()> {
        let group = group.as_raw_nonzero().get();
        self.groups.insert(group);
        self.tell('+', group).or_else(|_| self.restart())
    }

    fn forget(&mut self, group: Pid) {
        let group = group.as_raw_nonzero().get();
        self.groups.remove(&group);
        let _ = self.tell('-', group);
    }

    fn tell(&self, change: char, group: i32) -> io::Result<()> {
        let mut input = self.shell.as_ref().and_then(|shell| shell.stdin.as_ref()).ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{change} {group}\n").as_bytes())
    }

    fn restart(&mut self) -> io::Result<()> {
        if let Some(mut dead) = self.shell.take() {
            let _ = dead.kill().and_then(|()| dead.wait());
        }
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "a2a-host-watchdog"]).env_clear().current_dir("/").process_group(0);
        self.shell = Some(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        self.groups.iter().try_for_each(|&group| self.tell('+', group))
    }
}

use std::{pin::pin, time::Duration};

use a2a_host_core::{Agent, BoxError, Outcome, Profile, Turn};
use a2a_host_types::v1::Part;
use futures_util::FutureExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::ChildStdout,
    time::{sleep, timeout},
};

use crate::{
    AtOnce, Program,
    process::{Pipes, Process, Tail},
    seats::Seats,
};

/// How long output is still read after the command has ended, from children that it left behind.
const LINGER: Duration = Duration::from_secs(1);

/// Runs a command once for each turn. The message's text is its stdin, and its stdout is streamed as the answer.
///
/// `A2A_TASK_ID`, `A2A_CONTEXT_ID`, `A2A_CALLER` and `A2A_TENANT` are set. A non-zero exit fails the task with the end of stderr.
#[derive(Debug)]
pub struct CommandAgent {
    program: Program,
    seats: Seats,
}

impl CommandAgent {
    /// An agent that runs `program`.
    pub fn new(program: Program) -> Self {
        Self { program, seats: Seats::new(AtOnce::default()) }
    }

    /// How many commands run at once.
    pub fn at_once(self, at_once: AtOnce) -> Self {
        Self { seats: Seats::new(at_once), ..self }
    }

    async fn converse(&self, turn: &Turn, process: &mut Process, pipes: Pipes) -> Result<Outcome, BoxError> {
        let (Pipes { mut stdin, stdout, stderr }, mut tail) = (pipes, Tail::default());
        // A command need not read its input, so this can neither fail the turn nor hold it.
        let feed = async move {
            let _ = stdin.write_all(turn.text().as_bytes()).await;
            drop(stdin);
            std::future::pending().await
        };
        let run = async {
            let mut drain = pin!(tail.drain(stderr).fuse());
            let mut output = pin!(async {
                relay(stdout, turn, process).await?;
                Ok::<_, BoxError>(process.wait().await?)
            });
            let status = tokio::select! {
                status = &mut output => status,
                () = &mut drain => return output.await,
            };
            let _ = timeout(LINGER, drain).await;
            status
        };
        let status = tokio::select! {
            status = run => status?,
            never = feed => never,
        };
        match (status, tail.text()) {
            (status, _) if status.success() => Ok(Outcome::DONE),
            (status, stderr) if stderr.is_empty() => Err(format!("The command failed ({status}).").into()),
            (status, stderr) => Err(format!("The command failed ({status}): {stderr}").into()),
        }
    }
}

impl Agent for CommandAgent {
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let Some(_seat) = self.seats.take(&turn).await else { return Ok(Outcome::DONE) };
        let mut command = self.program.command_in(turn.workspace().unwrap_or(&self.program.cwd));
        command.env("A2A_TASK_ID", &*turn.task().id).env("A2A_CONTEXT_ID", &*turn.task().context_id);
        command.env("A2A_CALLER", &*turn.caller().name).env("A2A_TENANT", &*turn.caller().tenant);
        command.envs(turn.traceparent().map(|trace| ("TRACEPARENT", trace)));
        let (mut process, pipes) =
            Process::spawn(command).map_err(|error| format!("Cannot start {}: {error}", self.program.name()))?;
        tokio::select! {
            biased;
            () = turn.over() => {}
            outcome = self.converse(&turn, &mut process, pipes) => return outcome,
        }
        process.stop().await;
        Ok(Outcome::DONE)
    }

    fn profile(&self) -> Profile {
        // The arguments stay off the card, which is public.
        let name = self.program.name();
        Profile {
            description: format!("Answers with the output of {name}").into(),
            name: name.into(),
            input_modes: vec!["text/plain".into()],
            ..Profile::default()
        }
    }

    fn accepts(&self, part: &Part) -> bool {
        part.as_text().is_some()
    }
}

/// Streams output as it comes. A character may be split between reads, and bytes that are not UTF-8 become U+FFFD.
async fn relay(mut stdout: ChildStdout, turn: &Turn, process: &mut Process) -> Result<(), BoxError> {
    let (mut decoder, mut buffer) = (encoding_rs::UTF_8.new_decoder_without_bom_handling(), vec![0; 64 << 10]);
    let mut given_up = pin!(process.wait().then(|_| sleep(LINGER)));
    loop {
        let read = tokio::select! {
            biased;
            read = stdout.read(&mut buffer) => read?,
            () = &mut given_up => 0,
        };
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(read).unwrap_or_default());
        let _ = decoder.decode_to_string(&buffer[..read], &mut text, read == 0);
        if !text.is_empty() {
            text.shrink_to_fit();
            turn.say(text).await?;
        }
        if read == 0 {
            return Ok(());
        }
    }
}

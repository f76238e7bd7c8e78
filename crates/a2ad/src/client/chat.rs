//! `a2ad chat`.

use std::{path::PathBuf, process::ExitCode};

use a2a_host::{
    BoxError, Message, Part,
    client::Client,
    types::{
        ErrorKind, Str,
        v1::{Task, TaskState},
    },
};
use clap::Args;
use rustyline::{DefaultEditor, error::ReadlineError};

use super::{
    Remote,
    activity::Approval,
    explain, follow,
    screen::{BAD, BOLD, DIM, Screen, glimpse},
    send::attach,
    show::{Output, Show},
};

const HELP: &str = "/file PATH attaches a file, /new starts a conversation, Ctrl-C cancels a turn, Ctrl-D leaves.";

#[derive(Args)]
pub struct Chat {
    #[command(flatten)]
    remote: Remote,
    /// Go on with this conversation
    #[arg(long, value_name = "ID", help_heading = "Chat")]
    context: Option<String>,
    /// Save the answers' files here. Nothing is overwritten
    #[arg(long, value_name = "DIR", help_heading = "Chat")]
    save: Option<PathBuf>,
}

struct Conversation {
    client: Client,
    output: Output,
    editor: DefaultEditor,
    screen: Screen,
    /// The latest task, or just a context.
    last: Task,
    files: Vec<Part>,
}

impl Chat {
    pub async fn run(self) -> Result<ExitCode, BoxError> {
        let (client, mut screen) = (self.remote.connect().await?, Screen::new());
        screen.note(
            BOLD,
            &format!("{}: {}", glimpse(&client.card().name, 60), glimpse(&client.card().description, 200)),
        )?;
        screen.note(DIM, HELP)?;
        let last = Task { context_id: self.context.unwrap_or_default().into(), ..Task::default() };
        let (output, editor) = (Output { json: false, save: self.save }, DefaultEditor::new()?);
        let mut chat = Conversation { client, output, editor, screen, last, files: Vec::new() };
        loop {
            match chat.step().await {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) if error.is::<ReadlineError>() || super::is_closed_pipe(&error) => return Err(error),
                Err(error) => chat.screen.note(BAD, &explain(&error))?,
            }
        }
        if let Ok(context) = shlex::try_quote(&chat.last.context_id)
            && !chat.last.context_id.is_empty()
        {
            chat.screen.note(DIM, &format!("go on with --context {context}"))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Conversation {
    fn waits(&self) -> bool {
        self.last.status.state.is_interrupted()
    }

    /// Reads a line and acts on it. Returns whether to go on.
    async fn step(&mut self) -> Result<bool, BoxError> {
        let approval = self.last.status.message.as_deref().filter(|_| self.waits()).and_then(Approval::asked_in);
        let prompt = approval.as_ref().map_or("> ".into(), |approval| format!("Allow {}? [y/N] ", approval.tool));
        // Nothing else runs meanwhile but the client's connections, which have other threads.
        let line = match tokio::task::block_in_place(|| self.editor.readline(&prompt)) {
            Ok(line) => line,
            Err(error @ (ReadlineError::Eof | ReadlineError::Interrupted)) => {
                let goes_on = matches!(error, ReadlineError::Interrupted);
                // An approval holds a turn open. Another question can be answered later.
                if approval.is_some() || (goes_on && self.waits()) {
                    self.cancel().await?;
                }
                return Ok(goes_on);
            }
            Err(error) => return Err(error.into()),
        };
        let word = line.trim().to_lowercase();
        if let Some(approval) = approval {
            match &*word {
                "y" | "yes" => self.send(vec![approval.reply(true)]).await?,
                "" | "n" | "no" => self.send(vec![approval.reply(false)]).await?,
                _ => {}
            }
            return Ok(true);
        }
        self.editor.add_history_entry(&line)?;
        match (&*word, line.trim().strip_prefix("/file ")) {
            ("", _) => {}
            ("/quit" | "/exit", _) => return Ok(false),
            ("/help" | "/file", _) => self.screen.note(DIM, HELP)?,
            ("/new", _) => (self.last, self.files) = Default::default(),
            (_, Some(path)) => {
                self.files.push(attach(path.trim().as_ref())?);
                self.screen.note(DIM, "It goes with the next message.")?;
            }
            _ => {
                let parts = [Part::text(line)].into_iter().chain(self.files.iter().cloned()).collect();
                self.send(parts).await?;
            }
        }
        Ok(true)
    }

    async fn cancel(&mut self) -> Result<(), BoxError> {
        self.last.status.state = TaskState::Canceled;
        self.client.cancel(self.last.id.clone()).await?;
        Ok(self.screen.note(DIM, "canceled")?)
    }

    async fn send(&mut self, parts: Vec<Part>) -> Result<(), BoxError> {
        let task = if self.waits() { self.last.id.clone() } else { Str::default() };
        let message = Message { parts, ..Message::user("") }.in_context(self.last.context_id.clone()).in_task(task);
        let mut show = Show::new(&self.output);
        let followed = follow::turn(&self.client, message, &mut show, true).await;
        if show.task.status.state != TaskState::Unspecified {
            show.finish(false)?;
            self.last = show.task;
            self.files.clear();
        }
        // The task has ended without us, as when its question lapses. The next line starts another.
        let refusal = followed.as_ref().err().and_then(|error| error.downcast_ref::<a2a_host::client::Error>()?.kind());
        if matches!(refusal, Some(ErrorKind::UnsupportedOperation | ErrorKind::TaskNotFound)) {
            self.last.status = Default::default();
        }
        followed
    }
}

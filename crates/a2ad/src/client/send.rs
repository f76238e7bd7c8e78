//! `a2ad send`.

use std::{
    io::{IsTerminal, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use a2a_host::{
    BoxError, Message, Part,
    types::{
        Json, json,
        v1::{Role, SendMessageRequest, SendMessageResponse},
    },
};
use clap::Args;

use super::{
    Remote, exit_code, follow,
    screen::{BAD, PLAIN},
    show::{Output, Show},
};

#[derive(Args)]
pub struct Send {
    #[command(flatten)]
    remote: Remote,
    /// What to say. '' sends only what is attached [default: stdin]
    text: Option<String>,
    /// Attach a file. Can be repeated
    #[arg(long, short, value_name = "FILE", help_heading = "Message")]
    file: Vec<PathBuf>,
    /// Attach a JSON value. Can be repeated
    #[arg(long, value_name = "JSON", value_parser = data, help_heading = "Message")]
    data: Vec<Json>,
    /// Answer this task, which waits for input
    #[arg(long, value_name = "ID", help_heading = "Message")]
    task: Option<String>,
    /// Start a task in this conversation
    #[arg(long, value_name = "ID", help_heading = "Message")]
    context: Option<String>,
    /// Print only the finished answer, with nothing that the agent took back
    #[arg(long, help_heading = "Output")]
    no_stream: bool,
    /// Print the task's id, and leave it running
    #[arg(long, conflicts_with = "no_stream", help_heading = "Output")]
    no_wait: bool,
    #[command(flatten, next_help_heading = "Output")]
    output: Output,
}

fn data(text: &str) -> Result<Json, String> {
    json::parse(text).map_err(|error| error.message().replace("The body is", "this is"))
}

pub fn attach(file: &Path) -> Result<Part, String> {
    let bytes = std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    // The table of extensions takes source code for other things: `.ts` for video, `.sh` for a program.
    let is_text = std::str::from_utf8(&bytes).is_ok_and(|text| !text.contains('\0'));
    let named = mime_guess::from_path(file).first_raw();
    let fits = |named: &&str| !is_text || ["text/", "json", "xml", "pdf"].iter().any(|kind| named.contains(kind));
    let media_type = named.filter(fits).unwrap_or(if is_text { "text/plain" } else { "application/octet-stream" });
    Ok(Part::raw(bytes, media_type).named(&*file.file_name().unwrap_or_default().to_string_lossy()))
}

impl Send {
    fn message(&self) -> Result<Message, BoxError> {
        let mut parts = self.file.iter().map(|file| attach(file)).collect::<Result<Vec<_>, _>>()?;
        parts.extend(self.data.iter().cloned().map(Part::data));
        let (mut stdin, mut text) = (std::io::stdin(), self.text.clone().unwrap_or_default());
        if self.text.is_none() && (parts.is_empty() || !stdin.is_terminal()) {
            if stdin.is_terminal() {
                eprintln!("Type the message, and end it with Ctrl-D.");
            }
            let read = stdin.read_to_string(&mut text);
            read.map_err(|error| format!("cannot read stdin: {error}; attach what is not text with --file"))?;
        }
        parts.splice(..0, Some(text).filter(|text| !text.is_empty()).map(Part::text));
        if parts.is_empty() {
            return Err("there is nothing to send: give TEXT, stdin, --file or --data".into());
        }
        let message = Message { message_id: a2a_host::types::new_id(), role: Role::User, parts, ..Message::default() };
        Ok(message.in_task(self.task.as_deref().unwrap_or("")).in_context(self.context.as_deref().unwrap_or("")))
    }

    pub async fn run(self) -> Result<ExitCode, BoxError> {
        let (client, message, mut show) = (self.remote.connect().await?, self.message()?, Show::new(&self.output));
        if self.no_wait {
            let response = client.send(SendMessageRequest::from(message).immediately()).await?;
            let task = if let SendMessageResponse::Task(task) = &response { Some(task.clone()) } else { None };
            let failed = task.as_ref().filter(|task| task.status.state.is_unsuccessful());
            match task.as_ref().filter(|_| !self.output.json) {
                Some(task) => show.screen.result(PLAIN, &task.id)?,
                None => show.event(&response.into())?,
            }
            show.screen.finish()?;
            let Some(task) = failed else { return Ok(ExitCode::SUCCESS) };
            show.screen.note(BAD, &format!("{}: {}", task.status.state, task.answer().0))?;
            return Ok(exit_code(task.status.state));
        }
        let followed = follow::turn(&client, message, &mut show, !self.no_stream).await;
        if followed.is_ok() || !show.task.id.is_empty() {
            show.finish(true)?;
        }
        followed.map(|()| exit_code(show.task.status.state))
    }
}

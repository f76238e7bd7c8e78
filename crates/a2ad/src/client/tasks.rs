//! `a2ad tasks`.

use std::{io, process::ExitCode};

use a2a_host::{
    BoxError,
    types::v1::{ListTasksRequest, Role, StreamResponse, Task, TaskState},
};
use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};

use super::{
    EXIT_HELP, Remote, exit_code, follow,
    screen::{BOLD, DIM, PLAIN, Screen, glimpse, style_of},
    show::{Output, Show},
};

#[derive(Subcommand)]
pub enum Tasks {
    /// List your tasks, latest first
    List(List),
    /// Print a task's answer as it stands
    #[command(after_help = EXIT_HELP)]
    Get(One),
    /// Print a task's answer as it grows, until the task ends or waits for input
    #[command(after_help = EXIT_HELP)]
    Watch {
        /// Go on through its questions, until it ends
        #[arg(long)]
        until_end: bool,
        #[command(flatten)]
        task: One,
    },
    /// Cancel a task
    Cancel(One),
}

#[derive(Args)]
pub struct One {
    #[command(flatten)]
    remote: Remote,
    /// The task
    id: String,
    #[command(flatten, next_help_heading = "Output")]
    output: Output,
}

#[derive(Args)]
pub struct List {
    /// Only the tasks of this conversation
    #[arg(long, value_name = "ID")]
    context: Option<String>,
    /// Only the tasks in this state
    #[arg(long, ignore_case = true, value_parser = state())]
    state: Option<TaskState>,
    /// The most to list. 0 lists all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Print each task as a JSON line, without its artifacts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

fn state() -> impl TypedValueParser<Value = TaskState> {
    let states = || TaskState::ALL[1..].iter().copied();
    let named = move |name: String| states().find(|state| state.to_string().eq_ignore_ascii_case(&name));
    PossibleValuesParser::new(states().map(|state| state.to_string())).map(move |name| named(name).unwrap_or_default())
}

impl Tasks {
    pub async fn run(self) -> Result<ExitCode, BoxError> {
        match self {
            Self::List(list) => list.run().await.map(|()| ExitCode::SUCCESS),
            Self::Get(one) => one.get().await.map(exit_code),
            Self::Watch { until_end: true, task } => task.watch(TaskState::is_terminal).await.map(exit_code),
            Self::Watch { until_end: false, task } => task.watch(TaskState::is_settled).await.map(exit_code),
            Self::Cancel(one) => one.cancel().await.map(|()| ExitCode::SUCCESS),
        }
    }
}

impl One {
    async fn get(self) -> Result<TaskState, BoxError> {
        let (task, mut show) = (self.remote.connect().await?.get(self.id).await?, Show::new(&self.output));
        if self.output.json {
            show.screen.json(&task)?
        } else {
            show.event(&StreamResponse::Task(task.clone()))?
        }
        show.finish(true)?;
        Ok(task.status.state)
    }

    async fn watch(self, enough: fn(TaskState) -> bool) -> Result<TaskState, BoxError> {
        let (client, mut show) = (self.remote.connect().await?, Show::new(&self.output));
        // A task that has ended has no stream, and the read says what else is wrong.
        if follow::can_stream(&client)
            && let Ok(events) = client.subscribe(&*self.id).await
        {
            follow::events(events, &mut show, None, enough).await?;
        }
        if !enough(show.task.status.state) {
            follow::poll(&client, client.get(self.id).await?, &mut show, enough).await?;
        }
        show.finish(true)?;
        Ok(show.task.status.state)
    }

    async fn cancel(self) -> Result<(), BoxError> {
        let (task, mut screen) = (self.remote.connect().await?.cancel(self.id).await?, Screen::new());
        if self.output.json {
            screen.json(&task)?
        } else {
            screen.note(DIM, &task.status.state.to_string())?
        }
        Ok(screen.finish()?)
    }
}

impl List {
    async fn run(self) -> Result<(), BoxError> {
        let (client, mut screen) = (self.remote.connect().await?, Screen::new());
        let mut left = if self.limit == 0 { usize::MAX } else { self.limit };
        let mut request = ListTasksRequest {
            context_id: self.context.unwrap_or_default().into(),
            status: self.state.unwrap_or_default(),
            // Enough to find something that the user wrote.
            history_length: (!self.json).then_some(8),
            ..ListTasksRequest::default()
        };
        if !self.json {
            screen.result(BOLD, &format!("{:36}  {:14}  {:20}  MESSAGE\n", "TASK", "STATE", "CHANGED"))?;
        }
        loop {
            request.page_size = Some(left.min(100) as i32);
            let page = client.list(request.clone()).await?;
            for task in page.tasks.iter().take(left) {
                if self.json { screen.json(task)? } else { row(&mut screen, task)? }
            }
            left = left.saturating_sub(page.tasks.len());
            if page.next_page_token.is_empty() || page.tasks.is_empty() {
                return Ok(screen.finish()?);
            }
            if left == 0 {
                screen.finish()?;
                return Ok(screen.note(DIM, &format!("{} of {}; --limit 0 lists all", self.limit, page.total_size))?);
            }
            request.page_token = page.next_page_token;
        }
    }
}

fn row(screen: &mut Screen, task: &Task) -> io::Result<()> {
    let changed = task.status.timestamp.map(|time| format!("{:.19}Z", time.to_string())).unwrap_or("-".into());
    let mut asked = task.history.iter().filter(|message| message.role == Role::User).map(|message| message.text());
    screen.result(PLAIN, &format!("{:36}  ", glimpse(&task.id, usize::MAX)))?;
    screen.result(style_of(task.status.state), &format!("{:14}", task.status.state))?;
    screen.result(
        PLAIN,
        &format!("  {changed:20}  {}\n", glimpse(&asked.find(|text| !text.is_empty()).unwrap_or_default(), 40)),
    )
}

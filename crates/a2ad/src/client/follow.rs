//! Follows a task until it settles, on any server.

use std::{io::IsTerminal, pin::pin, sync::Arc, time::Duration};

use a2a_host::{
    BoxError,
    client::{Client, Events},
    types::{
        Str,
        v1::{Message, SendMessageRequest, SendMessageResponse, StreamResponse, Task, TaskState},
    },
};
use futures_util::FutureExt;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::SetOnce,
};

use super::{explain, show::Show};

pub fn can_stream(client: &Client) -> bool {
    client.card().capabilities.streaming == Some(true)
}

/// Sends a message and shows its turn. Ctrl-C cancels the turn, and a second one stops waiting for that.
pub async fn turn(client: &Client, message: Message, show: &mut Show, stream: bool) -> Result<(), BoxError> {
    let (mut interrupts, id) = (signal(SignalKind::interrupt())?, SetOnce::<Str>::new());
    let work = async {
        if stream && can_stream(client) {
            show.continues = !message.task_id.is_empty();
            events(client.stream(message).await?, show, Some(&id), |_| false).await?;
            if show.lacks_answer()
                && let Ok(task) = client.get(show.task.id.clone()).await
            {
                show.event(&StreamResponse::Task(task))?;
            }
            return Ok(());
        }
        if !message.task_id.is_empty() {
            show.skip(&*client.get(message.task_id.clone()).await?);
        }
        // At once, since a cancel needs the task's id.
        match client.send(SendMessageRequest::from(message).immediately()).await? {
            SendMessageResponse::Task(task) => {
                let _ = id.set(task.id.clone());
                poll(client, task, show, TaskState::is_settled).await
            }
            direct => Ok(show.event(&direct.into())?),
        }
    };
    let mut work = pin!(work);
    tokio::select! {
        done = &mut work => return done,
        _ = interrupts.recv() => {}
    }
    if std::io::stderr().is_terminal() {
        // The terminal has echoed `^C`.
        eprintln!();
    }
    let cancel = async {
        if let Err(error) = client.cancel(id.wait().await.clone()).await {
            // Perhaps the turn has ended by itself, and its last event is on its way.
            tokio::time::sleep(Duration::from_millis(500)).await;
            eprintln!("cannot cancel: {}\nCtrl-C again stops waiting.", explain(&error.into()));
        }
        std::future::pending().await
    };
    tokio::select! {
        done = work => done,
        never = cancel => never,
        _ = interrupts.recv() => Err("interrupted; the task may still be running".into()),
    }
}

/// Shows a stream until it ends, or until an event has a state that is `enough`.
pub async fn events(
    mut events: Events,
    show: &mut Show,
    id: Option<&SetOnce<Str>>,
    enough: fn(TaskState) -> bool,
) -> Result<(), BoxError> {
    loop {
        // Events that are ready together are written together.
        let mut next = pin!(events.next());
        let event = match next.as_mut().now_or_never() {
            Some(event) => event,
            None => {
                show.screen.flush()?;
                next.await
            }
        };
        let Some(event) = event.transpose()? else { return Ok(()) };
        show.event(&event)?;
        if let Some(id) = id.filter(|id| !id.initialized() && !show.task.id.is_empty()) {
            let _ = id.set(show.task.id.clone());
        }
        if event.state().is_some_and(enough) {
            return Ok(());
        }
    }
}

/// Reads a task until its state is `enough`, and then shows it.
pub async fn poll(
    client: &Client,
    mut task: Arc<Task>,
    show: &mut Show,
    enough: fn(TaskState) -> bool,
) -> Result<(), BoxError> {
    let mut pause = Duration::from_millis(10);
    while !enough(task.status.state) {
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(1));
        task = client.get(task.id.clone()).await?;
    }
    Ok(show.event(&StreamResponse::Task(task))?)
}

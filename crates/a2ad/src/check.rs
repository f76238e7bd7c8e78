//! `a2ad check`: what a start would do, short of listening and of touching any task.

use a2a_host::{
    BoxError, Call, Caller, Host,
    store::{self, Bucket, Query},
    types::v1::SendMessageResponse,
};

use crate::{options::Serve, serve};

#[derive(clap::Args)]
pub struct Check {
    /// Also run one turn with this text. Its task is not stored
    #[arg(long, value_name = "TEXT")]
    send: Option<String>,
    #[command(flatten)]
    pub options: Serve,
}

pub async fn run(Check { send, options }: Check) -> Result<(), BoxError> {
    let mut server = serve::prepare(&options).await?;
    let (name, url) = (server.profile().name.clone(), serve::store_url(&options, server.profile())?);
    let host = server.rehearse().await?;
    println!("ok  config\nok  agent {name}");
    let answered = match send {
        Some(text) => answer(&host, &text).await.map(|answer| println!("ok  answer {answer:.200?}")),
        None => Ok(()),
    };
    host.stop(std::time::Duration::ZERO).await;
    answered?;

    let store = store::open(&url).await?;
    let read = store.list(&Caller::default(), &Query::latest(1)).await;
    store.close().await;
    read.map_err(|error| format!("cannot read the store: {error}"))?;
    // The rest of another URL may hold a password.
    println!("ok  store {}", if url.starts_with("redb:") { &url } else { url.split(':').next().unwrap_or_default() });
    if let Some(archive) = &options.archive {
        Bucket::open(archive)?.probe().await?;
        println!("ok  archive");
    }
    Ok(())
}

async fn answer(host: &Host, text: &str) -> Result<String, BoxError> {
    match host.send(&Call::default(), text.into()).await? {
        SendMessageResponse::Message(message) => Ok(message.text()),
        SendMessageResponse::Task(task) => match (task.status.state, task.answer().0) {
            (state, reason) if state.is_unsuccessful() => Err(format!("the turn ended {state}: {reason}").into()),
            (_, answer) => Ok(answer),
        },
    }
}

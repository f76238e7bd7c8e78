//! An agent that streams its answer and reports progress, and a client that reads both as they come.

use std::time::Duration;

use a2a_host::{BoxError, Outcome, Server, Turn, client::Client, types::v1::StreamResponse};

async fn count_down(turn: Turn) -> Result<Outcome, BoxError> {
    let from: u8 = turn.text().trim().parse().map_err(|_| "Send a number up to 255.")?;
    turn.progress("Counting down").await?;
    for number in (1..=from).rev() {
        // This fails once the task is canceled, which ends the loop.
        turn.say(format!("{number}, ")).await?;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    turn.say("lift-off").await?;
    Ok(Outcome::DONE)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::new(count_down).listen(":0").start().await?;

    let mut events = Client::connect(server.url()).await?.stream("3").await?;
    while let Some(event) = events.next().await.transpose()? {
        match event {
            StreamResponse::ArtifactUpdate(update) => println!("chunk: {}", update.artifact.text()),
            StreamResponse::StatusUpdate(update) => {
                println!("{}: {}", update.status.state, update.status.message.unwrap_or_default().text());
            }
            _ => {}
        }
    }
    assert_eq!(events.task().answer().0, "3, 2, 1, lift-off");
    server.stop().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

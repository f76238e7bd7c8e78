//! An agent that asks in the middle of its turn, and a client that answers.

use a2a_host::{BoxError, Outcome, Server, Turn, client::Client};

async fn book(turn: Turn) -> Result<Outcome, BoxError> {
    let place = turn.text();
    // The task shows `input-required` until the reply comes, and `place` is still here afterwards. To wait longer than a
    // turn may run, or across a restart, return `Outcome::ask` and read `turn.history()` in the next turn.
    let day = turn.ask("On which day?").await?.text();
    turn.say(format!("Booked {place} for {day}.")).await?;
    Ok(Outcome::DONE)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::new(book).listen(":0").start().await?;

    let client = Client::connect(server.url()).await?;
    let question = client.ask("Lisbon").await?;
    assert!(question.waits());
    let answer = client.ask(question.follow_up("Friday")).await?;
    println!("{}\n{}", question.text, answer.text);
    assert_eq!(answer.text, "Booked Lisbon for Friday.");
    server.stop().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

//! Serves an agent with a skill, and calls it with the client.

use a2a_host::{BoxError, Server, client::Client, text_agent, types::v1::AgentSkill};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let mut server = Server::new(text_agent(async |text| Ok(text.to_uppercase()))).name("shouter");
    server.profile().skills.push(AgentSkill::new("shout", "Says it louder"));
    let server = server.listen(":0").start().await?;

    let client = Client::connect(server.url()).await?;
    let answer = client.ask("hello").await?;
    println!("{} can {}: {}", client.card().name, client.card().skills[0].name, answer.text);
    assert_eq!(answer.text, "HELLO");
    server.stop().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

//! A whole A2A server.

use a2a_host::{BoxError, Server, text_agent};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let agent = text_agent(|name| async move { Ok(format!("Hello, {name}!")) });
    Server::new(agent).run().await
}

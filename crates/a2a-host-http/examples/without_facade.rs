//! Single crates with no facade: the core runs the agent, this crate makes the routes, and axum serves them.

use a2a_host_client::Client;
use a2a_host_core::{BoxError, Host, text_agent};
use a2a_host_http::{Options, router};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let host = Host::builder(text_agent(async |text| Ok(text.chars().rev().collect()))).start().await?;
    let app: axum::Router = router(host, Options::default())?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());

    let answer = Client::connect(&url).await?.ask("stressed").await?;
    println!("{}", answer.text);
    assert_eq!(answer.text, "desserts");
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

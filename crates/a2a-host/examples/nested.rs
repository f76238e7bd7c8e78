//! An agent under a path of an axum app that you already have.

use std::time::Duration;

use a2a_host::{BoxError, Host, client::Client, http, text_agent};
use axum::{Router, routing::get};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let host = Host::builder(text_agent(async |text| Ok(text.to_uppercase()))).start().await?;
    // Beyond loopback, set the options' `public_url` or `allowed_hosts`, and their `auth`.
    let agent = http::router(host.clone(), http::Options::default())?;
    let app = Router::new().route("/", get("My app")).nest("/agents/shouter", agent);

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/agents/shouter", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());

    // The card shows the prefix by itself.
    let client = Client::connect(&url).await?;
    println!("serving at {}", client.interface().url);
    assert_eq!(client.interface().url, *format!("{url}/a2a"));
    assert_eq!(client.ask("hello").await?.text, "HELLO");
    // When your app shuts down, this lets running turns finish.
    host.stop(Duration::from_secs(5)).await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

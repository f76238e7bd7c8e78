//! A2A and MCP are each optional. A server with neither answers 404.

use a2a_host::{BoxError, Server};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::empty().listen(":0").start().await?;
    let http = reqwest::Client::builder().no_proxy().build()?;
    for path in ["/.well-known/agent-card.json", "/", "/a2a", "/mcp"] {
        let status = http.post(format!("{}{path}", server.url())).send().await?.status();
        println!("{path}: {status}");
        assert_eq!(status, 404);
    }
    server.stop().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

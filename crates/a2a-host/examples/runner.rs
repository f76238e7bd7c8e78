//! A runner of your own, with a hook that hears of every turn, and a failure that the server survives.

use a2a_host::{
    BoxError, Server,
    client::Client,
    runner::{RunResult, Runner, Usage},
    types::v1::TaskState,
};

async fn run(text: String, _context: String) -> Result<RunResult, BoxError> {
    match &*text {
        "fail" => Err("the model refused".into()),
        "pay" => Ok(RunResult { pending: Some("Approve the transfer?".into()), ..RunResult::default() }),
        _ => {
            Ok(RunResult { usage: Some(Usage { input_tokens: 3, output_tokens: 5 }), ..format!("echo: {text}").into() })
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (log, mut logged) = tokio::sync::mpsc::unbounded_channel();
    let runner = Runner::new(run).on_task(move |turn| {
        let tokens = turn.result.and_then(|result| result.usage).map(|usage| usage.output_tokens);
        println!("task {} is {}; tokens: {tokens:?}", turn.task.id, turn.task.status.state);
        let _ = log.send((turn.task.status.state, tokens));
    });
    let server = Server::new(runner).listen(":0").start().await?;
    let client = Client::connect(server.url()).await?;

    assert!(client.ask("fail").await.is_err_and(|error| error.to_string().ends_with("the model refused")));
    assert_eq!(logged.recv().await, Some((TaskState::Failed, None)));
    assert_eq!(client.ask("pay").await?.text, "Approve the transfer?");
    assert_eq!(logged.recv().await, Some((TaskState::InputRequired, None)));
    assert_eq!(client.ask("hi").await?.text, "echo: hi");
    assert_eq!(logged.recv().await, Some((TaskState::Completed, Some(5))));
    server.stop().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

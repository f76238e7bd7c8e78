//! An agent in the manner of toolnexus's `startA2AServer`: one closure runs a turn, and another hears how it ended.

use std::sync::Arc;

use crate::{
    Agent, BoxError, Caller, Outcome, Profile, Turn,
    types::{Json, Metadata, json, v1::Task},
};

/// What a run came to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunResult {
    /// The answer.
    pub text: String,
    /// A question that the run stopped at. If set, the task becomes `input-required` with it.
    pub pending: Option<String>,
    /// The tokens that it took, which the task shows as `metadata.usage`.
    pub usage: Option<Usage>,
    /// Anything else for the hook, such as the model or the tool calls. Clients do not see it.
    pub details: Option<Json>,
}

/// Counts of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Those of the prompts.
    pub input_tokens: u64,
    /// Those of the completions.
    pub output_tokens: u64,
}

impl From<String> for RunResult {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// A turn that has ended and is stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// The task as the turn left it.
    pub task: Arc<Task>,
    /// What the closure returned, unless it failed or was cut short.
    pub result: Option<RunResult>,
}

type Hook = Arc<dyn Fn(Finished) + Send + Sync>;

/// An agent made of a closure from a message's text and its context's id to a [`RunResult`]. An error fails the task with
/// its text. Parts that are not text are ignored, and the turns of one context run one at a time.
///
/// The id is a safe key for a conversation's memory: if the caller has a name or a tenant, those are part of it.
pub struct Runner<F> {
    run: F,
    on_task: Option<Hook>,
}

impl<F, Run> Runner<F>
where
    F: Fn(String, String) -> Run + Send + Sync + 'static,
    Run: Future<Output = Result<RunResult, BoxError>> + Send,
{
    /// A runner with no hook.
    pub fn new(run: F) -> Self {
        Self { run, on_task: None }
    }

    /// Calls `hook` once for each turn, after its end is stored. It runs on a thread of its own, so it may block or panic
    /// with no harm to the task.
    pub fn on_task(self, hook: impl Fn(Finished) + Send + Sync + 'static) -> Self {
        Self { on_task: Some(Arc::new(hook)), ..self }
    }
}

fn conversation(turn: &Turn) -> String {
    let (caller, id) = (turn.caller(), &turn.task().context_id);
    // An id that looks like another caller's key is wrapped too.
    if *caller == Caller::default() && !id.starts_with('[') {
        return id.to_string();
    }
    String::from_utf8(json::to_vec(&(&caller.tenant, &caller.name, id))).expect("JSON is text")
}

impl<F, Run> Agent for Runner<F>
where
    F: Fn(String, String) -> Run + Send + Sync + 'static,
    Run: Future<Output = Result<RunResult, BoxError>> + Send,
{
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let (tell, mut told) = tokio::sync::oneshot::channel();
        if let Some(hook) = self.on_task.clone() {
            let settled = turn.settled();
            tokio::spawn(async move {
                let Some(task) = settled.await else { return };
                let finished = Finished { task, result: told.try_recv().ok() };
                tokio::task::spawn_blocking(move || hook(finished));
            });
        } else {
            drop(told);
        }
        let result = (self.run)(turn.text(), conversation(&turn)).await?;
        if let Some(usage) = &result.usage {
            turn.annotate(Metadata::of("usage", &Json::new(usage)?));
        }
        if !tell.is_closed() {
            let _ = tell.send(result.clone());
        }
        match result.pending {
            Some(question) => Ok(Outcome::ask(question)),
            None => Ok(turn.answer().finish([result.text]).await.map(|()| Outcome::DONE)?),
        }
    }

    fn profile(&self) -> Profile {
        Profile { per_context: true, ..Profile::default() }
    }
}

impl<F> std::fmt::Debug for Runner<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Runner").finish_non_exhaustive()
    }
}

//! What an agent is: one async method.

use a2a_host_types::{
    Metadata, Str,
    v1::{AgentExtension, AgentProvider, AgentSkill, Message, Part, SecurityScheme},
};
use futures_util::future::BoxFuture;

use crate::Turn;

/// Any error. Its text becomes the failed task's status message, so clients read it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Something that answers messages. Closures from a [`Turn`] to a future of `Result<Outcome, BoxError>` are agents.
///
/// ```
/// use a2a_host_core::{Agent, BoxError, Outcome, Turn};
///
/// struct Counter;
///
/// impl Agent for Counter {
///     async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
///         for number in 1..=3 {
///             turn.say(format!("{number} ")).await?;
///         }
///         Ok(Outcome::DONE)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "an agent is `|turn: Turn| async move {{ Ok(Outcome::DONE) }}`, or a type that implements `Agent`",
    note = "wrap a closure from text to text in `text_agent`"
)]
pub trait Agent: Send + Sync + 'static {
    /// Handles one message. An error fails the task with its text; a panic fails it with a neutral one.
    ///
    /// The future must not block its thread. Once the turn [is over](Turn::over), it has
    /// [`cancel_grace`](crate::Limits::cancel_grace) to return, and is then dropped.
    fn run(&self, turn: Turn) -> impl Future<Output = Result<Outcome, BoxError>> + Send;

    /// What the card says of the agent, and how its turns are scheduled. Read once, at start.
    fn profile(&self) -> Profile {
        Profile::default()
    }

    /// Whether the agent can use a part that its [`input_modes`](Profile::input_modes) let through. A message with
    /// any other part is refused before it changes anything.
    fn accepts(&self, _part: &Part) -> bool {
        true
    }

    /// Frees what the agent holds. It is called after the host's last turn, and also when a replica finds that it was
    /// taken for dead, since its contexts may have gone on elsewhere. In that case more turns follow.
    fn stop(&self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

impl<F, Run> Agent for F
where
    F: Fn(Turn) -> Run + Send + Sync + 'static,
    Run: Future<Output = Result<Outcome, BoxError>> + Send,
{
    fn run(&self, turn: Turn) -> impl Future<Output = Result<Outcome, BoxError>> + Send {
        self(turn)
    }
}

/// How a turn ends.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The task is done, with a closing remark or none.
    Completed(Option<Message>),
    /// An answer with no task. If a client has already seen the task, or it has output, this completes it instead.
    Message(Message),
    /// The task waits for another message, which starts a new turn.
    InputRequired(Option<Message>),
    /// The task waits for authorization. The next message starts a new turn.
    AuthRequired(Message),
    /// The agent declines the task.
    Rejected(Message),
    /// The task has failed. Returning an error does the same, with the error's text.
    Failed(Option<Message>),
    /// The agent gave up the turn, as if it had been canceled.
    Canceled,
}

impl Outcome {
    /// The task is done, and its artifacts say it all.
    pub const DONE: Self = Self::Completed(None);

    /// Ends the turn with a question.
    pub fn ask(question: impl Into<Message>) -> Self {
        Self::InputRequired(Some(question.into()))
    }

    /// Answers with a message and no task.
    pub fn reply(answer: impl Into<Message>) -> Self {
        Self::Message(answer.into())
    }
}

/// What an agent says of itself.
#[derive(Clone, Debug)]
pub struct Profile {
    /// A name for people.
    pub name: Str,
    /// What it does.
    pub description: Str,
    /// Its own version.
    pub version: Str,
    /// Who runs it.
    pub provider: Option<AgentProvider>,
    /// What it is good at. If there are none, the card gets one from the name and the description.
    pub skills: Vec<AgentSkill>,
    /// The media types that it takes, with `*` as a wildcard. A text part is always `text/plain`, a data part always
    /// `application/json`, and a URL part always `text/uri-list`, besides the type that the part states.
    pub input_modes: Vec<Str>,
    /// The media types that it gives.
    pub output_modes: Vec<Str>,
    /// The extensions of the protocol that it has. A send that does not activate a required one is refused.
    pub extensions: Vec<AgentExtension>,
    /// The ways to authenticate, by name, of which a request needs one. The host only advertises them.
    pub security: Vec<(Str, SecurityScheme)>,
    /// Whether it keeps state per context. If so, the turns of one context run one at a time, in arrival order.
    pub per_context: bool,
    /// What the host says for it in the state changes that the host makes.
    pub wording: Wording,
}

/// For an agent whose clients expect more than a bare state in every event.
#[derive(Clone, Debug, Default)]
pub struct Wording {
    /// The metadata of the event with which a new task starts working.
    pub started: Option<Metadata>,
    /// The message and the metadata of a cancel.
    pub canceled: Option<(Message, Metadata)>,
    /// The same for a turn that the server's stop cuts short, which then ends as canceled and not as failed.
    pub stopped: Option<(Message, Metadata)>,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            name: "agent".into(),
            description: "An agent served by a2a-host".into(),
            version: "0.1.0".into(),
            provider: None,
            skills: Vec::new(),
            input_modes: vec!["text/plain".into(), "*/*".into()],
            output_modes: vec!["text/plain".into()],
            extensions: Vec::new(),
            security: Vec::new(),
            per_context: false,
            wording: Wording::default(),
        }
    }
}

/// Makes an agent of a closure from the message's text to the answer. It takes text parts only.
pub fn text_agent<F, Run>(answer: F) -> impl Agent
where
    F: Fn(String) -> Run + Send + Sync + 'static,
    Run: Future<Output = Result<String, BoxError>> + Send,
{
    TextAgent(answer)
}

struct TextAgent<F>(F);

impl<F, Run> Agent for TextAgent<F>
where
    F: Fn(String) -> Run + Send + Sync + 'static,
    Run: Future<Output = Result<String, BoxError>> + Send,
{
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let answer = (self.0)(turn.text()).await?;
        turn.answer().finish([answer]).await?;
        Ok(Outcome::DONE)
    }

    fn profile(&self) -> Profile {
        Profile { input_modes: vec!["text/plain".into()], ..Profile::default() }
    }

    fn accepts(&self, part: &Part) -> bool {
        part.as_text().is_some()
    }
}

/// [`Agent`] in a form that can be boxed.
pub(crate) trait DynAgent: Send + Sync {
    fn run(&self, turn: Turn) -> BoxFuture<'_, Result<Outcome, BoxError>>;
    fn accepts(&self, part: &Part) -> bool;
    fn stop(&self) -> BoxFuture<'_, ()>;
}

impl<A: Agent> DynAgent for A {
    fn run(&self, turn: Turn) -> BoxFuture<'_, Result<Outcome, BoxError>> {
        // The block puts off the call, so that a closure's panic comes while the future is polled.
        Box::pin(async { Agent::run(self, turn).await })
    }

    fn accepts(&self, part: &Part) -> bool {
        Agent::accepts(self, part)
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(Agent::stop(self))
    }
}

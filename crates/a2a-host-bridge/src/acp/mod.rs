//! Any agent that speaks version 1 of the Agent Client Protocol on its standard input and output.

mod approval;
mod connection;
mod content;
mod prompt;
mod protocol;
mod session;
mod style;
mod translate;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use a2a_host_core::{Agent, BoxError, Outcome, Profile, Turn};
use a2a_host_types::v1::Part;
use tokio::sync::Mutex;

pub use self::{approval::Approvals, style::Style};
use self::{protocol::PromptCapabilities, session::Child, style::Look};
use crate::{AtOnce, Program, seats::Seats};

/// How an [`AcpAgent`] is run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AcpOptions {
    /// How turns look to clients.
    pub style: Style,
    /// What happens when the agent asks for permission to use a tool.
    pub approvals: Approvals,
    /// How long an approval waits for its reply before it is rejected. Ten minutes.
    pub approval_timeout: Duration,
    /// The model of every session, by the agent's name for it.
    pub model: Option<String>,
    /// The mode of every session, by the agent's name for it.
    pub mode: Option<String>,
    /// How long a session stays open with no turn. It is resumed by the context's next one. Fifteen minutes.
    pub idle_timeout: Duration,
    /// How many sessions have a turn at once.
    pub at_once: AtOnce,
    /// The most idle sessions that stay open. 64.
    pub idle_sessions: usize,
    /// The most bytes in a line from the agent. 64 MiB.
    pub line_limit: usize,
}

impl Default for AcpOptions {
    fn default() -> Self {
        Self {
            style: Style::Task,
            approvals: Approvals::Ask,
            approval_timeout: Duration::from_secs(600),
            model: None,
            mode: None,
            idle_timeout: Duration::from_secs(900),
            at_once: AtOnce::default(),
            idle_sessions: 64,
            line_limit: 64 << 20,
        }
    }
}

/// Serves an ACP agent. One child serves every session, and a caller's context is a session.
///
/// The session's id is stored, so a conversation goes on after the child or the server restarts. If the agent cannot
/// resume it, a new session is given the stored conversation.
pub struct AcpAgent {
    shared: Arc<Shared>,
    takes: PromptCapabilities,
    seats: Seats,
    pub(crate) profile: Profile,
}

struct Shared {
    program: Program,
    options: AcpOptions,
    look: Look,
    child: Mutex<Option<Arc<Child>>>,
}

impl AcpAgent {
    /// Starts the agent, and asks what it is and can do.
    pub async fn start(program: Program, options: AcpOptions) -> Result<Self, BoxError> {
        Self::start_as(options.model.clone(), program, options).await
    }

    /// [`start`](Self::start), with the name by which clients know the model.
    pub(crate) async fn start_as(
        model: Option<String>,
        program: Program,
        options: AcpOptions,
    ) -> Result<Self, BoxError> {
        let child = Child::start(&program, &options).await.map_err(|(why, stderr)| {
            format!("{} did not start as an ACP agent. {why}\n{stderr}", program.name()).trim_end().to_owned()
        })?;
        let takes = child.about.agent_capabilities.prompt_capabilities;
        let mut profile = Profile { input_modes: content::modes(takes), per_context: true, ..Profile::default() };
        profile.name = program.name().into();
        if let Some(info) = child.about.agent_info.as_ref().filter(|info| !info.name.is_empty()) {
            profile.name = info.title.clone().unwrap_or_else(|| info.name.clone());
            profile.version = info.version.clone().unwrap_or(profile.version);
        }
        profile.description = format!("{}, a coding agent", profile.name).into();
        let look = Look { style: options.style, model };
        profile.wording = look.wording();
        let shared = Arc::new(Shared { program, options, look, child: Mutex::new(Some(Arc::new(child))) });
        tokio::spawn(close_idle_sessions(Arc::downgrade(&shared), shared.options.idle_timeout));
        Ok(Self { seats: Seats::new(shared.options.at_once), shared, takes, profile })
    }
}

impl Shared {
    /// The child, started again if it is gone.
    async fn child(&self) -> Result<Arc<Child>, BoxError> {
        let mut slot = self.child.lock().await;
        if let Some(dead) = slot.take_if(|child| child.connection.is_closed()) {
            // Some agents lock a session until the process that had it is gone.
            dead.connection.stop().await;
        }
        if let Some(child) = &*slot {
            return Ok(child.clone());
        }
        let child = Child::start(&self.program, &self.options).await.map_err(|(why, _)| why)?;
        Ok(slot.insert(Arc::new(child)).clone())
    }
}

async fn close_idle_sessions(shared: Weak<Shared>, idle: Duration) {
    loop {
        tokio::time::sleep((idle / 4).clamp(Duration::from_millis(50), Duration::from_secs(5))).await;
        let Some(shared) = shared.upgrade() else { return };
        let Some(child) = shared.child.lock().await.clone() else { continue };
        child.close_idle(&shared.options).await;
        // An agent that cannot close sessions frees them only by leaving.
        let mut slot = shared.child.lock().await;
        // Any holder besides the slot and this loop is a turn.
        let in_use = Arc::strong_count(&child) > 2;
        if child.is_spent(&shared.options, in_use).await {
            slot.take_if(|held| Arc::ptr_eq(held, &child));
            // If turns still hold it, it ends with the last of them.
            if let Some(child) = Arc::into_inner(child) {
                child.connection.stop().await;
            }
        }
    }
}

impl Agent for AcpAgent {
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let Shared { program, options, look, .. } = &*self.shared;
        let cwd = turn.workspace().unwrap_or(&program.cwd);
        let Some(_seat) = self.seats.take(&turn).await else { return Ok(Outcome::DONE) };
        let open = async {
            look.begin(&turn).await?;
            let child = self.shared.child().await?;
            Ok((child.session(&turn, cwd, options).await?, child))
        };
        let (mut session, child) = match open.await {
            Ok(opened) => opened,
            Err(error) => return Ok(look.refuse(error)),
        };
        let if_dropped = child.count_if_dropped();
        let mut ending = Err("The turn is over.".into());
        if !turn.is_over() {
            let parts = turn.message().parts.iter().filter_map(|part| content::block(part, self.takes));
            let blocks = session.recap.iter().map(|recap| content::text(recap)).chain(parts).collect();
            ending = prompt::run(&child.connection, &session.id, blocks, &turn, options, look).await;
            // Until it has surely had the recap, the session does not stand for the conversation.
            let heard = ending.as_ref().is_ok_and(|ending| ending.stop_reason != "cancelled");
            if heard && !turn.is_over() && session.recap.take().is_some() {
                session.remember(&turn, cwd).await?;
            }
        }
        // The turn was not dropped, so its session is not left behind.
        std::mem::forget(if_dropped);
        child.release(&turn, session).await;
        look.end(&turn, ending)
    }

    fn profile(&self) -> Profile {
        self.profile.clone()
    }

    fn accepts(&self, part: &Part) -> bool {
        content::accepts(part, self.takes)
    }

    async fn stop(&self) {
        if let Some(child) = self.shared.child.lock().await.take() {
            child.connection.stop().await;
        }
    }
}

impl std::fmt::Debug for AcpAgent {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("AcpAgent").field("program", &self.shared.program).finish_non_exhaustive()
    }
}

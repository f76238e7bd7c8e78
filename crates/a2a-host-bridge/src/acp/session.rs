//! The sessions of one child: opened, resumed, and closed when idle.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use a2a_host_core::{BoxError, Caller, Turn};
use a2a_host_types::{Json, Str};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::Instant};

use super::{
    AcpOptions,
    connection::Connection,
    content,
    protocol::{self, Initialized, Opened},
};
use crate::Program;

pub(super) struct Child {
    pub connection: Connection,
    pub about: Initialized,
    /// The open sessions that have no turn, by caller and context. Locked while one closes, so that it is not
    /// resumed meanwhile.
    idle: Mutex<HashMap<(Caller, Str), (Str, Instant)>>,
    /// Sessions that are finished with, but that the agent has no way to close.
    unclosed: AtomicUsize,
}

pub(super) struct Session {
    pub id: Str,
    /// The conversation so far, if the session is new to it.
    pub recap: Option<String>,
}

/// What is stored for a context.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    format: u32,
    session_id: Str,
    cwd: PathBuf,
}

const FORMAT: u32 = 1;

impl Session {
    pub(super) async fn remember(&self, turn: &Turn, cwd: &Path) -> Result<(), BoxError> {
        let stored = Stored { format: FORMAT, session_id: self.id.clone(), cwd: cwd.into() };
        Ok(turn.set_context_state(Json::new(&stored)?).await?)
    }
}

fn key(turn: &Turn) -> (Caller, Str) {
    (turn.caller().clone(), turn.task().context_id.clone())
}

impl Child {
    /// Fails with the reason and, for the operator's eyes only, the end of the agent's stderr.
    pub(super) async fn start(program: &Program, options: &AcpOptions) -> Result<Self, (String, String)> {
        let connection = Connection::spawn(program, options.line_limit)
            .map_err(|error| (format!("Cannot start {}: {error}", program.name()), String::new()))?;
        let client = json!({"name": "a2a-host", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": protocol::VERSION, "clientCapabilities": {}, "clientInfo": client});
        let about: Initialized =
            connection.call("initialize", hello).await.map_err(|why| (why, connection.last_words()))?;
        if about.protocol_version != protocol::VERSION {
            return Err((format!("It speaks ACP version {}, not 1.", about.protocol_version), String::new()));
        }
        Ok(Self { connection, about, idle: Mutex::default(), unclosed: AtomicUsize::new(0) })
    }

    /// The session of the turn's context: the open one, else the stored one, else a new one.
    pub(super) async fn session(&self, turn: &Turn, cwd: &Path, options: &AcpOptions) -> Result<Session, BoxError> {
        if let Some((id, _)) = self.idle.lock().await.remove(&key(turn)) {
            return Ok(Session { id, recap: None });
        }
        if !cwd.is_dir() {
            return Err("The agent's working directory no longer exists.".into());
        }
        let stored = turn.context_state().await?.and_then(|stored| stored.parse::<Stored>().ok());
        let stored = stored.filter(|stored| stored.format == FORMAT && stored.cwd == cwd);
        let params = json!({"cwd": cwd.to_string_lossy(), "mcpServers": []});
        let (session, opened) = match self.resume(stored, params.clone()).await {
            Some((id, opened)) => (Session { id, recap: None }, opened),
            None => {
                let recap = content::recap(turn).await?;
                let opened: Opened = self.connection.call("session/new", params).await?;
                let session = Session { id: opened.session_id.clone(), recap };
                if session.recap.is_none() {
                    session.remember(turn, cwd).await?;
                }
                (session, opened)
            }
        };
        for (category, value) in [("model", &options.model), ("mode", &options.mode)] {
            if let Some(value) = value
                && let Err(why) = self.choose(&session.id, &opened, category, value).await
            {
                self.close(&session.id).await;
                return Err(format!("The agent did not take the {category} {value}: {why}").into());
            }
        }
        Ok(session)
    }

    async fn resume(&self, stored: Option<Stored>, mut params: Value) -> Option<(Str, Opened)> {
        // A session whose last prompt ignored its cancel would mix that prompt's output into this turn.
        let id = stored.map(|stored| stored.session_id).filter(|id| !self.connection.is_prompting(id))?;
        let can = &self.about.agent_capabilities;
        let method = can.session_capabilities.resume.map(|_| "session/resume");
        let method = method.or(can.load_session.then_some("session/load"))?;
        params["sessionId"] = id.as_str().into();
        let opened = self.connection.call(method, params).await;
        Some((id, opened.inspect_err(|why| tracing::info!(why, "cannot resume a session; starting anew")).ok()?))
    }

    /// Sets a session's model or mode, through its config option or else through the older method for it.
    async fn choose(&self, session: &str, opened: &Opened, category: &str, value: &str) -> Result<(), String> {
        let mut options = opened.config_options.iter().flatten();
        let option = options.find(|option| option.category.as_deref().unwrap_or(&option.id) == category);
        let (method, params) = match option {
            Some(option) if option.current_value == value => return Ok(()),
            Some(option) => ("config_option", json!({"sessionId": session, "configId": option.id, "value": value})),
            None => (category, json!({"sessionId": session, format!("{category}Id"): value})),
        };
        self.connection.call::<Json>(&format!("session/set_{method}"), params).await.map(drop)
    }

    /// Keeps the session for the context's next turn, if it holds the conversation.
    pub(super) async fn release(&self, turn: &Turn, session: Session) {
        match session.recap {
            None => drop(self.idle.lock().await.insert(key(turn), (session.id, Instant::now()))),
            Some(_) => self.close(&session.id).await,
        }
    }

    /// Closes the sessions that have been idle too long, and the oldest of too many.
    pub(super) async fn close_idle(&self, options: &AcpOptions) {
        loop {
            let mut idle = self.idle.lock().await;
            let oldest = idle.iter().min_by_key(|(_, (_, since))| *since);
            let due = oldest.filter(|(_, (_, since))| {
                since.elapsed() >= options.idle_timeout || idle.len() > options.idle_sessions
            });
            let Some((id, _)) = due.map(|(key, _)| key.clone()).and_then(|key| idle.remove(&key)) else { return };
            self.close(&id).await;
        }
    }

    async fn close(&self, session: &str) {
        if self.about.agent_capabilities.session_capabilities.close.is_none() {
            self.unclosed.fetch_add(1, Relaxed);
        } else if let Err(why) = self.connection.call::<Json>("session/close", json!({"sessionId": session})).await {
            tracing::debug!(why, "cannot close a session");
        }
    }

    /// Counts a session as unclosed if its turn is dropped, as one is when the agent ignores a cancel.
    pub(super) fn count_if_dropped(&self) -> impl Drop {
        struct Leak<'a>(&'a AtomicUsize);
        impl Drop for Leak<'_> {
            fn drop(&mut self) {
                self.0.fetch_add(1, Relaxed);
            }
        }
        Leak(&self.unclosed)
    }

    /// Whether the child holds nothing but sessions that it cannot close, or too many of them.
    pub(super) async fn is_spent(&self, options: &AcpOptions, in_use: bool) -> bool {
        let unclosed = self.unclosed.load(Relaxed);
        unclosed > options.idle_sessions || (unclosed > 0 && !in_use && self.idle.lock().await.is_empty())
    }
}

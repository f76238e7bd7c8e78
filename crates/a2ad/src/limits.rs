//! The limits. Their defaults are the libraries'.

use std::{num::NonZeroUsize as Count, time::Duration};

use a2a_host::{
    Server,
    bridge::{AcpOptions, AtOnce},
};
use clap::Args;

use crate::options::{duration, size};

#[derive(Args)]
pub struct Limits {
    /// A request's body [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_body: Option<Count>,
    /// Levels of JSON, up to 100 [default: 100]
    #[arg(long, value_name = "N")]
    max_nesting: Option<Count>,
    /// Parts in a message [default: 1000]
    #[arg(long, value_name = "N")]
    max_parts: Option<Count>,
    /// Bytes of an id [default: 256]
    #[arg(long, value_name = "N")]
    max_id: Option<Count>,
    /// A task's history and artifacts [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_task: Option<Count>,
    /// Messages in a task [default: 100000]
    #[arg(long, value_name = "N")]
    max_history: Option<Count>,
    /// Turns running or queued [default: 20000]
    #[arg(long, value_name = "N")]
    max_turns: Option<Count>,
    /// The same for one caller [default: half of --max-turns]
    #[arg(long, value_name = "N")]
    max_turns_per_caller: Option<Count>,
    /// The same in one context [default: 64]
    #[arg(long, value_name = "N")]
    max_turns_per_context: Option<Count>,
    /// Commands or ACP sessions at work; further turns wait [default: 256]
    #[arg(long, value_name = "N")]
    max_running: Option<Count>,
    /// The same for one caller [default: half of --max-running]
    #[arg(long, value_name = "N")]
    max_running_per_caller: Option<Count>,
    /// Open streams [default: 50000]
    #[arg(long, value_name = "N")]
    max_streams: Option<Count>,
    /// The same for one caller [default: half of --max-streams]
    #[arg(long, value_name = "N")]
    max_streams_per_caller: Option<Count>,
    /// Webhooks of a task [default: 16]
    #[arg(long, value_name = "N")]
    max_webhooks: Option<Count>,
    /// Idle ACP sessions that stay open [default: 64]
    #[arg(long, value_name = "N")]
    max_idle_sessions: Option<Count>,
    /// A line from an ACP agent [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_line: Option<Count>,
    /// Time to send a request's headers, and for an idle connection [default: 75s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    header_timeout: Option<Duration>,
    /// Time to send a request's body [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    body_timeout: Option<Duration>,
    /// How long a turn may run [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    turn_deadline: Option<Duration>,
}

fn bytes(text: &str) -> Result<Count, String> {
    usize::try_from(size(text)?).ok().and_then(Count::new).ok_or_else(|| "must be more than zero".into())
}

fn set(limit: &mut usize, given: Option<Count>) {
    *limit = given.map_or(*limit, Count::get);
}

/// Lowering the whole must not let one caller take all of it.
fn set_shared(overall: &mut usize, per_caller: &mut usize, given: [Option<Count>; 2]) {
    set(overall, given[0]);
    *per_caller = given[1].map_or(overall.div_ceil(2), Count::get);
}

impl Limits {
    pub fn at_once(&self) -> AtOnce {
        let mut at_once = AtOnce::default();
        set_shared(&mut at_once.overall, &mut at_once.per_caller, [self.max_running, self.max_running_per_caller]);
        at_once
    }

    pub fn bound(&self, acp: &mut AcpOptions) {
        acp.at_once = self.at_once();
        set(&mut acp.idle_sessions, self.max_idle_sessions);
        set(&mut acp.line_limit, self.max_line);
    }

    pub fn apply(&self, mut server: Server) -> Server {
        let mut core = a2a_host::Limits::default();
        set(&mut core.parts, self.max_parts);
        set(&mut core.id_bytes, self.max_id);
        set(&mut core.task_bytes, self.max_task);
        set(&mut core.history, self.max_history);
        set(&mut core.context_queue, self.max_turns_per_context);
        set(&mut core.webhooks, self.max_webhooks);
        set_shared(&mut core.turns, &mut core.turns_per_caller, [self.max_turns, self.max_turns_per_caller]);
        set_shared(&mut core.streams, &mut core.streams_per_caller, [self.max_streams, self.max_streams_per_caller]);
        core.turn_deadline = self.turn_deadline.unwrap_or(core.turn_deadline);
        server = self.header_timeout.into_iter().fold(server, Server::header_timeout);
        server = self.body_timeout.into_iter().fold(server, Server::body_timeout);
        server.limits(core).http(|http| {
            set(&mut http.body_limit, self.max_body);
            set(&mut http.nesting_limit, self.max_nesting);
        })
    }
}

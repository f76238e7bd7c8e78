//! [Agents](a2a_host_core::Agent) that are other programs. Unix only.
//!
//! | Agent | Program |
//! |---|---|
//! | [`CommandAgent`] | Any command, run once for each turn |
//! | [`AcpAgent`] | A coding agent that speaks the [Agent Client Protocol](https://agentclientprotocol.com) |
//! | [`Dsh`] | DeepSeek Harness, as an [`AcpAgent`] with token deltas, usage and presets |
//!
//! A child runs in a process group of its own, sees no `A2AD_` variable, and does not outlive this process.

mod acp;
mod command;
mod dsh;
mod process;
mod program;
mod seats;

pub use acp::{AcpAgent, AcpOptions, Approvals, Style};
pub use command::CommandAgent;
pub use dsh::Dsh;
pub use program::Program;
pub use seats::AtOnce;

//! Lines from an ACP agent, during a turn. A real child writes them, with `SESSION` replaced by the session's id.
#![no_main]

use std::{sync::LazyLock, time::Duration};

use a2a_host_bridge::{AcpAgent, AcpOptions, Approvals, Program, Style};
use a2a_host_core::{Call, Host};
use a2a_host_fuzz::{RUNTIME, host};
use a2a_host_types::v1::Message;

static HOSTS: LazyLock<[Host; 2]> = LazyLock::new(|| {
    [Style::Task, Style::Conversation].map(|style| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/agents/scripted_acp.py");
        let program = Program::new("python3").unwrap().args([script, "close"]).cwd(std::env::temp_dir()).unwrap();
        let mut options = AcpOptions::default();
        (options.style, options.approvals, options.idle_timeout) = (style, Approvals::Allow, Duration::from_secs(1));
        host(RUNTIME.block_on(AcpAgent::start(program, options)).unwrap())
    })
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (host, message) =
        (&HOSTS[input.len() % 2], Message { message_id: "1".into(), ..Message::user(format!("raw {input}")) });
    RUNTIME.block_on(host.send(&Call::default(), message.into())).unwrap();
});

//! A list's page token, as it is and as if the server had encoded it, and its time filter.
#![no_main]

use std::sync::LazyLock;

use a2a_host_core::{Call, Demo, Host};
use a2a_host_fuzz::{RUNTIME, host};
use a2a_host_types::{
    Blob,
    v1::{ListTasksRequest, Message},
};

static HOST: LazyLock<Host> = LazyLock::new(|| {
    let (host, message) = (host(Demo), Message { message_id: "1".into(), ..Message::user("hi") });
    (0..3).for_each(|_| drop(RUNTIME.block_on(host.send(&Call::default(), message.clone().into())).unwrap()));
    host
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (token, time) = input.split_once('\n').unwrap_or((input, ""));
    let encoded = serde_json::to_string(&Blob(token.to_owned().into())).unwrap();
    for token in [token, &encoded.trim_matches(['"', '=']).replace('+', "-").replace('/', "_")] {
        let request = ListTasksRequest {
            page_token: token.into(),
            status_timestamp_after: time.parse().ok(),
            ..Default::default()
        };
        let host = &*HOST;
        assert!(RUNTIME.block_on(host.list(&Call::default(), request)).into_iter().all(|page| page.tasks.len() <= 3));
    }
});

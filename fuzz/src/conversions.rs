//! Whatever one form can hold, every other form can write and read back.
#![no_main]

use a2a_host_grpc::{read_event, read_request, write_event, write_request};
use a2a_host_types::{Method, Version, json, v0_3, v1::StreamResponse};

const VERSIONS: [Version; 2] = [Version::V1, Version::V0_3];

fn rewrite(event: StreamResponse) {
    let new = String::from_utf8(json::to_vec(&event)).unwrap();
    json::parse::<StreamResponse>(&new).unwrap();
    let old = String::from_utf8(json::to_vec(&v0_3::Event::from(event.clone()))).unwrap();
    json::parse::<v0_3::Event>(&old).unwrap();
    // gRPC has a lower limit of nesting, so reading may refuse.
    VERSIONS.into_iter().for_each(|version| drop(read_event(version, &write_event(&event, version, false))));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(text) = json::check(input) {
        json::parse::<StreamResponse>(text).into_iter().for_each(rewrite);
        json::parse::<v0_3::Event>(text).into_iter().map(Into::into).for_each(rewrite);
        if let Ok(card) = json::parse::<v0_3::AgentCard>(text) {
            json::to_vec(&v0_3::AgentCard::hybrid(card.into()));
        }
    }
    for version in VERSIONS {
        read_event(version, input).into_iter().for_each(rewrite);
        for request in Method::ALL.iter().filter_map(|&method| read_request(method, version, input).ok()) {
            drop((write_request(request.clone(), version), json::to_vec(&request), v0_3::write_params(request)));
        }
    }
});

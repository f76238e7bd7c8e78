//! The scenario agent, and the server around it. A message's id or its text picks the scenario, by the prefixes of the
//! official compatibility kit.

use std::{sync::LazyLock, time::Duration};

use a2a_host::{
    Agent, BoxError, Caller, Outcome, Part, Profile, Server, Turn,
    http::push::Policy,
    types::{
        signing::CardSigner,
        v1::{AgentExtension, AgentSkill, SecurityScheme},
    },
};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use axum::{extract::Request, middleware::map_request};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;
use tokio::time::sleep;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Variant {
    /// With --serve: require an extension, take only some media types, and list bearer authentication on the card
    #[arg(long, requires = "serve")]
    pub strict: bool,
    /// With --serve: leave a task open if its message names no scenario, as the official kit for 0.3 needs
    #[arg(long, requires = "serve")]
    pub leave_open: bool,
}

/// Longer names come before those that they start with.
const SCENARIOS: &[&str] = &[
    "tck-artifact-data",
    "tck-artifact-file-url",
    "tck-artifact-file",
    "tck-artifact-text",
    "tck-auth-required",
    "tck-delayed-complete",
    "tck-echo",
    "tck-input-required",
    "tck-message-response",
    "tck-reject-task",
    "tck-stream-002",
    "tck-stream-artifact-chunked",
    "tck-stream-artifact-file",
    "tck-stream",
    "test-resubscribe-message-id",
    "tck-complete-task",
];

impl Agent for Variant {
    async fn run(&self, turn: Turn) -> Result<Outcome, BoxError> {
        let named = |name: &str| SCENARIOS.iter().copied().find(|scenario| name.starts_with(scenario));
        let file = |part: Part| part.named("output.txt").typed("text/plain");
        let (out, done) = (turn.artifact("output"), |text: &str| Outcome::Completed(Some(text.into())));
        match named(&turn.message().message_id).or(named(&turn.text())).unwrap_or_default() {
            "tck-artifact-data" => out.finish([Part::data(json!({"key": "value", "count": 42}))]).await?,
            "tck-artifact-file-url" => out.finish([file(Part::url("https://example.com/output.txt"))]).await?,
            "tck-artifact-file" | "tck-stream-artifact-file" => {
                out.finish([file(Part::raw("Generated file content", ""))]).await?
            }
            "tck-artifact-text" => out.finish(["Generated text content"]).await?,
            "tck-auth-required" => return Ok(Outcome::AuthRequired("Authorization required".into())),
            "tck-echo" => out.finish(turn.message().parts[1..].to_vec()).await?,
            "tck-input-required" => return Ok(Outcome::ask("More input, please")),
            "tck-message-response" => return Ok(Outcome::reply("Direct message response")),
            "tck-reject-task" => return Ok(Outcome::Rejected("Rejected".into())),
            "tck-stream-002" => {}
            "tck-stream" => out.finish(["Streamed text content"]).await?,
            "tck-stream-artifact-chunked" => {
                for chunk in ["one ", "two ", "three "] {
                    out.write(chunk).await?;
                    sleep(Duration::from_millis(10)).await;
                }
                out.finish(["four"]).await?;
            }
            "tck-delayed-complete" => {
                sleep(Duration::from_secs(2)).await;
                return Ok(done("Done after delay"));
            }
            "test-resubscribe-message-id" => sleep(Duration::from_secs(4)).await,
            "" if self.leave_open => {
                sleep(Duration::from_secs(3)).await;
                return Ok(Outcome::ask("More input, please"));
            }
            _ => return Ok(done("Hello from TCK")),
        }
        Ok(Outcome::DONE)
    }

    fn profile(&self) -> Profile {
        let mut profile = Profile {
            name: "scenarios".into(),
            description: "Acts out the scenarios of A2A's compatibility tests".into(),
            extensions: vec![AgentExtension::new("urn:a2a:tck:optional-extension", "Does nothing")],
            ..Profile::default()
        };
        if self.strict {
            let required = AgentExtension::new("urn:a2a:tck:required-extension", "Does nothing");
            profile.extensions.push(AgentExtension { required: true, ..required });
            profile.input_modes = ["text/plain", "application/json", "image/*"].map(Into::into).into();
            profile.security = vec![("bearer".into(), SecurityScheme::bearer())];
        }
        profile
    }
}

/// A server with every optional part of the protocol on. Any bearer token is a caller of that name, and webhooks reach
/// only loopback.
/// One key for the process, since replicas must agree.
static SIGNER: LazyLock<CardSigner> = LazyLock::new(|| {
    let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).and_then(|key| key.to_pkcs8v1()).expect("a key");
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", STANDARD.encode(key));
    CardSigner::from_pem(pem.as_bytes()).expect("a key that signs")
});

pub fn server(variant: Variant) -> Result<Server, BoxError> {
    let mut policy = Policy::default();
    (policy.allow, policy.only_allowed) = (["127.0.0.1", "localhost", "::1"].map(Into::into).into(), true);
    let name_caller = async |mut request: Request| {
        let token =
            request.headers().get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        if let Some(caller) = token.map(Caller::named) {
            request.extensions_mut().insert(caller);
        }
        request
    };
    let server = Server::new(variant).http(|http| http.signer = Some(SIGNER.clone())).push(&policy)?;
    let server = server
        .extended_card(|caller, card| card.skills.push(AgentSkill::new("private", format!("For {}", caller.name))));
    Ok(server.router(move |router| router.layer(map_request(name_caller))))
}

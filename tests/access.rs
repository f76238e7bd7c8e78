//! Callers: tokens, JWTs, TLS and proxies.

use std::sync::{Arc, Mutex};

use a2a_host::{
    Server,
    client::Client as A2a,
    http::auth::{Jwt, JwtOptions},
    types::{
        ErrorKind,
        v1::{Message, TaskPushNotificationConfig},
    },
};
use axum::{Router, routing::get};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};

use crate::{client::each_with, support::*, toolnexus::mcp};

const CARD: &str = "/.well-known/agent-card.json";

#[tokio::test]
async fn another_caller_finds_nothing_on_any_binding_or_dialect() {
    let server = serve(&["--demo", "--mcp", "--push", "allowed"]).with_callers().env("A2AD_LOG", "trace").start().await;
    let (owners, others) = (
        each_with(&server.url, |it| it.bearer("secret-a")).await,
        each_with(&server.url, |it| it.header("x-api-key", "secret-b")).await,
    );
    assert_eq!(owners.len(), 6);
    for (owner, other) in owners.iter().zip(&others) {
        let asked = owner.ask(Message::user("ask").in_context("same")).await.unwrap();
        let id = &*asked.follow_up("").task_id.to_string();
        let hook = TaskPushNotificationConfig {
            id: "hook".into(),
            task_id: id.into(),
            ..TaskPushNotificationConfig::new("https://hook.test")
        };
        owner.create_webhook(hook.clone()).await.unwrap();
        let refusals = [
            other.get(id).await.err(),
            other.cancel(id).await.err(),
            other.subscribe(id).await.err(),
            other.ask(asked.follow_up("mine")).await.err(),
            other.create_webhook(hook).await.err(),
            other.get_webhook(id, "hook").await.err(),
            other.list_webhooks(id).await.err(),
            other.delete_webhook(id, "hook").await.err(),
        ];
        let kinds = refusals.map(|error| error.and_then(|error| error.kind()));
        assert_eq!(kinds, [Some(ErrorKind::TaskNotFound); 8], "{:?}", other.interface());
        if other.interface().protocol_version == "1.0" {
            assert_eq!(other.list(Default::default()).await.unwrap().total_size, 0);
        }
        let other = server.calling_as("secret-b");
        assert_eq!(body(other.bare("GetTask", json!({"id": id})).send().await.unwrap()).await["error"]["code"], -32001);
        let ask = json!({"name": "ask", "arguments": {"message": "mine", "taskId": id}});
        assert!(
            body(mcp(&other, "tools/call", ask).send().await.unwrap()).await.to_string().contains("Task not found")
        );
        assert_eq!(owner.ask(asked.follow_up("private words")).await.unwrap().text, "private words");
    }
    assert!(!server.log().contains("secret-") && !server.log().contains("private words"));
}

#[tokio::test]
async fn every_route_but_the_card_and_the_health_checks_needs_a_token() {
    let server = serve(&["--demo", "--mcp"]).env("A2AD_TOKEN", "secret\n").start().await;
    for (client, status) in
        [((*server).clone(), 401), (server.calling_as("secre"), 401), (server.calling_as("secret"), 200)]
    {
        let requests = [
            client.request("ListTasks", json!({})),
            client.bare("tasks/get", json!({"id": "x"})),
            client.bare("GetTask", json!({"id": "x"})),
            client.get_path("/a2a/rest/tasks?A2A-Version=1.0"),
            client.get_path("/metrics"),
            mcp(&client, "tools/list", json!({})),
        ];
        for request in requests {
            let response = request.send().await.unwrap();
            assert_eq!(
                (response.status().as_u16(), response.headers().contains_key("www-authenticate")),
                (status, status == 401),
                "{response:?}"
            );
        }
    }
    for client in each_with(&server.url, |it| it).await {
        assert_eq!(
            client.ask("hi").await.unwrap_err().kind(),
            Some(ErrorKind::Unauthenticated),
            "{:?}",
            client.interface()
        );
    }
    for path in ["/healthz", "/readyz"] {
        assert_eq!(server.get_path(path).send().await.unwrap().status(), 200);
    }
    let card = body(server.get_path(CARD).send().await.unwrap()).await;
    assert_eq!(card["security"], json!([{"bearer": []}, {"apiKey": []}]));
}

#[tokio::test]
async fn callers_with_the_same_context_share_no_workspace_and_the_agent_sees_who_calls() {
    let server = serve(&["--exec", "sh"]).with_callers().env("A2AD_TOKEN", "secret-default").start().await;
    let script = in_context("same", "ls; touch mine; echo $A2A_CALLER/$A2A_TENANT; env | grep secret-; true");
    for (token, seen) in
        [("secret-a", "a/\n"), ("secret-b", "b/\n"), ("secret-t", "a/acme\n"), ("secret-default", "default/\n")]
    {
        assert_eq!(answer(&server.calling_as(token).send(script.clone()).await), seen);
    }
    let list = |tenant: &str| server.calling_as("secret-t").request("ListTasks", json!({"tenant": tenant})).send();
    assert_eq!(
        (list("acme").await.unwrap().status().as_u16(), list("other").await.unwrap().status().as_u16()),
        (200, 403)
    );
}

#[tokio::test]
#[ignore = "needs Python: run `cargo xtask test`"]
async fn callers_with_the_same_context_share_no_session() {
    let server = crate::acp::scripted("resume").with_callers().start().await;
    let echo = async |token| {
        serde_json::from_str::<Value>(answer(&server.calling_as(token).send(in_context("same", "hi")).await)).unwrap()
    };
    let (a, b) = (echo("secret-a").await, echo("secret-b").await);
    assert!(a["session"] != b["session"] && b["blocks"][1].is_null() && echo("secret-a").await == a);
    assert_eq!(b["meta"]["a2a-host/caller"]["name"], "b");
}

#[tokio::test]
async fn unsafe_or_unclear_access_stops_the_start() {
    let tokens = |text: &str| serve(&["--demo", "--token-file", "t"]).file("work/t", text);
    for (setup, why) in [
        (
            serve(&["--demo", "--listen", "0.0.0.0:0"]),
            "--token-file or --jwt-issuer, or, if that is what you want, add --auth none",
        ),
        (serve(&["--demo", "--auth", "none"]).env("A2AD_TOKEN", "secret"), "remove one"),
        (tokens("# nobody\n"), "no tokens"),
        (tokens("a secret\n\nsecret"), "line 3: expected NAME TOKEN"),
        (tokens("a secret #old"), "a line of its own"),
        (tokens("a secret\nb secret"), "line 2: another caller has the same token"),
        (serve(&["--demo", "--jwt-issuer", "https://id.test"]), "--jwt-audience"),
        (serve(&["--demo", "--tls-cert", "t", "--tls-key", "t"]).file("work/t", "secret"), "not in PEM"),
    ] {
        let refusal = setup.refusal().await;
        assert!(refusal.contains(why) && !refusal.contains("secret"), "{refusal}");
    }
}

/// An issuer on loopback, whose keys a test can change.
struct Issuer {
    url: String,
    keys: Arc<Mutex<Vec<Jwk>>>,
}

impl Issuer {
    async fn start() -> Self {
        let keys = Arc::<Mutex<Vec<Jwk>>>::default();
        let listed = keys.clone();
        let about = async |headers: axum::http::HeaderMap| {
            let url = format!("http://{}", headers["host"].to_str().unwrap());
            json!({"issuer": url, "jwks_uri": format!("{url}/keys")}).to_string()
        };
        let router =
            Router::new().route("/keys", get(async move || json!({"keys": *listed.lock().unwrap()}).to_string()));
        Self { url: host(router.route("/.well-known/openid-configuration", get(about))).await, keys }
    }

    /// Replaces its keys with a new one.
    async fn rotate(&self, id: &str) -> (Header, EncodingKey) {
        let folder = tempfile::tempdir().unwrap();
        test_services::certify(folder.path()).await;
        let key = EncodingKey::from_ec_pem(&std::fs::read(folder.path().join("key.pem")).unwrap()).unwrap();
        let mut jwk = Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap();
        jwk.common.key_id = Some(id.into());
        let shared =
            serde_json::from_value(json!({"kty": "oct", "k": "c2hhcmVkLXNoYXJlZC1zaGFyZWQtc2hhcmVkLXNoYXJlZA"}))
                .unwrap();
        *self.keys.lock().unwrap() = vec![shared, jwk];
        (Header { kid: Some(id.into()), ..Header::new(Algorithm::ES256) }, key)
    }

    fn token(&self, (header, key): &(Header, EncodingKey), changes: Value) -> String {
        let mut claims = json!({"iss": self.url, "aud": "agent", "sub": "a", "org": "acme", "exp": jsonwebtoken::get_current_timestamp() + 600});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, claim| !claim.is_null());
        jsonwebtoken::encode(header, &claims, key).unwrap()
    }
}

async fn status(server: &Client, token: &str) -> u16 {
    server.calling_as(token).request("ListTasks", json!({})).send().await.unwrap().status().as_u16()
}

#[tokio::test]
#[ignore = "needs OpenSSL: run `cargo xtask test`"]
async fn a_jwt_needs_its_issuer_audience_time_and_a_current_key() {
    let issuer = Issuer::start().await;
    let (forged, first) = (issuer.rotate("1").await, issuer.rotate("1").await);
    let args = ["--exec", "sh", "--jwt-issuer", &issuer.url, "--jwt-audience", "agent", "--jwt-tenant-claim", "org"];
    let server = serve(&args).with_callers().start().await;
    let good = issuer.token(&first, json!({}));
    assert_eq!(answer(&server.calling_as(&good).say("echo $A2A_CALLER $A2A_TENANT").await), "jwt:a acme\n");
    assert_eq!(server.calling_as("secret-t").total().await, 0, "a token's caller of the same name is another");
    assert!(body(server.get_path(CARD).send().await.unwrap()).await["securitySchemes"]["oidc"].is_object());

    let wrong = [
        json!({"iss": "x"}),
        json!({"aud": "x"}),
        json!({"exp": 1000}),
        json!({"nbf": 9_000_000_000u64}),
        json!({"sub": ""}),
    ];
    let missing = ["iss", "aud", "exp", "sub", "org"].map(|claim| json!({claim: null}));
    for changes in wrong.into_iter().chain(missing) {
        assert_eq!(status(&server, &issuer.token(&first, changes.clone())).await, 401, "{changes}");
    }
    let shared =
        (Header::new(Algorithm::HS256), EncodingKey::from_secret(b"shared-shared-shared-shared-shared").unwrap());
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap());
    for token in [issuer.token(&forged, json!({})), issuer.token(&shared, json!({})), unsigned] {
        assert_eq!(status(&server, &token).await, 401);
    }

    // Its minute of leeway is nearly over.
    let ending = issuer.token(&first, json!({"exp": jsonwebtoken::get_current_timestamp() - 55}));
    assert_eq!(status(&server, &ending).await, 200);
    eventually("a token that was used expires", async || (status(&server, &ending).await == 401).then_some(())).await;

    let next = issuer.token(&issuer.rotate("2").await, json!({}));
    eventually("the new key works", async || (status(&server, &next).await == 200).then_some(())).await;
    assert_eq!(status(&server, &good).await, 401);

    // With no token that names a new key, a withdrawn one goes by its age.
    let mut options = JwtOptions::new(&issuer.url, "agent");
    (options.jwks_url, options.keys_max_age) = (Some(format!("{}/keys", issuer.url)), std::time::Duration::ZERO);
    let running =
        Server::new(a2a_host::Demo).auth(Jwt::connect(options).await.unwrap()).listen(":0").start().await.unwrap();
    let server = Client::new(running.url());
    assert_eq!(status(&server, &next).await, 200);
    issuer.keys.lock().unwrap().clear();
    eventually("the key is withdrawn", async || (status(&server, &next).await == 401).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs OpenSSL: run `cargo xtask test`"]
async fn tls_serves_both_versions_of_http_and_the_card_says_so() {
    let setup = serve(&["--demo", "--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    test_services::certify(&setup.path("work")).await;
    let server = setup.start().await;
    for version in ["--http1.1", "--http2"] {
        let mut curl = tokio::process::Command::new("curl");
        curl.args(["-si", "--noproxy", "*", "--cacert", "cert.pem", version, &format!("{}{CARD}", server.url)]);
        let reply = String::from_utf8(curl.current_dir(setup.path("work")).output().await.unwrap().stdout).unwrap();
        assert!(
            reply.starts_with(&format!("HTTP/{} 200", &version[6..]))
                && reply.contains(&format!("\"{}/a2a\"", server.url)),
            "{reply}"
        );
    }
    assert!(server.url.starts_with("https://") && A2a::connect(&server.url.replace("https", "http")).await.is_err());
    assert!(A2a::connect(&server.url).await.is_err(), "the client does not trust it");
}

#[tokio::test]
async fn forwarded_headers_count_only_from_a_trusted_proxy() {
    for (proxy, trusted) in [("127.0.0.0/8", true), ("192.0.2.1", false)] {
        let server = serve(&["--demo", "--trusted-proxy", proxy]).start().await;
        let request = server
            .get_path(CARD)
            .header("x-forwarded-host", "evil.test, agent.test")
            .header("x-forwarded-proto", "https");
        let card = body(request.header("x-forwarded-prefix", "/one/").send().await.unwrap()).await;
        assert_eq!(
            card["url"],
            if trusted { "https://agent.test/one/a2a".into() } else { format!("{}/a2a", server.url) }
        );
    }
}

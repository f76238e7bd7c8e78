//! Sets the stage for one run: the server, with the store, the issuer or the webhook that its workload needs.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::Result;
use aws_lc_rs::{
    rsa::{KeyPair, KeySize, PublicKeyComponents},
    signature::{KeyPair as _, RSA_PKCS1_SHA256},
};
use axum::{
    Router,
    routing::{get, post},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use bytes::Bytes;
use futures_util::future::try_join_all;
use serde_json::json;
use test_services::{Backend, Redis};

use super::{
    load::{COMPLETED, Connection, count},
    server::{Contender, Folder, Server},
    workloads::{Load, Workload},
};

pub struct Stage {
    pub server: Server,
    pub contender: Contender,
    header: Option<(&'static str, String)>,
    /// The webhook's URL, and how many tasks it has heard complete.
    pub webhook: (String, Arc<AtomicUsize>),
    _store: Box<dyn Any>,
}

impl Stage {
    pub async fn set(workload: &Workload, contender: Contender) -> Result<Self> {
        let (folder, mut args) = (Folder::new()?, workload.args.iter().map(|arg| arg.to_string()).collect::<Vec<_>>());
        let store = args.last_mut().expect("the last option is the store");
        let mut kept: Box<dyn Any> = Box::new(());
        if store == "redis" {
            let redis = Redis::start(&["--appendfsync", "everysec"]).await;
            (*store, kept) = (redis.url(), Box::new(redis));
        } else if store == "s3" {
            let backend = Backend::start("s3").await;
            (*store, kept) = (backend.url.clone(), Box::new(backend));
        } else if store == "file" {
            *store = format!("file://{}/tasks", folder.path().display());
        }
        let (mut header, mut webhook) = (None, <(String, Arc<AtomicUsize>)>::default());
        let more = match workload.load {
            Load::WithToken => {
                header = Some(("authorization", "Bearer secret".into()));
                "--token secret".into()
            }
            Load::WithJwt => {
                let (keys, token) = issuer().await?;
                header = Some(("authorization", format!("Bearer {token}")));
                format!("--jwt-issuer https://issuer.test --jwt-audience bench --jwks-url {keys}")
            }
            Load::WithPush => {
                let heard = webhook.1.clone();
                let hear = async move |body: Bytes| _ = heard.fetch_add(count(&body, COMPLETED), Relaxed);
                webhook.0 = host(Router::new().route("/", post(hear))).await?;
                "--push-allow 127.0.0.1".into()
            }
            Load::Mcp => {
                header = Some(("accept", "application/json, text/event-stream".into()));
                "--mcp".into()
            }
            _ => String::new(),
        };
        let args = match contender {
            Contender::A2ad => args.into_iter().chain(more.split_whitespace().map(Into::into)).collect(),
            Contender::SdkOnRedis => args.split_off(args.len() - 1),
            _ => Vec::new(),
        };
        let server = folder.start_as(contender, workload.cores, &args).await?;
        Ok(Self { server, contender, header, webhook, _store: kept })
    }

    pub async fn connect(&self, count: usize) -> Result<Vec<Connection>> {
        let mut connections = try_join_all((0..count).map(|_| Connection::open(self.server.address))).await?;
        connections.iter_mut().for_each(|connection| connection.header = self.header.clone());
        Ok(connections)
    }
}

async fn host(router: Router) -> Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}

/// The URL of an issuer's keys, and a token that it has signed with RS256.
async fn issuer() -> Result<(String, String)> {
    let key = KeyPair::generate(KeySize::Rsa2048)?;
    let PublicKeyComponents::<Vec<u8>> { n, e } = key.public_key().into();
    let keys = json!({"keys": [{"kty": "RSA", "n": BASE64.encode(n), "e": BASE64.encode(e)}]}).to_string();
    let claims = json!({"iss": "https://issuer.test", "aud": "bench", "sub": "caller", "exp": u32::MAX});
    let signed = [json!({"alg": "RS256"}), claims].map(|half| BASE64.encode(half.to_string())).join(".");
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &aws_lc_rs::rand::SystemRandom::new(), signed.as_bytes(), &mut signature)?;
    Ok((host(Router::new().route("/", get(keys))).await?, format!("{signed}.{}", BASE64.encode(signature))))
}

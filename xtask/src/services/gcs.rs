use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
    routing::{any, get},
};

/// A fake of the calls of GCS's XML API that the store makes, since no emulator honours generations.
#[derive(Clone, Default)]
pub struct Gcs {
    /// Its base URL.
    pub endpoint: String,
    contents: Arc<Mutex<Contents>>,
}

/// What the fake holds.
#[derive(Default)]
pub struct Contents {
    /// Each object's generation and bytes.
    pub objects: BTreeMap<String, (u64, Bytes)>,
    /// The method and the name of each request for an object.
    pub requests: Vec<(Method, String)>,
    /// Makes every request fail.
    pub down: bool,
    generation: u64,
}

/// Small, so that a client must follow the pages.
const PAGE: usize = 40;

impl Gcs {
    /// Serves for as long as the runtime lasts.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let gcs = Self { endpoint: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        let router = Router::new().route("/bucket", get(list)).route("/bucket/{*name}", any(object));
        tokio::spawn(
            axum::serve(listener, router.layer(DefaultBodyLimit::disable()).with_state(gcs.clone())).into_future(),
        );
        gcs
    }

    /// What `--store` and `--archive` take, with a dummy token.
    pub fn url(&self, prefix: &str) -> String {
        let access = "allow_http=true&bearer_token=dummy&disable_bulk_delete=true";
        format!("gs://bucket/{prefix}?base_url={}&{access}", self.endpoint)
    }

    /// For a test to look at, or change.
    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }
}

async fn object(
    State(gcs): State<Gcs>,
    Path(name): Path<String>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut contents = gcs.contents();
    contents.requests.push((method.clone(), name.clone()));
    let current = contents.objects.get(&name).map_or(0, |(generation, _)| *generation);
    if contents.down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    if headers.get("x-goog-if-generation-match").is_some_and(|wanted| *wanted != current.to_string()) {
        return StatusCode::PRECONDITION_FAILED.into_response();
    }
    let found = match method {
        Method::PUT => {
            contents.generation += 1;
            let generation = contents.generation;
            contents.objects.insert(name, (generation, body));
            Some((generation, Bytes::new()))
        }
        Method::DELETE => contents.objects.remove(&name).map(|(generation, _)| (generation, Bytes::new())),
        _ => contents.objects.get(&name).cloned(),
    };
    let Some((generation, bytes)) = found else { return StatusCode::NOT_FOUND.into_response() };
    let version = [("etag", format!("\"{generation}\"")), ("x-goog-generation", generation.to_string())];
    (version, [("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT")], bytes).into_response()
}

async fn list(State(gcs): State<Gcs>, Query(query): Query<HashMap<String, String>>) -> Result<String, StatusCode> {
    let contents = gcs.contents();
    if contents.down {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    let [prefix, after] = ["prefix", "continuation-token"].map(|name| query.get(name).cloned().unwrap_or_default());
    let found = contents.objects.iter().filter(|(name, _)| name.starts_with(&prefix) && **name > after);
    let mut xml = String::new();
    for (index, (name, (generation, bytes))) in found.take(PAGE).enumerate() {
        let facts = format!("<LastModified>2026-01-01T00:00:00Z</LastModified><ETag>\"{generation}\"</ETag>");
        xml += &format!("<Contents><Key>{name}</Key><Size>{}</Size>{facts}</Contents>", bytes.len());
        if index + 1 == PAGE {
            xml += &format!("<NextContinuationToken>{name}</NextContinuationToken>");
        }
    }
    Ok(format!("<ListBucketResult>{xml}</ListBucketResult>"))
}

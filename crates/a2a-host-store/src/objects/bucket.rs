use std::{path::PathBuf, sync::Arc, time::Duration};

use a2a_host_core::{BoxError, Caller};
use object_store::{
    BackoffConfig, ObjectStore, ObjectStoreExt, RetryConfig, UpdateVersion, aws::AmazonS3Builder,
    azure::MicrosoftAzureBuilder, gcp::GoogleCloudStorageBuilder, local::LocalFileSystem, path::Path,
    prefix::PrefixStore,
};
use sha2::{Digest, Sha256};
use url::Url;

use crate::private;

/// A prefix in an object store, or a local folder.
#[derive(Clone)]
pub struct Bucket {
    pub(crate) objects: Arc<dyn ObjectStore>,
    /// Set if it is a local folder, which cannot compare and swap.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) name: String,
}

/// The variables that configure a cloud's client, by the scheme of its URLs.
fn variable_prefix(scheme: &str) -> Option<&'static str> {
    [("gs", "GOOGLE_"), ("s3", "AWS_"), ("az", "AZURE_")].into_iter().find(|(known, _)| *known == scheme).map(|it| it.1)
}

impl Bucket {
    /// Opens `gs://BUCKET/PREFIX`, `s3://BUCKET/PREFIX`, `az://CONTAINER/PREFIX` or `file:///FOLDER`.
    ///
    /// A cloud's usual variables configure its client, and so does the URL's query, with the keys of the `object_store`
    /// crate: `?service_account=key.json`, or `?endpoint=…&allow_http=true`. Without credentials the client asks the
    /// machine's metadata service. With an endpoint of your own it does so only if told `ambient=true`.
    pub fn open(url: &str) -> Result<Self, BoxError> {
        let mut url = Url::parse(url).map_err(|error| format!("the object store's URL is not one: {error}"))?;
        let query: Vec<_> = url.query_pairs().into_owned().collect();
        // The query may hold secrets.
        url.set_query(None);
        Self::connect(&url, query).map_err(|error| format!("cannot use {url}: {error}").into())
    }

    fn connect(url: &Url, mut query: Vec<(String, String)>) -> Result<Self, BoxError> {
        let name = url.to_string();
        if url.scheme() == "file" {
            let folder = url.to_file_path().map_err(|()| "a folder's URL is file:// and then an absolute path")?;
            private::folder(&folder)?;
            let objects = LocalFileSystem::new_with_prefix(&folder)?.with_fsync(true).with_automatic_cleanup(true);
            return Ok(Self { objects: Arc::new(objects), folder: Some(folder), name });
        }
        let ambient = query.extract_if(.., |(key, _)| key == "ambient").any(|(_, value)| value == "true");
        // The crate's own default tries for three minutes, and a client must hear of a failure promptly.
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(1), ..BackoffConfig::default() };
        let retry = RetryConfig { backoff, max_retries: 6, retry_timeout: Duration::from_secs(4) };
        macro_rules! build {
            ($builder:ident, $endpoint:literal, $credentials:literal) => {{
                let mut builder = $builder::from_env().with_url(&name).with_retry(retry);
                for (key, value) in &query {
                    builder = builder.with_config(key.parse()?, value);
                }
                let has = |key: &str| {
                    key.parse().is_ok_and(|key| builder.get_config_value(&key).is_some_and(|it| it != "false"))
                };
                if has($endpoint) && !ambient && !$credentials.split(' ').any(has) {
                    return Err(
                        "an endpoint of your own needs credentials, or ambient=true to use the machine's".into()
                    );
                }
                Arc::new(PrefixStore::new(builder.build()?, Path::from_url_path(url.path())?))
            }};
        }
        let objects: Arc<dyn ObjectStore> = match url.scheme() {
            "gs" => build!(
                GoogleCloudStorageBuilder,
                "google_base_url",
                "google_bearer_token google_service_account google_service_account_key google_application_credentials google_skip_signature"
            ),
            "s3" => build!(AmazonS3Builder, "aws_endpoint", "aws_access_key_id aws_skip_signature"),
            "az" => build!(
                MicrosoftAzureBuilder,
                "azure_storage_endpoint",
                "azure_storage_account_key azure_storage_sas_key azure_storage_token azure_storage_client_secret azure_skip_signature"
            ),
            _ => return Err("expected gs://, s3://, az:// or file://".into()),
        };
        Ok(Self { objects, folder: None, name })
    }

    /// The variables of this process that may give access to the store at `url`, which an agent should not see.
    pub fn secret_variables(url: &str) -> Vec<String> {
        let Some(prefix) = url.split_once(':').and_then(|(scheme, _)| variable_prefix(&scheme.to_ascii_lowercase()))
        else {
            return Vec::new();
        };
        // These are the keys of models, which share a cloud's prefix but do not open its storage.
        let of_a_model = |name: &str| name.ends_with("_API_KEY") || name.contains("BEDROCK");
        let secret = |name: &String| {
            ["KEY", "TOKEN", "SECRET", "CREDENTIAL", "SERVICE_ACCOUNT"].iter().any(|word| name.contains(word))
        };
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names
            .filter(|name| (name.starts_with(prefix) || name == "SERVICE_ACCOUNT") && !of_a_model(name))
            .filter(secret)
            .collect()
    }

    /// Lists one object, which shows that the bucket exists and that the credentials open it.
    pub async fn probe(&self) -> Result<(), BoxError> {
        let first = futures_util::StreamExt::next(&mut self.objects.list(None)).await.transpose();
        Ok(first.map(drop).map_err(|error| format!("cannot use {}: {error}", self.name))?)
    }

    /// An object's bytes and version, if it exists.
    pub(crate) async fn get(&self, path: &Path) -> object_store::Result<Option<(Vec<u8>, UpdateVersion)>> {
        let read = async {
            let found = self.objects.get(path).await?;
            let version = UpdateVersion { e_tag: found.meta.e_tag.clone(), version: found.meta.version.clone() };
            Ok((found.bytes().await?.into(), version))
        };
        absent_is_none(read.await)
    }

    pub(crate) async fn delete(&self, path: &Path) -> object_store::Result<()> {
        absent_is_none(self.objects.delete(path).await).map(drop)
    }
}

fn absent_is_none<T>(result: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// Whether a conditional write found another version than it expected.
pub(crate) fn is_conflict(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::Precondition { .. } | object_store::Error::AlreadyExists { .. })
}

/// A name for a caller's task or context that is safe in any path.
pub(crate) fn digest(caller: &Caller, id: &str) -> String {
    let hash = Sha256::digest(a2a_host_types::json::to_vec(&(&caller.tenant, &caller.name, id)));
    hash[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl std::fmt::Debug for Bucket {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

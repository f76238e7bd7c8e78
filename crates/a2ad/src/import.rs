//! `a2ad import`.

use std::path::PathBuf;

use a2a_host::{
    BoxError, Caller,
    store::{
        self, TaskStore,
        import::{Import, Report},
    },
};
use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum Source {
    /// From dsh-a2a's Redis, bucket or folder
    DshA2a {
        /// redis://HOST?prefix=KEY_PREFIX, gs://BUCKET/PREFIX or file:///FOLDER
        url: String,
        #[command(flatten)]
        target: Target,
    },
    /// From the folder of toolnexus's file store
    Toolnexus {
        /// The folder
        dir: PathBuf,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Args)]
pub struct Target {
    /// The store to copy to, as for serve
    #[arg(long, value_name = "URL", env = "A2AD_STORE", hide_env_values = true)]
    store: String,
    /// The caller whose tasks they become [default: the anonymous one]
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
    /// That caller's tenant
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
}

fn show_progress(report: &Report) {
    if (report.copied + report.present + report.unreadable.len()).is_multiple_of(1000) {
        eprintln!("importing: {report}");
    }
}

pub async fn run(source: Source) -> Result<(), BoxError> {
    let (Source::DshA2a { target, .. } | Source::Toolnexus { target, .. }) = &source;
    if target.store.eq_ignore_ascii_case("memory") {
        return Err("the memory store would end with this command; give another --store".into());
    }
    let [name, tenant] = [&target.caller, &target.tenant].map(|name| name.as_deref().unwrap_or_default().into());
    let store = store::open(&target.store).await?;
    let import = Import { store: &*store, owner: Caller { tenant, name }, progress: &show_progress };
    let report = match &source {
        Source::DshA2a { url, .. } => import.dsh_a2a(url).await,
        Source::Toolnexus { dir, .. } => import.toolnexus(dir).await,
    };
    store.close().await;
    let report = report?;
    report.unreadable.iter().for_each(|(name, why)| eprintln!("cannot read {name:?}: {why}"));
    println!("{report}");
    if report.unreadable.is_empty() { Ok(()) } else { Err("not every record could be read".into()) }
}

pub async fn at_first_start(url: &str, owner: Option<Caller>, store: &dyn TaskStore) -> Result<(), BoxError> {
    let import = async {
        let owner = owner.ok_or("there are several callers, so say whose they are with --import-caller")?;
        Import { store, owner, progress: &show_progress }.dsh_a2a_once(url).await
    };
    match import.await {
        Ok(None) => {}
        Ok(Some(report)) => {
            report.unreadable.iter().for_each(|(name, why)| tracing::warn!("cannot import {name:?}: {why}"));
            tracing::info!("dsh-a2a's tasks: {report}");
        }
        Err(error) => {
            store.close().await;
            return Err(format!("cannot import dsh-a2a's tasks: {error}").into());
        }
    }
    Ok(())
}

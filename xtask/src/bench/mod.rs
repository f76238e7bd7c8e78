//! `cargo xtask bench`: a2ad beside other servers, each pinned to one core, with the load on another. Every reply is
//! checked.

mod chart;
mod chores;
mod drive;
mod latency;
pub mod load;
mod report;
pub mod server;
mod stage;
mod workloads;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::{
    report::Row,
    server::Contender,
    stage::Stage,
    workloads::{WORKLOADS, Workload},
};
use crate::shell::{cargo, repo, run as run_command};

/// For one run of one server, with its preparation.
const GIVE_UP: Duration = Duration::from_secs(90);
/// A run that takes longer is not repeated.
const SLOW: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Options {
    /// Only the workloads whose names start with one of these. `Latency` and `Once` name the last two tables
    filters: Vec<String>,
    /// Runs of each workload. The median is reported
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Measure a2ad alone
    #[arg(long)]
    alone: bool,
    /// Draw the comparison here, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

/// Runs this same command again from a release build, on core 1. The load must keep the server busy, which an
/// unoptimized generator cannot.
pub fn optimized() -> Result<()> {
    // Apart, so that a2ad has only the features that it ships with.
    for package in ["a2ad", "xtask"] {
        run_command(cargo("build --release --locked --package").arg(package))?;
    }
    // Each stream takes a descriptor on both sides, and children inherit the limit.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    let mut optimized = crate::shell::command("taskset", "--cpu-list 1");
    run_command(optimized.arg(repo("target/release/xtask")).args(std::env::args().skip(1)))
}

pub fn run(options: &Options) -> Result<()> {
    if cfg!(debug_assertions) {
        return if options.alone { optimized() } else { server::build_peers().and_then(|()| optimized()) };
    }
    let wanted = |name: &str| options.filters.is_empty() || options.filters.iter().any(|start| name.starts_with(start));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut rows = Vec::new();
    println!("{}", report::DETAILS);
    for workload in WORKLOADS.iter().filter(|workload| wanted(workload.name)) {
        rows.push(runtime.block_on(measure(workload, options)).context(workload.name)?);
        rows[rows.len() - 1].print_details();
    }
    report::print_comparison(&rows);
    if let Some(file) = &options.chart {
        std::fs::write(file, chart::svg(&rows))?;
    }
    if wanted("Latency") {
        runtime.block_on(latency::print())?;
    }
    if wanted("Once") {
        runtime.block_on(chores::print())?;
    }
    Ok(())
}

/// The servers take turns, so that a slow minute of the machine's falls on all of them.
async fn measure(workload: &'static Workload, options: &Options) -> Result<Row> {
    let contenders = [Contender::A2ad].iter().chain(if options.alone { &[] } else { workload.others });
    let mut all: Vec<_> = contenders.map(|&contender| (contender, Vec::new(), true)).collect();
    let mut reply = bytes::Bytes::new();
    for _ in 0..options.runs {
        for (contender, samples, again) in all.iter_mut().filter(|(_, _, again)| *again) {
            let (stage, start) = (Stage::set(workload, *contender).await?, Instant::now());
            let sample = tokio::time::timeout(GIVE_UP, drive::run(&stage, workload.load, reply.clone())).await.ok();
            samples.extend(sample.transpose().context(contender.name())?);
            *again = start.elapsed() < SLOW;
            if let (Contender::A2ad, Some(sample)) = (contender, samples.last()) {
                reply = sample.reply.clone();
            }
            // The next server must not wait for this one's memory to be freed.
            stage.server.kill().await?;
        }
    }
    let results =
        all.into_iter().map(|(who, samples, _)| (who, (!samples.is_empty()).then(|| report::median(&samples))));
    Ok(Row { workload, results: results.collect() })
}

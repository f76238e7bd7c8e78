//! `cargo xtask bench`: the server's CPU time for each operation, with the server pinned to one core and the load on
//! another. Every reply is checked.

mod latency;
pub mod load;
pub mod server;
pub mod workloads;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use self::{
    server::Server,
    workloads::{WORKLOADS, Workload},
};
use crate::shell::{cargo, repo, run as run_command};

#[derive(clap::Args)]
pub struct Options {
    /// Only the workloads whose names contain this
    filter: Option<String>,
    /// Runs of each workload. The median is reported
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

struct Sample {
    cpu: Duration,
    wall: Duration,
    units: usize,
    peak_kib: u64,
}

/// Runs this same command again from a release build, on core 1. The load must keep the server busy, which an
/// unoptimized generator cannot.
pub fn optimized() -> Result<()> {
    run_command(&mut cargo("build --release --locked --package a2ad --package xtask"))?;
    let mut optimized = crate::shell::command("taskset", "--cpu-list 1");
    run_command(optimized.arg(repo("target/release/xtask")).args(std::env::args().skip(1)))
}

pub fn run(options: &Options) -> Result<()> {
    if cfg!(debug_assertions) {
        return optimized();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    println!("| Workload | CPU, µs each | A second | Peak memory, MB |\n|---|--:|--:|--:|");
    for workload in WORKLOADS.iter().filter(|it| it.name.contains(options.filter.as_deref().unwrap_or_default())) {
        let samples = (0..options.runs).map(|_| runtime.block_on(sample(workload)).context(workload.name));
        let samples = samples.collect::<Result<Vec<_>>>()?;
        let median = |of: fn(&Sample) -> f64| {
            let mut values: Vec<_> = samples.iter().map(of).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        println!(
            "| {} | {:.2} | {:.0} | {:.0} |",
            workload.name,
            median(|it| it.cpu.as_secs_f64() * 1e6 / it.units as f64),
            median(|it| it.units as f64 / it.wall.as_secs_f64()),
            median(|it| it.peak_kib as f64 / 1024.0),
        );
    }
    if "Latency".contains(options.filter.as_deref().unwrap_or_default()) {
        runtime.block_on(latency::print())?;
    }
    Ok(())
}

async fn sample(workload: &Workload) -> Result<Sample> {
    let mut args: Vec<_> = workload.args.iter().map(|arg| arg.to_string()).collect();
    let mut _redis = None;
    if let Some(store) = args.iter_mut().find(|arg| *arg == "redis") {
        *store = _redis.insert(test_services::Redis::start(&["--appendfsync", "everysec"]).await).url();
    }
    let server = Server::start(&args).await?;
    let prepared = workload.prepare(server.address).await?;
    let (cpu, start) = (server.cpu()?, Instant::now());
    let units = workload.run(server.address, &prepared).await?;
    Ok(Sample { wall: start.elapsed(), cpu: server.cpu()? - cpu, units, peak_kib: server.memory_kib("VmHWM")? })
}

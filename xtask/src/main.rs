//! `cargo xtask`: the project's chores.

mod bench;
mod check;
mod conformance;
mod shell;
mod soak;
mod tools;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what the tests need, and run all of them
    Test {
        /// Passed to the test binaries, such as a filter
        #[arg(allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Check formatting, clippy and rustdoc, and lint the Python and JavaScript
    Lint,
    /// Check each crate and each feature alone, and package the crates
    Package,
    /// Test an A2A server against the specification: this project's, or any other
    Conformance(conformance::Options),
    /// Measure the release build of a2ad beside other servers (Linux)
    Bench(bench::Options),
    /// Put the release build under long load, kills and many streams (Linux)
    Soak(soak::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test { args } => check::test(&args),
        Task::Lint => check::lint(),
        Task::Package => check::package(),
        Task::Conformance(options) => conformance::run(options),
        Task::Bench(options) => bench::run(&options),
        Task::Soak(options) => soak::run(&options),
    }
}

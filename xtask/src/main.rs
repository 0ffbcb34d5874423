//! The project's own tasks.

mod bench;
mod bench_analyze;
mod catalog;
mod lab;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run the tests that need outside programs, installing those first
    Lab(lab::Args),
    /// Measure CPU per request beside Squid and HAProxy
    Bench(bench::Args),
    /// Time `noopgate analyze` beside jq
    BenchAnalyze(bench_analyze::Args),
    /// Generate the catalog from the published API models
    Catalog(catalog::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Lab(args) => lab::run(args),
        Task::Bench(args) => bench::run(args),
        Task::BenchAnalyze(args) => bench_analyze::run(args),
        Task::Catalog(args) => catalog::run(args),
    }
}

fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies within the project")
}

/// Where outside programs are installed.
fn lab_folder() -> PathBuf {
    std::env::var_os("NOOPGATE_LAB")
        .map_or_else(|| project_root().join("target/lab"), PathBuf::from)
}

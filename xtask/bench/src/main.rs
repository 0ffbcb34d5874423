//! Measures what a request costs noopgate and its peers. The method is in
//! `docs/contributing/benchmarks.md`.

mod ec2;
mod gke;
mod load;
mod origin;
mod peer;
mod table;
mod tls;
mod workload;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::{Parser, ValueEnum};

use load::Load;
use peer::{Peer, Running};
use table::Sample;
use tls::Certificates;
use workload::Workload;

#[derive(Parser)]
#[command(name = "cargo xtask bench")]
pub struct Args {
    /// [default: all but `million`]
    workloads: Vec<Workload>,
    /// Measure only these
    #[arg(long, value_name = "PEER", value_delimiter = ',')]
    only: Vec<Peer>,
    /// Interleaved runs of each peer, whose median is shown
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The measured part of each run
    #[arg(long, default_value_t = 4)]
    seconds: u64,
    /// Run the proxy under this command, such as "perf record -g -o /tmp/perf.data"
    #[arg(long, value_name = "COMMAND", default_value = "")]
    under: String,
    #[arg(long, hide = true)]
    noopgate: PathBuf,
    /// Where the peers are unpacked
    #[arg(long, hide = true)]
    peers: PathBuf,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let mut args = Args::parse();
    if args.workloads.is_empty() {
        let usual = Workload::value_variants().iter().filter(|each| **each != Workload::Million);
        args.workloads.extend(usual);
    }
    let mut peers =
        if args.only.is_empty() { Peer::value_variants().to_vec() } else { args.only.clone() };
    peers.retain(|peer| peer.is_present(&args).inspect_err(|why| eprintln!("note: {why}")).is_ok());
    let core = peer::split_cores()?;
    let certificates = Certificates::generate()?;

    table::print_head();
    for &workload in &args.workloads {
        let entered = peers.iter().filter(|peer| workload.suits(**peer));
        let mut rows: Vec<_> = entered.map(|peer| (*peer, Vec::new())).collect();
        for _ in 0..args.rounds {
            for (peer, samples) in &mut rows {
                let sample = measure(&args, *peer, workload, &certificates, &core).await;
                samples.push(sample.with_context(|| format!("{workload:?} through {peer:?}"))?);
            }
        }
        table::print_rows(workload, &rows);
    }
    Ok(())
}

/// One run, with a fresh process and a fresh origin.
async fn measure(
    args: &Args,
    peer: Peer,
    workload: Workload,
    certificates: &Certificates,
    core: &str,
) -> anyhow::Result<Sample> {
    let origin = origin::start(workload, certificates).await?;
    let running = Running::start(args, peer, workload, certificates, origin.port, core).await?;
    let load = Load::new(workload, &running, certificates)?;
    let warm = load.warm_up().await.with_context(|| running.log())?;

    let before = running.usage();
    let tally =
        load.run(warm, Duration::from_secs(args.seconds)).await.with_context(|| running.log())?;
    let after = running.usage();
    Ok(Sample::new(tally, after.cpu - before.cpu, after.peak_bytes))
}

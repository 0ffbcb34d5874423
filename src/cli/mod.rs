//! The commands.

mod analyze;
mod approve;
mod ca;
mod catalog;
mod check;
mod cluster_flags;
mod demo;
mod doctor;
mod explain;
mod freeze;
mod incidents;
mod policy;
mod preview_removal;
mod remote;
mod report;
mod report_seen;
mod run;
mod scan;
mod serve;
mod silence;
mod throttle;
mod values;

pub use serve::StoreFlags;

use std::io;
use std::process::ExitCode;

use clap::builder::FalseyValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};
use tokio::runtime::{Builder, Runtime};

/// A forward proxy that stops infrastructure controllers from looping on cloud APIs, and holds
/// their destructive changes.
#[derive(Parser)]
#[command(name = "noopgate", version)]
enum Command {
    /// Watch a GKE node pool loop being stopped; no account needed
    Demo(demo::Args),
    /// Find the objects that loop in a cluster, and the field at fault; needs no proxy
    Scan(scan::Args),
    /// Run the proxy
    Serve(Box<serve::Args>),
    /// Run one command through a proxy that lasts as long as it does
    Run(Box<run::Args>),
    /// List the open incidents
    Incidents(incidents::Args),
    /// Show the cause, the evidence and the fix for an incident or a resource
    Explain(explain::Args),
    /// Show the calls that were sent and spared, by team, client, service or resource
    Report(report::Args),
    /// Let a held change through, or all of a cluster's for a time
    Approve(approve::Args),
    /// Hold every rollout and pool delete of a cluster for a time
    Freeze(freeze::Args),
    /// Limit one client for a time
    Throttle(throttle::Args),
    /// Keep an incident out of alerts for a time
    Silence(silence::Args),
    /// Judge a change to Shoot or MachineDeployment manifests, offline
    Check(check::Args),
    /// Rank the repeated writes in cloud audit logs
    Analyze(analyze::Args),
    /// Prove that this environment's calls pass through the proxy
    Doctor(doctor::Args),
    /// Check a policy file, or print the schema
    Policy(policy::Args),
    /// Show what is known of a service or an operation
    Catalog(catalog::Args),
    /// Show or rotate the certificate authority
    Ca(ca::Args),
    /// List the loops that will resume and the held deletes that will fire without noopgate
    PreviewRemoval(preview_removal::Args),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

/// The exit code for a command that could not do its job. A command that finds a problem exits 1.
const EXIT_ERROR: u8 = 2;

/// The parser of the command line.
pub fn parser() -> clap::Command {
    with_lenient_switches(Command::command())
}

pub fn main() -> ExitCode {
    let matches = parser().get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let runtime = runtime(command.threads());
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // A name lookup that hangs must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        // Whoever closed the pipe has read all that they wanted.
        if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) {
            eprintln!("noopgate: {error:#}");
        }
        ExitCode::from(EXIT_ERROR)
    })
}

fn runtime(threads: usize) -> io::Result<Runtime> {
    let mut builder = match threads {
        1 => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    builder.worker_threads(threads).event_interval(255).enable_all().build()
}

/// Lets a switch's variable be `1`, `yes` or empty, as well as `true` or `false`.
fn with_lenient_switches(command: clap::Command) -> clap::Command {
    let lenient = |flag: clap::Arg| match flag.get_action() {
        ArgAction::SetTrue => flag.value_parser(FalseyValueParser::new()),
        _ => flag,
    };
    command.mut_args(lenient).mut_subcommands(with_lenient_switches)
}

impl Command {
    fn threads(&self) -> usize {
        match self {
            Self::Serve(args) => args.lifecycle.threads.into(),
            Self::Run(args) => args.serve.lifecycle.threads.into(),
            _ => 1,
        }
    }

    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo(args) => demo::run(args).await,
            Self::Scan(args) => scan::run(args).await,
            Self::Serve(args) => serve::run(*args).await,
            Self::Run(args) => run::run(*args).await,
            Self::Incidents(args) => incidents::run(args).await,
            Self::Explain(args) => explain::run(args).await,
            Self::Report(args) => report::run(args).await,
            Self::Approve(args) => approve::run(args).await,
            Self::Freeze(args) => freeze::run(args).await,
            Self::Throttle(args) => throttle::run(args).await,
            Self::Silence(args) => silence::run(args).await,
            Self::Check(args) => check::run(args).await,
            Self::Analyze(args) => analyze::run(args).await,
            Self::Doctor(args) => doctor::run(args).await,
            Self::Policy(args) => policy::run(args).await,
            Self::Catalog(args) => catalog::run(args).await,
            Self::Ca(args) => ca::run(args).await,
            Self::PreviewRemoval(args) => preview_removal::run(args).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "noopgate", &mut script);
                remote::print(&String::from_utf8(script)?)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

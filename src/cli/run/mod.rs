//! `noopgate run`.

mod child;
pub mod environment;
mod summary;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use super::serve::{self, Log, Server};
use crate::guards::rules::RunApproval;

use summary::{FailOn, Summary};

#[derive(clap::Args)]
pub struct Args {
    /// Write the run's incidents to this file: JSON, unless it ends in .md or .txt
    #[arg(long, env = "NOOPGATE_REPORT", value_name = "FILE")]
    report: Option<PathBuf>,
    /// Exit with 1 if the command succeeds but raises an incident of this kind, or `any`
    #[arg(long, env = "NOOPGATE_FAIL_ON", value_name = "KIND", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    /// Let a guard's objections to a resource pass, as in 'replacement:web-*'
    #[arg(long, env = "NOOPGATE_ALLOW", value_name = "GUARD:RESOURCE", value_delimiter = ',')]
    allow: Vec<RunApproval>,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    pub(super) serve: serve::Args,
}

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let log = Log::start("warn,audit=info")?;
    // Now, not after an apply of an hour, is the time to learn that it cannot be written.
    let report = args.report.as_deref().map(summary::Report::create).transpose()?;
    environment::inherit(&mut args.serve);
    let password = serve::random_secret()?;
    args.serve.security.run_password = Some(password.clone());

    let signals = child::Signals::catch()?;
    let server = Server::start(args.serve).await?;
    let gate = server.gate.clone();
    args.allow.into_iter().for_each(|approval| gate.guards.allow(approval));
    let began = gate.services.clock.now();
    let exit_code = child::run(&args.command, environment::of(&server, &password), signals).await;
    server.stop().await;
    log.flush();

    let reporter = &gate.services.reporter;
    let summary =
        Summary { exit_code, calls: reporter.totals(), incidents: reporter.seen_since(began) };
    eprintln!("{}", summary.brief());
    if let Some(report) = report {
        report.write(&summary)?;
    }
    if let Some(incident) = summary.failure(&args.fail_on).filter(|_| exit_code == 0) {
        eprintln!("noopgate: failing on {} {}", incident.kind.as_str(), incident.id);
        return Ok(ExitCode::FAILURE);
    }
    Ok(exit_code.into())
}

//! `noopgate ca`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Subcommand;
use rustls::pki_types::DnsName;
use serde::Serialize;

use super::serve::{Roots, StateDir, read_if_any};
use crate::proxy::tls::{Summary, pem};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Option<Step>,
    /// The state directory whose CA is meant [default: ~/.local/state/noopgate]
    #[arg(long, env = "NOOPGATE_STATE_DIR", value_name = "DIR", global = true)]
    state_dir: Option<PathBuf>,
    /// List the roots as JSON
    #[arg(long, env = "NOOPGATE_JSON", global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Step {
    /// List the roots that clients should trust (the default)
    Show,
    /// Print those roots as PEM
    Export,
    /// Create the CA without starting the proxy
    Init(Domains),
    /// Rotate, step 1: add a new root to ca.crt and bundle.crt
    Prepare(Domains),
    /// Rotate, step 2: sign with the new root, once every client trusts it
    Activate,
    /// Rotate, step 3: take the old root out of ca.crt and bundle.crt
    Retire,
}

#[derive(clap::Args)]
struct Domains {
    /// Let the CA sign only for this domain and the names under it
    #[arg(long, env = "NOOPGATE_PERMIT", value_name = "DOMAIN", value_delimiter = ',')]
    #[arg(value_parser = domain)]
    permit: Vec<String>,
}

fn domain(text: &str) -> Result<String, &'static str> {
    let name = DnsName::try_from(text.trim().trim_start_matches("*.").trim_matches('.'));
    let name = name.map_err(|_| "expected a domain, such as googleapis.com")?;
    Ok(name.as_ref().to_ascii_lowercase())
}

#[derive(Serialize)]
struct Root {
    role: &'static str,
    #[serde(flatten)]
    summary: Summary,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let state = StateDir::at(args.state_dir)?;
    let roots = Roots::of(&state);
    let step = args.step.unwrap_or(Step::Show);
    let only_reads = matches!(step, Step::Show | Step::Export);
    ensure!(
        matches!(step, Step::Init(_))
            || roots.signing.exists()
            || only_reads && roots.certificate.exists(),
        "{} has no CA of its own: `noopgate ca init` or `noopgate serve` makes one",
        state.path().display()
    );
    let mut out = std::io::stdout().lock();
    match step {
        Step::Show => {}
        Step::Export => {
            out.write_all(pem::encode(&pem::read_certificates(&roots.certificate)?).as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        Step::Init(domains) => state.lock().and_then(|_lock| roots.init(&domains.permit))?,
        Step::Prepare(domains) if domains.permit.is_empty() => {
            // A rotation must not widen what the CA can sign for.
            roots.prepare(&Summary::of(&pem::read_certificates(&roots.signing)?[0])?.permits)?;
        }
        Step::Prepare(domains) => roots.prepare(&domains.permit)?,
        Step::Activate => roots.activate()?,
        Step::Retire => roots.retire()?,
    }

    let listed = list(&roots)?;
    if args.json {
        writeln!(out, "{:#}", serde_json::json!({ "file": roots.certificate, "roots": listed }))?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "{}", roots.certificate.display())?;
    for Root { role, summary } in listed {
        let Summary { subject, sha256, expires, permits } = summary;
        let permits = if permits.is_empty() { "any host".into() } else { permits.join(", ") };
        writeln!(out, "\n{role}: {}", subject.escape_debug())?;
        writeln!(out, "  expires  {expires}\n  permits  {}", permits.escape_debug())?;
        writeln!(out, "  sha256   {sha256}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn list(roots: &Roots) -> anyhow::Result<Vec<Root>> {
    let (next, previous) = (read_if_any(&roots.next)?, read_if_any(&roots.previous)?);
    let mut listed = Vec::new();
    for certificate in pem::read_certificates(&roots.certificate)? {
        let role = match (next.contains(&certificate), previous.contains(&certificate)) {
            (true, _) => "next",
            (_, true) => "previous",
            _ => "signing",
        };
        listed.push(Root { role, summary: Summary::of(&certificate)? });
    }
    Ok(listed)
}

//! `noopgate explain`.

use std::process::ExitCode;

use super::remote::{Remote, print, print_json};
use crate::report::Views;
use crate::report::text::{self, MOST_EXPLAINED};
use crate::report::words::inert;

#[derive(clap::Args)]
pub struct Args {
    /// An incident's id or its first digits; a resource's id, or its last parts; or an owner's name
    #[arg(value_name = "ID|RESOURCE")]
    name: String,

    /// Print JSON: the incident for an id, {"incidents": [...]} for a resource
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

pub async fn run(Args { name, json, remote }: Args) -> anyhow::Result<ExitCode> {
    let source = remote.source().await?;
    let mut incidents = source.about(&name).await?;
    for incident in incidents.iter_mut().take(MOST_EXPLAINED) {
        *incident = source.whole(&incident.id).await?;
    }
    match &incidents[..] {
        [] => return Ok(nothing_about(&name)),
        [only] if json && only.id.0.starts_with(name.trim()) => print_json(only)?,
        _ if json => print_json(&Views { incidents })?,
        [only] => print(&text::explain(only))?,
        several => print(&text::overview(several))?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn nothing_about(name: &str) -> ExitCode {
    let name = inert(name);
    eprintln!("noopgate: no incident is about `{name}`; `noopgate incidents --all` lists them all");
    ExitCode::FAILURE
}

//! `noopgate incidents`.

use std::process::ExitCode;

use super::remote::{Remote, print, print_json};
use crate::model::IncidentKind;
use crate::report::words::several;
use crate::report::{Filter, Status, Views, text};

#[derive(clap::Args)]
pub struct Args {
    /// Only incidents with all of these words in their resource, client, cause or owner
    words: Vec<String>,

    /// Only incidents of this kind
    #[arg(long, env = "NOOPGATE_KIND")]
    kind: Option<IncidentKind>,

    /// Only this client's incidents
    #[arg(long, env = "NOOPGATE_CLIENT")]
    client: Option<String>,

    /// Also those that resolved in the last week
    #[arg(long, env = "NOOPGATE_ALL")]
    all: bool,

    /// Print JSON, as the API gives it
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { words, kind, client, all, json, remote } = args;
    let status = if all { Status::All } else { Status::Open };
    let filter = Filter { status, kind, client, q: words.join(" "), ..Filter::default() };
    let source = remote.source().await?;
    let incidents = source.find(&filter).await?;
    if json {
        print_json(&Views { incidents })?;
    } else if let Some(first) = incidents.first() {
        print(&text::table(&incidents))?;
        eprintln!("\nFor the cause and the fix: noopgate explain {}", first.id);
    } else {
        print(if all { "No incidents.\n" } else { "No open incidents.\n" })?;
        let resolved = source.find(&Filter { status: Status::Resolved, ..filter }).await?.len();
        if resolved > 0 {
            eprintln!(
                "--all lists {} from the last week.",
                several(resolved as u64, "resolved incident")
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}

//! `noopgate silence`.

use std::process::ExitCode;
use std::time::Duration;

use super::explain::nothing_about;
use super::remote::{Remote, Source, print, print_json};
use crate::admin::SilenceRequest;
use crate::policy::duration;
use crate::report::{Filter, Status, View, Views, text};

#[derive(clap::Args)]
pub struct Args {
    /// An incident, or a resource for all of its incidents. Left out: list the silences
    #[arg(value_name = "ID|RESOURCE")]
    name: Option<String>,

    /// For how long
    #[arg(long = "for", env = "NOOPGATE_FOR", value_name = "DURATION")]
    #[arg(default_value = "1h", value_parser = duration::parse)]
    length: Duration,

    /// Why, for the audit log and the incident's timeline
    #[arg(long, env = "NOOPGATE_REASON")]
    reason: Option<String>,

    /// End the silence now
    #[arg(long, env = "NOOPGATE_LIFT", requires = "name")]
    lift: bool,

    /// Print the incidents as JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { name, length, reason, lift, json, remote } = args;
    let incidents = match &name {
        Some(name) => {
            let length = if lift { Duration::ZERO } else { length };
            silence(&remote, name, &SilenceRequest { length, reason }).await?
        }
        None => silenced(&remote).await?,
    };
    match name {
        Some(name) if incidents.is_empty() => return Ok(nothing_about(&name)),
        _ if json => print_json(&Views { incidents })?,
        _ if incidents.is_empty() => print("No silences.\n")?,
        _ => print(&table(incidents))?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn silence(
    remote: &Remote,
    name: &str,
    request: &SilenceRequest,
) -> anyhow::Result<Vec<View>> {
    let mut incidents = Source::Server(remote).about(name).await?;
    // A short name such as `default` may stand for resources that have nothing to do with each other.
    if incidents.iter().any(|incident| incident.resource != incidents[0].resource) {
        anyhow::bail!("that names several resources; give one id:\n{}", text::table(&incidents));
    }
    for incident in &mut incidents {
        let path = format!("/api/v1/incidents/{}/silence", incident.id);
        *incident = remote.post(&path, request).await?;
    }
    Ok(incidents)
}

async fn silenced(remote: &Remote) -> anyhow::Result<Vec<View>> {
    let all = Filter { status: Status::All, ..Filter::default() };
    let mut incidents = remote.source().await?.find(&all).await?;
    incidents.retain(|incident| incident.silence.is_some());
    Ok(incidents)
}

fn table(incidents: Vec<View>) -> String {
    let rows = incidents.into_iter().map(|view| {
        let [until, by, reason] = match view.silence {
            Some(it) => [it.until.to_string(), it.by, it.reason.unwrap_or("-".into())],
            None => ["not silenced", "-", "-"].map(String::from),
        };
        [view.id.to_string(), view.kind.as_str().into(), until, by, reason, view.resource]
    });
    text::columns(["ID", "KIND", "SILENCED UNTIL", "BY", "REASON", "RESOURCE"], rows)
}

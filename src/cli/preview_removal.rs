//! `noopgate preview-removal`.

use std::process::ExitCode;

use serde::Serialize;

use super::remote::{Remote, print, print_json};
use crate::model::IncidentKind;
use crate::report::words::{number, several};
use crate::report::{Filter, View, text};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

/// What noopgate now keeps from the cloud. An incident that is only flagged changes nothing.
#[derive(Serialize)]
struct Preview {
    held_changes: Vec<View>,
    loops: Vec<Loop>,
}

#[derive(Serialize)]
struct Loop {
    #[serde(flatten)]
    incident: View,
    /// At the pace seen so far. Unknown until the incident's calls span a second.
    calls_per_day: Option<u64>,
}

pub async fn run(Args { json, remote }: Args) -> anyhow::Result<ExitCode> {
    let preview = Preview::of(remote.source().await?.find(&Filter::default()).await?);
    if json {
        print_json(&preview)?;
    } else {
        print(&format!("{}\n{}", preview.held_text(), preview.loops_text()))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Preview {
    fn of(open: Vec<View>) -> Self {
        let stopped = open.into_iter().filter(|incident| incident.spared > 0);
        let (held_changes, loops): (_, Vec<_>) =
            stopped.partition(|incident| incident.kind == IncidentKind::HeldChange);
        let mut loops: Vec<_> = loops.into_iter().map(Loop::of).collect();
        loops.sort_by_key(|it| std::cmp::Reverse(it.calls_per_day));
        Self { held_changes, loops }
    }

    fn held_text(&self) -> String {
        if self.held_changes.is_empty() {
            return "No change is held.\n".into();
        }
        let rows = self.held_changes.iter().map(|it| {
            let (id, why) = (it.id.to_string(), it.cause.summary.clone());
            [id, it.client.to_string(), it.operation.to_string(), it.resource.clone(), why]
        });
        format!(
            "{} will go through when next tried:\n\n{}",
            several(self.held_changes.len() as u64, "held change"),
            text::columns(["ID", "CLIENT", "OPERATION", "RESOURCE", "HELD BECAUSE"], rows),
        )
    }

    fn loops_text(&self) -> String {
        if self.loops.is_empty() {
            return "No loop is being kept from the cloud.\n".into();
        }
        let rows = self.loops.iter().map(|Loop { incident: it, calls_per_day }| {
            let (id, rate) = (it.id.to_string(), calls_per_day.map_or("-".into(), number));
            [id, it.kind.as_str().into(), rate, it.client.to_string(), it.resource.clone()]
        });
        format!(
            "{} will resume:\n\n{}",
            several(self.loops.len() as u64, "loop"),
            text::columns(["ID", "KIND", "CALLS A DAY", "CLIENT", "RESOURCE"], rows),
        )
    }
}

impl Loop {
    fn of(incident: View) -> Self {
        let seconds =
            incident.last_seen.duration_since(incident.opened_at).as_secs().unsigned_abs();
        let gaps = incident.calls.total() - 1;
        Self { calls_per_day: (gaps * 86_400).checked_div(seconds), incident }
    }
}

//! `noopgate preview-removal`.

use std::process::ExitCode;

use serde::Serialize;

use super::remote::{Remote, print, print_json};
use crate::model::IncidentKind;
use crate::report::words::{about, number, several};
use crate::report::{Filter, View, text};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

/// What noopgate keeps from the cloud or, in `observe` mode, would. A flag changes nothing.
#[derive(Serialize)]
struct Preview {
    held_changes: Vec<View>,
    loops: Vec<View>,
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
        let stopped = open.into_iter().filter(|it| is_cut(it) || it.would_spare > 0);
        let (held_changes, mut loops): (_, Vec<_>) =
            stopped.partition(|incident| incident.kind == IncidentKind::HeldChange);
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
        let (cut, observed): (Vec<_>, Vec<_>) = self.loops.iter().partition(|it| is_cut(it));
        let count = |loops: &[&View]| several(loops.len() as u64, "loop");
        let mut text = match cut.is_empty() {
            true => "No loop is being kept from the cloud.\n".into(),
            false => format!("{} will resume:\n\n{}", count(&cut), table(&cut)),
        };
        if !observed.is_empty() {
            let (count, table) = (count(&observed), table(&observed));
            text +=
                &format!("\n{count} will go on as now, which enforce mode would cut:\n\n{table}");
        }
        text + text::units_note(&self.loops)
    }
}

fn is_cut(incident: &View) -> bool {
    incident.spared > 0 || incident.delayed > 0
}

fn table(loops: &[&View]) -> String {
    let rows = loops.iter().map(|it| {
        let (id, rate) = (it.id.to_string(), it.calls_per_day.map_or("-".into(), number));
        let (kind, would_spare) = (it.kind.as_str().into(), about(it.would_spare));
        [id, kind, rate, would_spare, it.client.to_string(), it.resource.clone()]
    });
    text::columns(["ID", "KIND", "CALLS A DAY", "WOULD SPARE", "CLIENT", "RESOURCE"], rows)
}

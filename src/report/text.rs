//! Incidents for a terminal.

use std::fmt::{self, Display, Formatter};

use comfy_table::{Table, presets};
use jiff::Timestamp;

pub use super::markdown::markdown;
use super::words::{self, inert};
use super::{Counts, View};
use crate::model::Origin;

/// How many incidents a summary explains. The table has them all.
pub const MOST_EXPLAINED: usize = 10;

/// Rows under a header, in plain columns. Every cell is made inert.
pub fn columns<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.iter().map(|cell| inert(cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}

/// A line for each incident.
pub fn table(incidents: &[View]) -> String {
    let now = Timestamp::now();
    let rows = incidents.iter().map(|view| {
        let unknown = if view.cause.suspects.is_empty() { "-" } else { "unknown" };
        [
            view.id.to_string(),
            view.kind.as_str().into(),
            state(view).into(),
            words::gap(view.since, now),
            words::number(view.calls.total()),
            spared(view),
            view.client.to_string(),
            view.short_cause().unwrap_or(unknown.into()),
            view.resource.clone(),
        ]
    });
    let header = ["ID", "KIND", "STATE", "AGE", "CALLS", "SPARED", "CLIENT", "CAUSE", "RESOURCE"];
    columns(header, rows) + units_note(incidents)
}

/// Says why an estimate may be above a loop's count of calls, if there is any.
pub fn units_note(incidents: &[View]) -> &'static str {
    let note = "\nA loop's calls are its writes. An estimate (~) counts its reads and polls too.\n";
    if incidents.iter().any(View::has_estimate) { note } else { "" }
}

/// `12`, `12 + ~3,400` where slowing spared more, or `0 (would: ~3,400)` in `observe` mode.
fn spared(view: &View) -> String {
    let mut text = words::number(view.spared);
    if view.spared_by_slowing > 0 {
        text += &format!(" + {}", words::about(view.spared_by_slowing));
    }
    if view.would_spare > 0 {
        text += &format!(" (would: {})", words::about(view.would_spare));
    }
    text
}

pub(super) fn state(view: &View) -> &'static str {
    match (view.is_open(), &view.silence) {
        (false, _) => "resolved",
        (true, Some(_)) => "silenced",
        (true, None) => "open",
    }
}

/// All that is known of one incident.
pub fn explain(view: &View) -> String {
    let sections = [facts, cause, evidence, fixes, timeline];
    fmt::from_fn(|f| sections.iter().try_for_each(|section| section(f, view))).to_string()
}

/// What a run's calls came to.
pub fn summary(incidents: &[View], calls: Counts) -> String {
    let rest = if incidents.is_empty() { "No incidents.\n".into() } else { overview(incidents) };
    format!("Calls: {}.\n\n{rest}", words::calls(calls))
}

/// The table, then the first few incidents in full.
pub fn overview(incidents: &[View]) -> String {
    let mut text = table(incidents);
    for view in incidents.iter().take(MOST_EXPLAINED) {
        text += &format!("\n{}", explain(view));
    }
    text
}

fn facts(f: &mut Formatter<'_>, view: &View) -> fmt::Result {
    let now = Timestamp::now();
    let (title, kind) = (words::title(view.kind), view.kind.as_str());
    writeln!(f, "{title} {} ({kind}, {})", inert(&view.id.0), state(view))?;
    let mut fact = |name: &str, value: &dyn Display| match value.to_string().trim() {
        "" => Ok(()),
        value => writeln!(f, "  {name:<10} {}", inert(value)),
    };
    let when = |at: Timestamp| format!("{at} ({} ago)", words::gap(at, now));
    fact("Resource", &view.resource)?;
    let mut others = view.resources.iter().filter(|id| id.as_str() != view.resource);
    others.try_for_each(|resource| fact("", resource))?;
    fact("Name", &view.name)?;
    fact("Team", &view.team.as_deref().unwrap_or_default())?;
    fact("Owner", &view.owner.as_ref().map(words::owner).unwrap_or_default())?;
    fact("Client", &view.client)?;
    view.other_clients().iter().try_for_each(|client| fact("", client))?;
    fact("Controller", &words::controller(view.controller).unwrap_or_default())?;
    fact("Guard", &view.guards().join(", "))?;
    fact("Operation", &format_args!("{} {} {}", view.provider, view.service, view.operation))?;
    fact("Since", &when(view.since))?;
    fact("Last seen", &when(view.last_seen))?;
    fact(if view.has_estimate() { "Writes" } else { "Calls" }, &words::calls(view.calls))?;
    fact("Slowing", &words::slowing(view).unwrap_or_default())?;
    if view.would_spare > 0 {
        let calls = words::number(view.would_spare);
        fact(
            "Estimate",
            &format_args!("enforce mode would have spared {calls} calls, reads included"),
        )?;
    }
    fact("Action", &view.action)?;
    if let Some(silence) = &view.silence {
        let why = silence.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        fact("Silenced", &format_args!("until {} by {}{why}", silence.until, silence.by))?;
    }
    fact("Trace", &view.trace_id().unwrap_or_default())
}

fn cause(f: &mut Formatter<'_>, view: &View) -> fmt::Result {
    writeln!(f, "\nCause\n  {}", inert(&view.cause.summary))?;
    if let Some(code) = view.cloud_error() {
        writeln!(f, "  The cloud's error: {}", inert(code))?;
    }
    for suspect in &view.cause.suspects {
        let mark = if view.cause.field.as_ref() == Some(&suspect.field) { '>' } else { ' ' };
        writeln!(
            f,
            "\n  {mark} {}: {}",
            inert(&suspect.field),
            inert(&words::difference(suspect))
        )?;
        let sides =
            if suspect.origin == Origin::Manifest { ["spec ", "cloud"] } else { ["sent", "read"] };
        for (side, value) in sides.into_iter().zip([&suspect.sent, &suspect.read]) {
            writeln!(f, "      {side}  {}", inert(value.as_deref().unwrap_or("(absent)")))?;
        }
    }
    Ok(())
}

fn evidence(f: &mut Formatter<'_>, view: &View) -> fmt::Result {
    heading(f, "Evidence", &view.evidence)?;
    let width = view.evidence.iter().map(|it| it.condition.len()).max().unwrap_or_default();
    view.evidence.iter().try_for_each(|it| {
        let holds = if it.holds { "yes" } else { "NO " };
        writeln!(f, "  {holds}  {:width$}  {}", inert(&it.condition), inert(&it.detail))
    })
}

fn fixes(f: &mut Formatter<'_>, view: &View) -> fmt::Result {
    heading(f, "Fix", &view.fixes)?;
    for (number, fix) in (1..).zip(&view.fixes) {
        writeln!(f, "  {number}. {}", inert(&fix.advice))?;
        for line in fix.snippet.iter().flat_map(|snippet| snippet.lines()) {
            writeln!(f, "       {}", inert(line))?;
        }
    }
    Ok(())
}

fn timeline(f: &mut Formatter<'_>, view: &View) -> fmt::Result {
    heading(f, "Timeline", &view.timeline)?;
    view.timeline.iter().try_for_each(|it| writeln!(f, "  {}  {}", it.at, inert(&it.text)))
}

fn heading<T>(f: &mut Formatter<'_>, name: &str, items: &[T]) -> fmt::Result {
    if items.is_empty() { Ok(()) } else { writeln!(f, "\n{name}") }
}

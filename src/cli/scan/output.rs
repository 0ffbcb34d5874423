//! A scan's results, for a terminal and as a page.

use std::fmt::{self, Formatter};
use std::time::Duration;

use askama::Template;

use crate::kubernetes::scan::{Loop, Scan};
use crate::model::{Equivalence, IncidentKind, Relation, Suspect};
use crate::report::text::columns;
use crate::report::words::{self, inert, number, several};

/// The terminal explains this many loops, and shows this many suspects for each.
const MAX_EXPLAINED: usize = 20;
const MAX_SUSPECTS: usize = 5;
const MAX_VALUE_BYTES: usize = 300;

#[derive(Template)]
#[template(path = "scan.html")]
struct Page<'a> {
    scan: &'a Scan,
}

pub fn page(scan: &Scan) -> askama::Result<String> {
    Page { scan }.render()
}

pub fn text(loops: &[Loop]) -> String {
    if loops.is_empty() {
        return headline(loops) + "\n";
    }
    let row = |it: &Loop| [calls(it), period(it), problem(it), object(it), field(it)];
    let table = columns(["CALLS", "EVERY", "PROBLEM", "OBJECT", "FIELD"], loops.iter().map(row));
    let details =
        fmt::from_fn(|f| loops.iter().take(MAX_EXPLAINED).try_for_each(|it| explain(f, it)));
    let rest = match loops.len().saturating_sub(MAX_EXPLAINED) {
        0 => String::new(),
        more => format!("\nFor the other {more}, use --html or --json.\n"),
    };
    format!("{}\n\n{table}{details}{rest}", headline(loops))
}

fn explain(f: &mut Formatter<'_>, found: &Loop) -> fmt::Result {
    let finding = &found.finding;
    writeln!(f, "\n{}\n  {}", inert(&lineage(found)), inert(&finding.cause.summary))?;
    for suspect in finding.cause.suspects.iter().take(MAX_SUSPECTS) {
        let mark = if finding.cause.field.as_ref() == Some(&suspect.field) { '>' } else { '?' };
        writeln!(f, "  {mark} {}: {}", inert(&suspect.field), difference(suspect))?;
        for (side, value) in sides(suspect) {
            let end = value.floor_char_boundary(MAX_VALUE_BYTES);
            let more = if end < value.len() { "…" } else { "" };
            writeln!(f, "      {side:<5}  {}{more}", inert(&value[..end]))?;
        }
    }
    for fix in &finding.fixes {
        writeln!(f, "  Fix: {}", inert(&fix.advice))?;
        for line in fix.snippet.iter().flat_map(|snippet| snippet.lines()) {
            writeln!(f, "      {}", inert(line))?;
        }
    }
    Ok(())
}

fn headline(loops: &[Loop]) -> String {
    match loops.len() {
        0 => "No object loops.".into(),
        1 => "1 object loops.".into(),
        count => format!("{} loop.", several(count as u64, "object")),
    }
}

/// A failure that only a condition shows has no count.
fn calls(found: &Loop) -> String {
    if found.calls == 0 { "-".into() } else { number(found.calls) }
}

fn period(found: &Loop) -> String {
    let start = found.finding.since;
    match found.period.as_secs() {
        _ if found.period.is_zero() => "-".into(),
        0 => "<1s".into(),
        _ => words::gap(
            start.timestamp(),
            (start + found.period + Duration::from_millis(500)).timestamp(),
        ),
    }
}

fn problem(found: &Loop) -> String {
    let (finding, verb) = (&found.finding, &found.finding.operation);
    match (finding.kind, &finding.cause.error_code) {
        (IncidentKind::FailingLoop, Some(code)) => format!("{verb} fails: {code}"),
        (IncidentKind::FailingLoop, None) => format!("{verb} fails"),
        _ => format!("{verb} repeats"),
    }
}

fn lineage(found: &Loop) -> String {
    found.finding.owner.as_ref().map(words::owner).unwrap_or_default()
}

fn object(found: &Loop) -> String {
    lineage(found).split(", part of ").next().unwrap_or_default().into()
}

fn field(found: &Loop) -> String {
    found.finding.cause.field.clone().unwrap_or("unknown".into())
}

fn difference(suspect: &Suspect) -> String {
    match (suspect.relation, suspect.equivalence) {
        (Relation::Equivalent, Some(Equivalence::IamPolicy)) => {
            "the same policy, written in another way".into()
        }
        (Relation::Equivalent, Some(how)) => format!("differs only in {}", how.describe()),
        (Relation::OnlySent, _) => "only in the spec".into(),
        (Relation::OnlyRead, _) => "only in the cloud".into(),
        (Relation::Same, _) => "the values look the same".into(),
        (Relation::Unverifiable, _) => "the values cannot be compared".into(),
        _ => "the values differ".into(),
    }
}

fn sides(suspect: &Suspect) -> impl Iterator<Item = (&str, &str)> {
    let sides = [("spec", &suspect.sent), ("cloud", &suspect.read)];
    sides.into_iter().filter_map(|(side, value)| Some((side, value.as_deref()?)))
}

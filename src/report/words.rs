//! Numbers, times and verdicts in words, the same in a terminal, a page and a notification.

use std::borrow::Cow;

use jiff::Timestamp;

use super::Counts;
use super::counts::VERDICTS;
use crate::model::{Equivalence, IncidentKind, Origin, Owner, Relation, Suspect};

pub fn title(kind: IncidentKind) -> &'static str {
    match kind {
        IncidentKind::NoopLoop => "No-op loop",
        IncidentKind::FailingLoop => "Failing loop",
        IncidentKind::VersionLoop => "Version loop",
        IncidentKind::Fight => "Fight",
        IncidentKind::Storm => "Storm",
        IncidentKind::HeldChange => "Held change",
        IncidentKind::RiskyChange => "Risky change",
        IncidentKind::StalledRepair => "Stalled repair",
    }
}

/// How a suspect's two sides differ.
pub fn difference(suspect: &Suspect) -> String {
    let how = match (suspect.relation, suspect.equivalence.map(Equivalence::describe)) {
        (Relation::Equivalent, how) => &format!("differs only in {}", how.unwrap_or("spelling")),
        (Relation::Moves, Some(how)) => &format!("reads of it differ in {how}"),
        (Relation::Moves, None) => "changes with each write",
        (Relation::Differs, Some(how)) => &format!("differs only in {how}, which may matter"),
        (Relation::Differs, None) => "the values differ",
        (Relation::OnlySent, _) => "sent, but not in the read",
        (Relation::OnlyRead, _) => "in the read, but not sent",
        (Relation::Same, _) => "sent and read alike",
        (Relation::Unverifiable, _) => "no recorded read shows it",
    };
    let origin = if suspect.origin == Origin::Create { "; sent by the create" } else { "" };
    let sent_as = suspect.sent_as.as_ref().map(|name| format!("; sent as {name}"));
    format!("{how}{origin}{}", sent_as.unwrap_or_default())
}

/// `NodePool team/web, part of XCluster prod`.
pub fn owner(owner: &Owner) -> String {
    let chain = std::iter::successors(Some(owner), |owner| owner.composite.as_deref());
    let names = chain.map(|Owner { kind, name, namespace, .. }| match namespace {
        Some(namespace) => format!("{kind} {namespace}/{name}"),
        None => format!("{kind} {name}"),
    });
    names.collect::<Vec<_>>().join(", part of ")
}

/// `3 forwarded, 2,997 suppressed`.
pub fn calls(calls: Counts) -> String {
    let seen = VERDICTS.into_iter().filter(|verdict| calls.of(*verdict) > 0);
    let parts: Vec<_> =
        seen.map(|it| format!("{} {}", number(calls.of(it)), it.as_str())).collect();
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}

/// `12,345`.
pub fn number(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 call`, `2 calls`.
pub fn several(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// The time between two moments, in its largest fitting unit: `45s`, `12m`, `3h`, `9d`.
pub fn gap(from: Timestamp, to: Timestamp) -> String {
    match (to.as_second() - from.as_second()).max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Spells out the characters with which a name could move a cursor or reorder a line.
pub fn inert(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    let spelled = |c: char| if acts(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spelled).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_are_spelled_out() {
        assert_eq!(inert("a\x1b[2J\nb\u{202e}é"), r"a\u{1b}[2J\nb\u{202e}é");
    }

    #[test]
    fn a_gap_takes_the_unit_that_fits() {
        let after = |seconds| gap(Timestamp::UNIX_EPOCH, Timestamp::from_second(seconds).unwrap());
        assert_eq!([-5, 119, 120, 7200, 172_800].map(after), ["0s", "119s", "2m", "2h", "2d"]);
    }
}

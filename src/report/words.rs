//! Numbers, times and verdicts in words, the same in a terminal, a page and a notification.

use std::borrow::Cow;
use std::time::Duration;

use jiff::Timestamp;
use smol_str::{SmolStr, format_smolstr};

use super::{Counts, VERDICTS, View};
use crate::model::{Controller, Equivalence, IncidentKind, Origin, Owner, Relation, Suspect};
use crate::policy::duration;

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

pub fn controller(controller: Controller) -> Option<&'static str> {
    Some(match controller {
        Controller::Crossplane => "Crossplane",
        Controller::Pulumi => "Pulumi",
        Controller::ConfigConnector => "Config Connector",
        Controller::Ack => "ACK",
        Controller::AzureServiceOperator => "Azure Service Operator",
        Controller::ClusterApi => "Cluster API",
        Controller::Rancher => "Rancher",
        Controller::Gardener => "Gardener",
        Controller::ExternalDns => "external-dns",
        Controller::AwsLoadBalancerController => "AWS Load Balancer Controller",
        Controller::Terraform => "Terraform or OpenTofu",
        Controller::Unknown => return None,
    })
}

/// What slowing has done to a loop, if anything.
pub fn slowing(&View { delayed, spared_by_slowing, .. }: &View) -> Option<String> {
    let (answers, calls) = (several(delayed, "answer"), several(spared_by_slowing, "call"));
    (delayed > 0)
        .then(|| format!("{answers} delayed, which spared an estimated {calls}, reads included"))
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
    chain.map(object).collect::<Vec<_>>().join(", part of ")
}

/// `NodePool team/web`.
pub fn object(Owner { kind, name, namespace, .. }: &Owner) -> String {
    match namespace {
        Some(namespace) => format!("{kind} {namespace}/{name}"),
        None => format!("{kind} {name}"),
    }
}

/// `aws/ec2`.
pub fn service(provider: &str, service: &str) -> SmolStr {
    format_smolstr!("{provider}/{service}")
}

/// As [`duration::format`], but `7d` rather than `168h`.
pub fn period(length: Duration) -> String {
    match length.as_secs() {
        seconds @ 86_401.. if seconds % 86_400 == 0 => format!("{}d", seconds / 86_400),
        _ => duration::format(length),
    }
}

/// An estimate: `~1,200`, or `0`.
pub fn about(calls: u64) -> String {
    format!("{}{}", if calls == 0 { "" } else { "~" }, number(calls))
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
    spell_out(text, |c| c.is_control() || reorders(c))
}

/// As [`inert`], for a page, where the other control characters do nothing.
pub fn without_reordering(text: &str) -> Cow<'_, str> {
    spell_out(text, reorders)
}

fn reorders(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn spell_out(text: &str, acts: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&acts) {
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

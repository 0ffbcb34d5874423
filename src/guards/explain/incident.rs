//! The incident of a change that is held, flagged or asked to wait.

use std::time::Duration;

use super::refusal::{WAITING, controller_advice, noun};
use crate::guards::rules::{Breach, Change, Hold, MOST_LISTED, Proposal, Subject};
use crate::model::{Cause, Evidence, Finding, Fix, IncidentId, IncidentKind, Time};

/// A change that nobody has sent for this long has been given up.
const GIVEN_UP_AFTER: Duration = Duration::from_hours(24);
/// A change that went through stays in view for this long.
const SHOWN_FOR: Duration = Duration::from_hours(1);
/// A delete that has not been asked to wait for this long has had its answer.
const WAIT_ENDS_AFTER: Duration = Duration::from_secs(300);
/// How the action of a hold's incident begins, and that of no other.
const REFUSING: &str = "Refusing";

pub fn held(id: &IncidentId, Hold { proposal, breaches, since, .. }: &Hold) -> Finding {
    let mut finding = finding(id, proposal, breaches, *since);
    let (action, approval) = match proposal.change {
        Change::FrozenWrite => {
            ("each write of this client until its freeze ends".into(), "them all through")
        }
        Change::MassDelete => {
            ("this client's deletes while it is over its limit".into(), "them all through")
        }
        ref change => {
            (format!("the {} until it is safe or approved", noun(change)), "it through once")
        }
    };
    finding.action = format!("{REFUSING} {action}.");
    finding.resolves_after = match proposal.change {
        _ if breaches.iter().any(Breach::awaits_capacity) => None,
        // Most refused edits are mistakes that are never sent again.
        Change::Edit(_) => Some(SHOWN_FOR),
        _ => Some(GIVEN_UP_AFTER),
    };
    finding.fixes.extend(controller_advice(proposal).map(advice));
    let command = format!("noopgate approve {id} --reason 'why it is safe'");
    finding.fixes.push(Fix::new(format!("Or let {approval}."), Some(command)));
    finding
}

pub fn is_of_a_hold(finding: &Finding) -> bool {
    finding.kind == IncidentKind::HeldChange && finding.action.starts_with(REFUSING)
}

/// A change that was only flagged, or that `enforce` mode would have held.
pub fn let_through(id: &IncidentId, proposal: &Proposal, breaches: &[Breach], at: Time) -> Finding {
    let (mut finding, noun) = (finding(id, proposal, breaches, at), noun(&proposal.change));
    let guard = breaches.first().map_or("", |breach| breach.guard.as_str());
    let (action, fix) = match proposal.change {
        _ if finding.kind == IncidentKind::HeldChange => {
            (format!("Would have refused the {noun}; it was forwarded."), None)
        }
        Change::MassDelete | Change::DeleteResource => {
            let policy = format!("guards: {{ {guard}: {{ action: hold }} }}");
            let fix = Fix::new("To hold such deletes, set the guard's action.", Some(policy));
            (format!("Forwarded the {noun}."), Some(fix))
        }
        ref change => {
            let policy = format!("protect: [{}]", serde_json::json!(proposal.cluster.name));
            let fix = Fix::new("To hold such changes, protect the cluster.", Some(policy));
            let action = format!("Forwarded the {noun}; under `protect` it would be held.");
            (action, (*change != Change::DeleteUnknown).then_some(fix))
        }
    };
    finding.fixes.extend(fix);
    Finding { action, ..finding }
}

pub fn waiting(id: IncidentId, proposal: &Proposal, since: Time) -> Finding {
    let cluster = proposal.cluster.name.replace('\'', "");
    let command = format!("noopgate approve --cluster '{cluster}' --for 10m");
    Finding {
        kind: IncidentKind::HeldChange,
        action: "Answering the delete with an error that is retried.".into(),
        cause: Cause { summary: WAITING.into(), ..Cause::default() },
        fixes: vec![
            advice("Bring the shared store and every replica back"),
            Fix::new(
                "Or approve the cluster's changes on the replica that refuses.",
                Some(command),
            ),
        ],
        resolves_after: Some(WAIT_ENDS_AFTER),
        ..finding(&id, proposal, &[], since)
    }
}

fn advice(advice: &str) -> Fix {
    Fix::new(format!("{advice}."), None)
}

/// What every incident of a guard has. It has no action yet.
fn finding(id: &IncidentId, proposal: &Proposal, breaches: &[Breach], since: Time) -> Finding {
    let held = breaches.iter().any(|breach| breach.holds);
    let decisive = breaches.iter().filter(|breach| breach.holds == held);
    let summary = decisive.map(|it| format!("Guard {}: {}. {}", it.guard, it.reason, it.detail));
    let summary: Vec<_> = summary.map(|text| text.trim_end().to_owned()).collect();
    let (sender, first) = (&proposal.sender, proposal.subject());
    let (resource, name) = match proposal.change.is_about_client() {
        true => (&proposal.cluster.id, &proposal.cluster.name),
        false => (&first.id, &first.name),
    };
    Finding {
        id: id.clone(),
        kind: if held { IncidentKind::HeldChange } else { IncidentKind::RiskyChange },
        resource: resource.clone(),
        name: name.to_string(),
        client: sender.client.clone(),
        controller: sender.controller,
        provider: sender.provider.clone(),
        service: sender.service.clone(),
        operation: sender.operation.clone(),
        since,
        action: String::new(),
        cause: Cause { summary: summary.join(" "), ..Cause::default() },
        evidence: breaches.iter().map(objection).chain(scope(proposal)).collect(),
        fixes: breaches.iter().map(|breach| advice(&breach.advice)).collect(),
        owner: proposal.owner.clone(),
        resolves_after: Some(SHOWN_FOR),
    }
}

fn objection(breach: &Breach) -> Evidence {
    let verb = if breach.holds { "Holds" } else { "Flags" };
    let detail = format!("{verb}: {}. {}", breach.reason, breach.detail).trim_end().to_owned();
    Evidence { condition: breach.guard.as_str().into(), holds: false, detail }
}

/// The cluster, and each resource that the change is about.
fn scope(proposal: &Proposal) -> Vec<Evidence> {
    let row =
        |condition: &str, detail| Evidence { condition: condition.into(), holds: true, detail };
    let resource = |Subject { id, name }: &Subject| match id.ends_with(&format!("/{name}")) {
        true => row("resource", id.clone()),
        false => row("resource", format!("{id} ({name})")),
    };
    let has_cluster =
        !proposal.change.is_about_client() && proposal.change != Change::DeleteResource;
    let mut rows =
        Vec::from_iter(has_cluster.then(|| row("cluster", proposal.cluster.name.to_string())));
    rows.extend(proposal.subjects.iter().map(resource));
    if proposal.change.is_about_client() && proposal.subjects.len() >= MOST_LISTED {
        rows.push(row("resource", format!("Only the first {MOST_LISTED} are listed.")));
    }
    rows
}

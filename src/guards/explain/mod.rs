//! What controllers and people are told about a held or a risky change.

mod repair;

use std::time::Duration;

pub use repair::stalled_repair;

use super::rules::{Breach, Change, Proposal};
use crate::model::{Cause, Controller, Evidence, Finding, Fix, IncidentId, IncidentKind, Time};

/// A change that nobody has sent for this long has been given up.
const GIVEN_UP_AFTER: Duration = Duration::from_hours(24);
/// A change that went through stays in view for this long.
const SHOWN_FOR: Duration = Duration::from_hours(1);

/// The text of a hold. `id` is `None` offline, where nothing can be approved.
pub fn refusal(id: Option<&IncidentId>, proposal: &Proposal, breaches: &[Breach]) -> String {
    let mut text = format!("noopgate held this {}.", noun(&proposal.change));
    for breach in breaches.iter().filter(|breach| breach.holds) {
        text += &format!(" {}", warning(breach));
    }
    if let Some(advice) = controller_advice(proposal) {
        text += &format!(" {advice}.");
    }
    match id {
        Some(id) => text + &format!(" To let it through, run: noopgate approve {id}"),
        None => text,
    }
}

pub fn warning(breach: &Breach) -> String {
    format!("Guard {}: {}. {}.", breach.guard, breach.reason, breach.advice)
}

fn noun(change: &Change) -> &'static str {
    if is_delete(change) { "delete" } else { "change" }
}

fn is_delete(change: &Change) -> bool {
    matches!(change, Change::DeletePool { .. } | Change::DeleteMachines | Change::DeleteUnknown)
}

fn controller_advice(proposal: &Proposal) -> Option<&'static str> {
    if !is_delete(&proposal.change) {
        return None;
    }
    Some(match proposal.sender.controller {
        Controller::Crossplane => {
            "Crossplane will keep trying. To keep the resource, set spec.deletionPolicy: Orphan \
             (or drop Delete from spec.managementPolicies), let the object go, then import it by \
             applying it again with the same crossplane.io/external-name annotation"
        }
        Controller::Terraform => "The resource stays in the state, so apply again afterwards",
        Controller::Pulumi => {
            "The resource stays in the stack, so run `pulumi up` again afterwards"
        }
        Controller::ConfigConnector => {
            "To keep the resource, annotate its object with \
             cnrm.cloud.google.com/deletion-policy: abandon, let it go, then apply it again"
        }
        Controller::Ack => {
            "To keep the resource, annotate its object with \
             services.k8s.aws/deletion-policy: retain, let it go, then adopt it again"
        }
        Controller::ClusterApi => {
            "To stop further deletes, annotate the MachineDeployment with cluster.x-k8s.io/paused"
        }
        Controller::Rancher => {
            "Rancher's delete job gives up after three retries; if it has, remove the machine \
             in the cloud afterwards"
        }
        Controller::Gardener => {
            "Gardener will keep trying; check the Shoot's spec.provider.workers"
        }
        _ => return None,
    })
}

/// The incident for a proposal with breaches. `enforced` is false in `observe` mode.
pub fn finding(
    id: IncidentId,
    proposal: &Proposal,
    breaches: &[Breach],
    since: Time,
    enforced: bool,
) -> Finding {
    let noun = noun(&proposal.change);
    let held = breaches.iter().any(|breach| breach.holds);
    let (action, resolves_after) = match (held, enforced) {
        (true, true) => (
            format!("Refusing the {noun} until it is safe or approved."),
            match proposal.change {
                _ if breaches.iter().any(Breach::awaits_capacity) => None,
                // Most refused edits are mistakes that are never sent again.
                Change::Edit(_) => Some(SHOWN_FOR),
                _ => Some(GIVEN_UP_AFTER),
            },
        ),
        (true, false) => {
            (format!("Would have refused the {noun}; it was forwarded."), Some(SHOWN_FOR))
        }
        (false, _) => {
            (format!("Forwarded the {noun}; under `protect` it would be held."), Some(SHOWN_FOR))
        }
    };
    let advice = |advice: &str| Fix::new(format!("{advice}."), None);
    let mut fixes: Vec<_> = breaches.iter().map(|breach| advice(&breach.advice)).collect();
    if held && enforced {
        fixes.extend(controller_advice(proposal).map(advice));
        let snippet = Some(format!("noopgate approve {id} --reason 'why it is safe'"));
        fixes.push(Fix { snippet, ..advice("Or let it through once") });
    } else if !held {
        let snippet = Some(format!("protect: [{}]", serde_json::json!(proposal.cluster.name)));
        let protect = Fix { snippet, ..advice("To hold such changes, protect the cluster") };
        fixes.extend((proposal.change != Change::DeleteUnknown).then_some(protect));
    }
    let decisive = breaches.iter().filter(|breach| breach.holds == held);
    let error_code = decisive.clone().next().map(|breach| breach.guard.as_str().into());
    let summary = decisive.map(|it| format!("Guard {}: {}. {}", it.guard, it.reason, it.detail));
    let summary: Vec<_> = summary.map(|text| text.trim_end().to_owned()).collect();
    let sender = &proposal.sender;
    Finding {
        id,
        kind: if held { IncidentKind::HeldChange } else { IncidentKind::RiskyChange },
        resource: proposal.subject().id.clone(),
        name: proposal.subject().name.to_string(),
        client: sender.client.clone(),
        controller: sender.controller,
        provider: sender.provider.clone(),
        service: sender.service.clone(),
        operation: sender.operation.clone(),
        since,
        action,
        cause: Cause { summary: summary.join(" "), error_code, ..Cause::default() },
        evidence: breaches.iter().map(failed_condition).chain([scope(proposal)]).collect(),
        fixes,
        owner: proposal.owner.clone(),
        resolves_after,
    }
}

fn failed_condition(breach: &Breach) -> Evidence {
    let verb = if breach.holds { "Holds" } else { "Flags" };
    let detail = format!("{verb}: {}. {}", breach.reason, breach.detail).trim_end().to_owned();
    Evidence { condition: breach.guard.as_str().into(), holds: false, detail }
}

fn scope(proposal: &Proposal) -> Evidence {
    const MOST_NAMED: usize = 20;
    let names = proposal.subjects.iter().take(MOST_NAMED).map(|subject| subject.name.as_str());
    let mut detail = format!("{}: {}", proposal.cluster.name, names.collect::<Vec<_>>().join(", "));
    if proposal.subjects.len() > MOST_NAMED {
        detail += &format!(" and {} more", proposal.subjects.len() - MOST_NAMED);
    }
    Evidence { condition: "cluster".into(), holds: true, detail }
}

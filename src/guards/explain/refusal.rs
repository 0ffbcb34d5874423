//! The text that a controller gets in place of the cloud's answer.

use crate::guards::rules::{Breach, Change, Proposal};
use crate::model::{Controller, IncidentId};

/// Why a delete is answered with an error that its SDK retries.
pub const WAITING: &str = "noopgate cannot tell whether this delete is held, since it is out of \
                           touch with its shared store or with another replica. Try again shortly.";

/// The text of a hold. `id` is `None` offline, where nothing can be approved.
pub fn refusal(id: Option<&IncidentId>, proposal: &Proposal, breaches: &[Breach]) -> String {
    let mut text = format!("noopgate held this {}.", noun(&proposal.change));
    for breach in breaches.iter().filter(|breach| breach.holds) {
        text += &format!(" {}", warning(breach));
    }
    if let Some(advice) = controller_advice(proposal) {
        text += &format!(" {advice}.");
    }
    // Some SDKs append words of their own, so the command does not end the text.
    match id {
        Some(id) => {
            text + &format!(
                " To let it through, run: noopgate approve {id} (add --reason to say why)"
            )
        }
        None => text,
    }
}

pub fn warning(breach: &Breach) -> String {
    format!("Guard {}: {}. {}.", breach.guard, breach.reason, breach.advice)
}

pub(super) fn noun(change: &Change) -> &'static str {
    if change.is_delete() { "delete" } else { "change" }
}

pub(super) fn controller_advice(proposal: &Proposal) -> Option<&'static str> {
    if !proposal.change.is_delete() {
        return None;
    }
    Some(match proposal.sender.controller {
        // Which field would keep the resource depends on the object, which the wire does not show.
        Controller::Crossplane => "Crossplane will keep trying",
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
        Controller::ClusterApi if proposal.change == Change::DeleteMachines => {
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

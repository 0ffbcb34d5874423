//! `stalled_repair`: a dead node or machine that nobody replaces.

use std::time::Duration;

use super::{Sender, Subject};
use crate::model::{Cause, Evidence, Finding, Fix, IncidentId, IncidentKind, Key, Time};
use crate::policy::guards::StalledRepairPolicy;

/// With the effect `NoExecute`, it is what evicts a dead node's pods and starts its replacement.
pub const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";

#[derive(Clone, Debug, PartialEq)]
pub struct Casualty {
    pub subject: Subject,
    pub symptom: Symptom,
    pub since: Time,
    /// Who saw it.
    pub witness: Sender,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The cloud shows the machine as off or failed.
    Off,
    /// The node's kubelet has stopped reporting.
    Unreachable { tainted: bool },
}

impl Casualty {
    pub fn incident(key: &Key, subject_id: &str) -> IncidentId {
        IncidentId::new(key, IncidentKind::StalledRepair, &[subject_id.as_bytes()])
    }

    pub fn is_stalled(&self, policy: &StalledRepairPolicy, now: Time) -> bool {
        now.since(self.since) >= policy.after
    }

    pub fn finding(&self, key: &Key) -> Finding {
        let (name, since) = (&self.subject.name, self.since.timestamp());
        let taint = format!("{UNREACHABLE_TAINT}:NoExecute");
        let fix = |advice: &str, snippet| Fix { advice: advice.into(), snippet };
        let replace = fix("Start the machine, or delete it: no guard holds that delete.", None);
        let mut evidence = Vec::new();
        let (summary, fixes) = match self.symptom {
            Symptom::Off => (
                format!("Machine {name} has been off or failed since {since}, and is still there."),
                vec![replace, fix(&format!("Check that its node has the taint {taint}."), None)],
            ),
            Symptom::Unreachable { tainted } => {
                let detail = format!("{taint} is {}", if tainted { "set" } else { "missing" });
                evidence.push(Evidence { condition: "tainted".into(), holds: tainted, detail });
                let dead = format!("Node {name} has been unreachable since {since}");
                if tainted {
                    let brake = "Check the pool's health check and its limit on unhealthy nodes.";
                    (
                        format!("{dead}, and nothing has replaced it."),
                        vec![fix(brake, None), replace],
                    )
                } else {
                    // The API server admits only DNS names for nodes, so the name needs no quoting.
                    let command = Some(format!("kubectl taint node {name} {taint}"));
                    (
                        format!(
                            "{dead}. The taint {taint} is missing, and auto-replacement waits for it."
                        ),
                        vec![fix("Add the taint, which evicts the node's pods.", command), replace],
                    )
                }
            }
        };
        let code = match self.symptom {
            Symptom::Off => "machine_off",
            Symptom::Unreachable { tainted: true } => "node_unreachable",
            Symptom::Unreachable { tainted: false } => "taint_missing",
        };
        Finding {
            id: Self::incident(key, &self.subject.id),
            kind: IncidentKind::StalledRepair,
            resource: self.subject.id.clone(),
            client: self.witness.client.clone(),
            provider: self.witness.provider.clone(),
            service: self.witness.service.clone(),
            operation: self.witness.operation.clone(),
            since: self.since,
            action: "Flagged; noopgate repairs nothing itself.".into(),
            cause: Cause { summary, error_code: Some(code.into()), ..Cause::default() },
            evidence,
            fixes,
            owner: None,
            // A machine can be removed without any call passing through here.
            resolves_after: (self.symptom == Symptom::Off).then_some(Duration::from_hours(24)),
        }
    }
}

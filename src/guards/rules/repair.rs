//! `stalled_repair`: a dead node or machine that nobody replaces.

use super::{Sender, Subject};
use crate::model::{IncidentId, IncidentKind, Key, Time};
use crate::policy::guards::StalledRepairPolicy;

/// With the effect `NoExecute`, it is what evicts a dead node's pods and starts its replacement.
pub const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";

#[derive(Clone, Debug, PartialEq)]
pub struct DeadMachine {
    pub subject: Subject,
    pub symptom: Symptom,
    pub since: Time,
    pub seen_by: Sender,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The cloud shows the machine as off or failed.
    Off,
    /// The node's kubelet has stopped reporting.
    Unreachable { tainted: bool },
}

impl DeadMachine {
    pub fn incident(key: &Key, subject_id: &str) -> IncidentId {
        IncidentId::new(key, IncidentKind::StalledRepair, &[subject_id.as_bytes()])
    }

    pub fn is_stalled(&self, policy: &StalledRepairPolicy, now: Time) -> bool {
        now.since(self.since) >= policy.after
    }
}

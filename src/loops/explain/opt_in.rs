//! Offers the policy lines that would let noopgate do more about a loop.

use serde_json::Value;

use super::Diagnosis;
use crate::loops::rules::{Fit, Proof, Staleness};
use crate::model::{Fix, Hazard, Kind, Reason, Verdict};
use crate::policy::OnUnproven;

impl Diagnosis<'_> {
    pub(super) fn policy_fix(&self, proof: &Proof) -> Option<Fix> {
        let (call, intent) = (self.attempt.call, self.attempt.intent);
        let hazard = intent.obstacle.as_ref().map(|obstacle| obstacle.hazard);
        let blind = matches!(proof.stale, Some(Staleness::Unread | Staleness::Spent));
        let (advice, setting) = if self.treatment.0 != Verdict::Forwarded
            || matches!(
                self.treatment.1,
                Reason::Probe | Reason::Outrun | Reason::NoModelAnswer | Reason::Batch
            ) {
            return None;
        } else if proof.declarative && proof.fit == Fit::Ignored && !proof.ignoring && !blind {
            let advice = "If nothing outside the proxy reverts this field, let noopgate suppress \
                          the write. Add this to the policy:";
            (advice, "ignored: suppress")
        } else if call.kind == Kind::Update
            && self.attempt.policy.unproven == OnUnproven::Flag
            && hazard.map_or(blind, |hazard| !matches!(hazard, Hazard::SideEffect | Hazard::Force))
        {
            ("To let repeats through less often, add this to the policy:", "unproven: throttle")
        } else {
            return None;
        };
        // In a pattern `*` would stand for other resources too.
        let resource = Value::from(intent.target.id.as_str().replace('*', "?"));
        let resource = call.resource.as_ref().map(|_| format!(", resource: {resource}"));
        let resource = resource.filter(|_| self.write.intents.len() == 1).unwrap_or_default();
        let operation = Value::from(call.operation.as_str());
        let lines = format!(
            "overrides:\n  - match: {{ operation: {operation}{resource} }}\n    loops: {{ {setting} }}"
        );
        Some(Fix::new(advice, Some(lines)))
    }
}

//! Offers the policy lines that would let noopgate do more about a loop.

use serde_json::Value;

use super::Diagnosis;
use crate::loops::rules::Proof;
use crate::model::Fix;

impl Diagnosis<'_> {
    /// An opt-in is offered only if it would change the verdict.
    pub(super) fn policy_fix(&self, proof: &Proof) -> Option<Fix> {
        if !proof.lacks_only_opt_in {
            return None;
        }
        let (call, intent) = (self.attempt.call, self.attempt.intent);
        // In a pattern `*` would stand for other resources too.
        let resource = Value::from(intent.target.id.as_str().replace('*', "?"));
        let resource = call.resource.as_ref().map(|_| format!(", resource: {resource}"));
        let resource = resource.filter(|_| self.write.intents.len() == 1).unwrap_or_default();
        let operation = Value::from(call.operation.as_str());
        let lines = format!(
            "overrides:\n  - match: {{ operation: {operation}{resource} }}\n    \
             loops: {{ ignored: suppress }}"
        );
        let advice = "If nothing outside the proxy reverts this field, let noopgate suppress the \
                      write. Add this to the policy:";
        Some(Fix::new(advice, Some(lines)))
    }
}

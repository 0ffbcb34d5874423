//! Says what noopgate does about a loop, and why.

use super::Diagnosis;
use crate::loops::rules::Loop;
use crate::model::{Reason, Verdict};

impl Diagnosis<'_> {
    pub(super) fn action(&self) -> String {
        let what = match self.treatment {
            (Verdict::Suppressed, _) | (_, Reason::Probe) => "a success, without calling the cloud",
            (Verdict::Throttled, _) => "a throttle between real tries",
            (Verdict::Replayed, _) => "the cloud's error between real tries",
            (_, reason) => return format!("Every call is forwarded: {}.", self.excuse(reason)),
        };
        match self.observing {
            false => format!("noopgate answers repeats with {what}."),
            true => format!(
                "Observing only. In enforce mode noopgate would answer repeats with {what}."
            ),
        }
    }

    fn excuse(&self, reason: Reason) -> String {
        let excuse = match (reason, self.found) {
            (Reason::Outrun, _) => {
                "even when paced, the client sends the cloud more calls if its write is spared"
            }
            (Reason::NoModelAnswer, _) => "noopgate has no success to give for this request",
            (Reason::Batch, _) => "another part of the same batch may change something",
            (_, Loop::Noop(proof)) => {
                let failed: Vec<_> = proof.failed().map(|condition| condition.as_str()).collect();
                return format!("these conditions do not hold: {}", failed.join(", "));
            }
            (_, Loop::Fight(_)) => "each one changes something",
            (_, Loop::Failing(_)) => "only an identical create or update has its error replayed",
            (_, Loop::Versions { identical: false }) => "each one holds something new",
            (_, Loop::Versions { .. }) if self.attempt.intent.revision.is_none() => {
                "each one may make a resource that is wanted"
            }
            (_, Loop::Versions { .. }) => {
                "throttling starts once the newest revision has been this one for `backoff.after`"
            }
        };
        excuse.into()
    }
}

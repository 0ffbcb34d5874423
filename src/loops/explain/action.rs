//! Says what noopgate does about a loop, and why.

use super::Diagnosis;
use crate::loops::rules::{Condition, Fit, Loop, Proof, Slowing};
use crate::model::{Reason, Verdict};
use crate::policy::duration;

/// What a loop's repeats get in `enforce` mode, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Treatment {
    pub verdict: Verdict,
    pub reason: Reason,
    pub slowing: Slowing,
}

impl Diagnosis<'_> {
    pub(super) fn action(&self) -> String {
        let Treatment { verdict, reason, slowing } = self.treatment;
        let (opening, answers, is) = match self.observing {
            true => ("Observing only. In enforce mode noopgate", "would answer", "would be"),
            false => ("noopgate", "answers", "is"),
        };
        let repeats_get = |what| format!("{opening} {answers} repeats with {what}.");
        let remedy = match (verdict, reason) {
            (Verdict::Suppressed, _) | (_, Reason::Probe) => {
                repeats_get("a success, without calling the cloud")
            }
            (Verdict::Throttled, _) => repeats_get("a throttle between real tries"),
            (Verdict::Replayed, _) => repeats_get("the cloud's error between real tries"),
            _ => format!("Every call is forwarded: {}.", self.why_forwarded()),
        };
        let policy = self.attempt.policy;
        let [after, period, delay] =
            [policy.backoff.after, policy.pace.min_period, policy.pace.max_delay]
                .map(duration::format);
        match slowing {
            Slowing::Never => remedy,
            Slowing::NotYet => format!(
                "{remedy} The loop {is} slowed only if it repeats more often than every {period} \
                 for {after}."
            ),
            Slowing::Active => {
                format!("{remedy} To slow the loop, each answer {is} held back for up to {delay}.")
            }
        }
    }

    fn why_forwarded(&self) -> &'static str {
        match (self.treatment.reason, self.found) {
            (Reason::NoModelAnswer, Loop::Noop(_)) => {
                "noopgate cannot give the answer that the cloud would give"
            }
            (Reason::Batch, _) => "another part of the same batch may change something",
            (_, Loop::Noop(proof)) => why_unproven(proof),
            (_, Loop::Fight(_)) => "each one changes something",
            (_, Loop::Failing(_)) => "any one of them may be the first to succeed",
            (_, Loop::Versions { identical: false }) => "each one holds something new",
            (_, Loop::Versions { .. }) if self.attempt.intent.revision.is_none() => {
                "each one may make a resource that is wanted"
            }
            (_, Loop::Versions { .. }) => "each one makes a new revision",
        }
    }
}

fn why_unproven(proof: &Proof) -> &'static str {
    match proof.failed().next() {
        Some(Condition::Declarative) => "no read can show that the write changes nothing",
        Some(Condition::Satisfied) if proof.fit == Fit::Unread => "no read shows the resource",
        Some(Condition::Satisfied) => "the resource does not have the values that the write sets",
        Some(Condition::Repeated) if proof.does_work => "each one makes the cloud do something",
        Some(Condition::Repeated) => "the write has not yet been seen to change nothing",
        Some(Condition::Fresh) => "the client has not just read the resource at rest",
        Some(Condition::NotOwed) => "another write may have changed the same fields",
        Some(Condition::NoProbeDue) | None => "the cloud did not accept the latest one",
    }
}

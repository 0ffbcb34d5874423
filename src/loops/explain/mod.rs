//! Turns a assessment into an account for people: what loops, why, and how to end it.

mod blame;
mod cause;
mod compare;
mod evidence;
mod fixes;

use std::time::Duration;

use crate::loops::rules::{Attempt, Loop, Recorded, WATCH};
use crate::model::{Finding, IncidentId, Reason, Time, Verdict, Write};

const SHORTEST_QUIET: Duration = Duration::from_secs(600);

/// A loop, and all that is known of it.
pub struct Diagnosis<'a> {
    pub attempt: Attempt<'a>,
    pub write: &'a Write,
    pub found: &'a Loop,
    pub recorded: Recorded,
    /// What repeats get in `enforce` mode, and why.
    pub treatment: (Verdict, Reason),
    /// Every call is forwarded, and the treatment is only what would be done.
    pub observing: bool,
    pub since: Time,
    pub period: Duration,
    /// The cloud's error. It is searched for the names of fields, and never quoted.
    pub message: &'a str,
}

impl Diagnosis<'_> {
    pub fn finding(&self, id: IncidentId) -> Finding {
        let Attempt { call, intent, .. } = self.attempt;
        let cause = self.cause();
        Finding {
            id,
            kind: self.found.kind(),
            resource: intent.target.id.to_string(),
            client: call.client.name.clone(),
            provider: call.provider.clone(),
            service: call.service.clone(),
            operation: call.operation.clone(),
            since: self.since,
            action: self.action(),
            evidence: self.evidence(),
            fixes: self.fixes(&cause),
            cause,
            owner: self.recorded.state.as_ref().and_then(|state| state.owner.clone()),
            resolves_after: Some(self.period.saturating_mul(3).clamp(SHORTEST_QUIET, WATCH)),
        }
    }

    fn action(&self) -> String {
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

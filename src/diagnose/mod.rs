//! Turns a ruling into an account for people: what loops, why, and how to end it.

mod blame;
mod cause;
mod compare;
mod evidence;
mod fixes;

use std::time::Duration;

use crate::ledger::{Attempt, Dossier, Trouble, WATCH};
use crate::model::{Finding, IncidentId, IncidentKind, Time, Write};

const SHORTEST_QUIET: Duration = Duration::from_secs(600);

/// A loop, and all that is known of it.
pub struct Case<'a> {
    pub attempt: Attempt<'a>,
    pub write: &'a Write,
    pub trouble: &'a Trouble,
    pub dossier: Dossier,
    pub treatment: Treatment,
    /// Every call is forwarded, and the treatment is only what would be done.
    pub observing: bool,
    pub since: Time,
    pub period: Duration,
    /// The cloud's error. It is searched for the names of fields, and never quoted.
    pub message: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Treatment {
    Flag,
    Suppress,
    Throttle,
    Replay,
    /// Flagged, since sparing the write would make the loop send more calls.
    Outrun,
    /// Flagged, since no success can be made up for it.
    Unanswerable,
    /// Flagged, since another member of its batch has to be forwarded.
    Batched,
}

pub fn kind_of(trouble: &Trouble) -> IncidentKind {
    match trouble {
        Trouble::Noop(_) => IncidentKind::NoopLoop,
        Trouble::Failing(_) => IncidentKind::FailingLoop,
        Trouble::Versions { .. } => IncidentKind::VersionLoop,
        Trouble::Fight(_) => IncidentKind::Fight,
    }
}

impl Case<'_> {
    pub fn finding(&self, id: IncidentId) -> Finding {
        let Attempt { call, intent, .. } = self.attempt;
        let cause = self.cause();
        Finding {
            id,
            kind: kind_of(self.trouble),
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
            owner: self.dossier.state.as_ref().and_then(|state| state.owner.clone()),
            resolves_after: Some(self.period.saturating_mul(3).clamp(SHORTEST_QUIET, WATCH)),
        }
    }

    fn action(&self) -> String {
        let what = match self.treatment {
            Treatment::Suppress => "a success, without calling the cloud",
            Treatment::Throttle => "a throttle between real tries",
            Treatment::Replay => "the cloud's error between real tries",
            flagged => return format!("Every call is forwarded: {}.", self.excuse(flagged)),
        };
        match self.observing {
            false => format!("noopgate answers repeats with {what}."),
            true => format!(
                "Observing only. In enforce mode noopgate would answer repeats with {what}."
            ),
        }
    }

    fn excuse(&self, treatment: Treatment) -> String {
        let excuse = match (treatment, self.trouble) {
            (Treatment::Outrun, _) => {
                "even when paced, the client sends the cloud more calls if its write is spared"
            }
            (Treatment::Unanswerable, _) => "noopgate has no success to give for this request",
            (Treatment::Batched, _) => "another part of the same batch may change something",
            (_, Trouble::Noop(proof)) => {
                let failed: Vec<_> = proof.failed().map(|condition| condition.as_str()).collect();
                return format!("these conditions do not hold: {}", failed.join(", "));
            }
            (_, Trouble::Fight(_)) => "each one changes something",
            (_, Trouble::Failing(_)) => "only an identical create or update has its error replayed",
            (_, Trouble::Versions { identical: false }) => "each one holds something new",
            (_, Trouble::Versions { .. }) if self.attempt.intent.revision.is_none() => {
                "each one may make a resource that is wanted"
            }
            (_, Trouble::Versions { .. }) => {
                "throttling starts once the newest revision has been this one for `backoff.after`"
            }
        };
        excuse.into()
    }
}

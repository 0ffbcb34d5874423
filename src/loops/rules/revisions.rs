//! Writes that each leave a new revision behind.

use serde::{Deserialize, Serialize};

use super::{Attempt, LONGEST_PAUSE, ResourceHistory};
use crate::model::{Assignment, Time};

/// A person may well edit a policy half a dozen times in a row.
const VARIED_REVISIONS_OF_A_LOOP: u32 = 12;

/// A run of new revisions, whatever they hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Revisions {
    pub since: Time,
    pub latest: Time,
    count: u32,
    pub previous: Vec<Assignment>,
}

impl ResourceHistory {
    pub(super) fn note_revision(&mut self, attempt: &Attempt<'_>) {
        let now = attempt.now;
        let run = self.revisions.take().filter(|run| now.since(run.latest) <= LONGEST_PAUSE);
        self.revisions = Some(Box::new(Revisions {
            since: run.as_ref().map_or(now, |run| run.since),
            latest: now,
            count: run.map_or(1, |run| run.count.saturating_add(1)),
            previous: attempt.intent.sets.clone(),
        }));
    }

    /// The run of revisions that this write adds to, if it has gone on for too long.
    pub(super) fn piling_up(&self, attempt: &Attempt<'_>) -> Option<&Revisions> {
        let Attempt { intent, policy, now, .. } = *attempt;
        self.revisions.as_deref().filter(|run| {
            intent.revision.is_some()
                && run.count >= VARIED_REVISIONS_OF_A_LOOP
                && now.since(run.since) >= policy.backoff.after
                && now.since(run.latest) <= LONGEST_PAUSE
        })
    }
}

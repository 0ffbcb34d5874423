//! A write that the cloud keeps refusing.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Attempt, LONGEST_PAUSE, ResourceHistory};
use crate::model::{CloudError, Digest, ErrorClass, Time};
use crate::policy::LoopPolicy;

const TRIES_OF_A_LOOP: u32 = 3;
/// A person who tries out one value after another should not be taken for a loop.
const VARIED_TRIES_OF_A_LOOP: u32 = 5;

/// A run of errors with no success among them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// Of the latest error.
    pub code: SmolStr,
    pub status: u16,
    /// The error may go away without a change to the request, as a lack of quota does.
    #[serde(default)]
    pub may_pass: bool,
    /// These two count the requests that differed only in their values too.
    pub since: Time,
    pub tries: u32,
    /// Since when this very request has had this very error.
    pub(super) own_since: Time,
    own_tries: u32,
    pub(super) latest: Time,
}

impl Failure {
    /// Whether the same request fails each time, and not only ones like it.
    pub fn is_identical(&self) -> bool {
        self.own_tries >= TRIES_OF_A_LOOP
    }

    /// Whether the cloud accepted the write, and its operation then failed.
    pub fn is_of_operation(&self) -> bool {
        self.status < 400
    }

    pub fn mean_gap(&self) -> Duration {
        self.latest.since(self.since) / self.tries.saturating_sub(1).max(1)
    }

    pub(super) fn is_loop(&self, policy: &LoopPolicy) -> bool {
        (self.is_identical() || self.tries >= VARIED_TRIES_OF_A_LOOP)
            && self.latest.since(self.since) >= policy.backoff.after
    }
}

impl ResourceHistory {
    /// The failing loop that this write's latest rejection is part of.
    pub fn failing(&self, attempt: &Attempt<'_>) -> Option<&Failure> {
        let failure = self.write(attempt.intent.fingerprint)?.failure.as_deref()?;
        failure.is_loop(attempt.policy).then_some(failure)
    }

    pub(super) fn note_failure(&mut self, fingerprint: Digest, error: &CloudError, now: Time) {
        let Some(own) = self.write(fingerprint) else { return };
        let continues = |failure: &&Failure| now.since(failure.latest) <= LONGEST_PAUSE;
        let alike = self.writes.iter().filter(|write| write.is_like(own));
        let run = alike.filter_map(|write| write.failure.as_deref()).filter(continues);
        let run = run.max_by_key(|failure| failure.latest);
        let own_run = own.failure.as_deref().filter(continues);
        let failure = Failure {
            code: error.code.clone(),
            status: error.status,
            may_pass: error.class != ErrorClass::Invalid,
            since: run.map_or(now, |run| run.since),
            tries: run.map_or(1, |run| run.tries.saturating_add(1)),
            own_since: own_run
                .filter(|run| run.code == error.code)
                .map_or(now, |run| run.own_since),
            own_tries: own_run.map_or(1, |run| run.own_tries.saturating_add(1)),
            latest: now,
        };
        if let Some(write) = self.write_mut(fingerprint) {
            write.failure = Some(Box::new(failure));
        }
    }

    pub(super) fn note_failed_operation(&mut self, fingerprint: Digest, now: Time) {
        let (code, message) = (SmolStr::new_static("OperationFailed"), String::new());
        let error = CloudError { class: ErrorClass::Other, status: 200, code, message };
        self.note_failure(fingerprint, &error, now);
    }

    /// The write has succeeded. Says whether it, or one like it, had been failing.
    pub(super) fn clear_failures(&mut self, fingerprint: Digest) -> bool {
        let mut cleared = false;
        for index in 0..self.writes.len() {
            let other = &self.writes[index];
            if other.failure.is_some()
                && self.write(fingerprint).is_some_and(|it| it.is_like(other))
            {
                self.writes[index].failure = None;
                cleared = true;
            }
        }
        cleared
    }
}

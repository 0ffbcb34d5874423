//! Repeats that cannot be suppressed, and how seldom they may reach the cloud instead.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::proof::{Fit, Proof, Staleness};
use super::view_history::ViewHistory;
use super::write_history::WriteHistory;
use super::{Attempt, Related, ResourceHistory};
use crate::model::{Assignment, CloudError, Digest, ErrorClass, Hazard, Kind, Time};
use crate::policy::{LoopPolicy, OnUnproven};

/// Failures or revisions further apart than this are not one run.
const LONGEST_PAUSE: Duration = Duration::from_secs(2 * 3600);
const TRIES_OF_A_LOOP: u32 = 3;
/// A person who tries out one value after another should not be taken for a loop.
const VARIED_TRIES_OF_A_LOOP: u32 = 5;

/// A run of one validation error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub code: SmolStr,
    pub status: u16,
    /// Counting requests that differed only in their values.
    pub since: Time,
    pub tries: u32,
    /// Of this very request.
    own_since: Time,
    own_tries: u32,
    latest: Time,
}

impl Failure {
    /// Whether the same request fails each time, and not only ones like it.
    pub fn is_identical(&self) -> bool {
        self.own_tries >= TRIES_OF_A_LOOP
    }

    pub fn mean_gap(&self) -> Duration {
        self.latest.since(self.since) / self.tries.saturating_sub(1).max(1)
    }

    fn is_loop(&self, policy: &LoopPolicy) -> bool {
        (self.is_identical() || self.tries >= VARIED_TRIES_OF_A_LOOP)
            && self.latest.since(self.since) >= policy.backoff.after
    }
}

/// A run of new revisions, whatever they hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Revisions {
    pub since: Time,
    pub latest: Time,
    count: u32,
    pub previous: Vec<Assignment>,
}

impl ResourceHistory {
    /// The failing loop that this write's latest rejection is part of.
    pub fn failing(&self, attempt: &Attempt<'_>) -> Option<&Failure> {
        let failure = self.write(attempt.intent.fingerprint)?.failure.as_deref()?;
        failure.is_loop(attempt.policy).then_some(failure)
    }

    pub(super) fn note_rejection(&mut self, attempt: &Attempt<'_>, error: &CloudError) {
        let Attempt { intent, now, .. } = *attempt;
        let Some(own) = self.write(intent.fingerprint) else { return };
        let continues = |failure: &&Failure| {
            failure.code == error.code && now.since(failure.latest) <= LONGEST_PAUSE
        };
        let alike = self.writes.iter().filter(|write| write.is_like(own));
        let run = alike.filter_map(|write| write.failure.as_deref()).filter(continues);
        let run = run.max_by_key(|failure| failure.latest);
        let own_run = own.failure.as_deref().filter(continues);
        let failure = Failure {
            code: error.code.clone(),
            status: error.status,
            since: run.map_or(now, |run| run.since),
            tries: run.map_or(1, |run| run.tries.saturating_add(1)),
            own_since: own_run.map_or(now, |run| run.own_since),
            own_tries: own_run.map_or(1, |run| run.own_tries.saturating_add(1)),
            latest: now,
        };
        if let Some(write) = self.write_mut(intent.fingerprint) {
            write.repeats = 0;
            write.failure = (error.class == ErrorClass::Invalid).then(|| Box::new(failure));
        }
    }

    /// The write was accepted. Says whether it, or one like it, had been failing.
    pub(super) fn clear_failures(&mut self, fingerprint: Digest) -> bool {
        let mut cleared = false;
        for index in 0..self.writes.len() {
            let write = &self.writes[index];
            if write.failure.is_some() && self.write(fingerprint).is_some_and(|t| t.is_like(write))
            {
                self.writes[index].failure = None;
                cleared = true;
            }
        }
        cleared
    }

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
        self.revisions.as_deref().filter(|run| {
            attempt.intent.revision.is_some()
                && run.count >= VARIED_TRIES_OF_A_LOOP
                && attempt.now.since(run.latest) <= LONGEST_PAUSE
        })
    }

    /// Whether the cloud's last error may stand in for another try.
    pub(super) fn may_replay(
        &self,
        write: &WriteHistory,
        attempt: &Attempt<'_>,
        related: &Related,
    ) -> bool {
        let Some(failure) = &write.failure else { return false };
        let others = self.activity(|other| other.fingerprint != write.fingerprint).landed();
        let since = failure.own_since.max(others).max(related.landed_at).max(self.shifted_at);
        matches!(write.kind, Kind::Create | Kind::Update)
            && failure.is_identical()
            // A try since then may have had another answer.
            && failure.latest >= write.activity.landed()
            && wait(since, write.sent_at, attempt).is_some()
    }

    /// How long another identical revision has to wait. None does unless the newest is this one.
    pub(super) fn revision_wait(
        &self,
        write: &WriteHistory,
        attempt: &Attempt<'_>,
        related: &Related,
    ) -> Option<Duration> {
        let displaces = |other: &WriteHistory| {
            other.fingerprint != write.fingerprint && (other.revises || other.kind != Kind::Update)
        };
        let displaced = self.activity(displaces).landed().max(self.drifted_at);
        wait_after_success(write, displaced.max(related.disturbed_until), attempt)
    }

    /// How long a repeat that no read can vouch for has to wait, if the policy says so.
    pub(super) fn unproven_wait(
        &self,
        write: &WriteHistory,
        proof: &Proof,
        attempt: &Attempt<'_>,
        related: &Related,
    ) -> Option<Duration> {
        let Attempt { intent, policy, .. } = *attempt;
        let unprovable = match intent.obstacle.as_ref().map(|obstacle| obstacle.hazard) {
            // A lease has to be renewed on time, but a rollout is better put off.
            Some(Hazard::SideEffect | Hazard::Force) => intent.rolls,
            Some(_) => true,
            None => {
                use Staleness::{Old, Spent, Unread};
                proof.fit == Fit::Uncovered || matches!(proof.stale, Some(Unread | Old | Spent))
            }
        };
        let updates = write.kind == Kind::Update || (write.kind == Kind::Action && intent.rolls);
        let read_since = |view: &ViewHistory| view.read_at > write.sent_at;
        let repairs = proof.fit == Fit::Undone
            || (proof.declarative
                && proof.fit == Fit::Ignored
                && self.view_for(&attempt.call.client.name).is_some_and(read_since));
        if policy.unproven != OnUnproven::Throttle || !updates || !unprovable || repairs {
            return None;
        }
        let disturbed = self.rivalled_until(intent).max(related.disturbed_until);
        wait_after_success(write, disturbed.max(self.shifted_at), attempt)
    }
}

fn wait_after_success(
    write: &WriteHistory,
    disturbed: Time,
    attempt: &Attempt<'_>,
) -> Option<Duration> {
    let accepted = write.accepted_at == write.sent_at;
    wait(write.since.max(disturbed), write.sent_at, attempt).filter(|_| accepted)
}

/// What is left of the gap after the try at `tried`, in a loop undisturbed `since`.
fn wait(since: Time, tried: Time, attempt: &Attempt<'_>) -> Option<Duration> {
    let backoff = attempt.policy.backoff;
    let looped = tried.since(since);
    let due = tried + (looped / 5).min(backoff.max);
    (looped >= backoff.after && attempt.now < due).then(|| due.since(attempt.now))
}

//! With `unproven: throttle`: how seldom a repeat that cannot be suppressed may reach the cloud.

use std::time::Duration;

use super::proof::{Fit, Proof, Staleness};
use super::view_history::ViewHistory;
use super::write_history::WriteHistory;
use super::{Attempt, Related, ResourceHistory};
use crate::model::{Hazard, Kind, Time};
use crate::policy::OnUnproven;

impl ResourceHistory {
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
            && !failure.may_pass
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

    /// How long a repeat that no read can prove has to wait.
    pub(super) fn unproven_wait(
        &self,
        write: &WriteHistory,
        proof: &Proof,
        attempt: &Attempt<'_>,
        related: &Related,
    ) -> Option<Duration> {
        let Attempt { intent, .. } = *attempt;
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
        if !updates || !unprovable || repairs {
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
    let is_on = attempt.policy.unproven == OnUnproven::Throttle;
    (is_on && looped >= backoff.after && attempt.now < due).then(|| due.since(attempt.now))
}

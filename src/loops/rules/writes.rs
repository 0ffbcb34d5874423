//! What forwarded writes add to the history of a resource.

use super::activity::Activity;
use super::creation::Creation;
use super::resource_history::{WATCH, weight_of};
use super::write_history::{Acceptance, WriteHistory};
use super::{Attempt, ResourceHistory, push_bounded};
use crate::model::{Digest, ErrorClass, Kind, Outcome, Progress, Time, TraceRef};

const MOST_WRITES: usize = 24;
/// A larger create is not kept for comparison.
const HEAVIEST_CREATION: usize = 64 << 10;

/// One forwarding of one fingerprint.
#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub fingerprint: Digest,
    pub at: Time,
    pub trace: Option<TraceRef>,
}

impl ResourceHistory {
    /// The write is about to be forwarded. Says whether its scopes are due to be renewed.
    pub fn commit(&mut self, attempt: &Attempt<'_>) -> bool {
        let Attempt { call, intent, policy, now } = *attempt;
        let renew = self.renew(attempt);
        self.use_read(&call.client.name, intent.fingerprint);
        self.drop_idle_writes(now);
        match self.write_mut(intent.fingerprint) {
            Some(write) => write.recur(attempt),
            None => {
                let creates_resource = call.kind == Kind::Create && self.views.is_empty();
                let write = WriteHistory::new(attempt, creates_resource);
                let dropped =
                    push_bounded(&mut self.writes, MOST_WRITES, write, |write| write.used_at);
                dropped.into_iter().for_each(|write| self.dropped.absorb(write.activity));
            }
        }
        let calls = self.calls;
        self.calls = calls.wrapping_add(1);
        if let Some(write) = self.write_mut(intent.fingerprint) {
            write.client.clone_from(&call.client.name);
            (write.used_at, write.sent_at) = (now, now);
            write.activity.begin(now);
            write.trend.restart();
            write.probes = write.probes.saturating_add(std::mem::take(&mut write.probing).into());
            // The pass after the last confirmation is the first that pacing needs to know.
            if write.repeats + 1 >= policy.confirmations || write.failure.is_some() {
                write.pace(&call.client.name).forwarded(now, calls);
            }
        }
        renew
    }

    /// The forwarded write has ended. Says whether that ends a run of failures.
    pub fn finish(&mut self, attempt: &Attempt<'_>, sent: Sent, outcome: &Outcome) -> bool {
        let Attempt { call, intent, policy, now } = *attempt;
        self.expires_at = self.expires_at.max(now + policy.linger);
        self.activity_of(sent.fingerprint, true).end(outcome, now);
        match outcome {
            Outcome::NotSent | Outcome::Unknown => false,
            Outcome::Rejected(error) if error.class == ErrorClass::Throttled => false,
            Outcome::Rejected(error) => {
                self.take_back(sent.fingerprint);
                self.note_rejection(attempt, error);
                false
            }
            Outcome::Accepted(operation) => {
                let progress = operation.as_ref().map_or(Progress::Succeeded, |op| op.progress);
                let finished = (progress == Progress::Succeeded).then_some(now);
                if let Some(write) = self.write_mut(sent.fingerprint) {
                    let Sent { at: sent, trace, .. } = sent;
                    write.accept(Acceptance { sent, answered: now, finished, trace }, policy);
                }
                if progress == Progress::Failed {
                    self.take_back(sent.fingerprint);
                }
                let is_create = call.kind == Kind::Create && !intent.sets.is_empty();
                if intent.revision.is_some() {
                    self.note_revision(attempt);
                } else if is_create && weight_of(&intent.sets) <= HEAVIEST_CREATION {
                    let sets = intent.sets.clone();
                    self.creation = Some(Box::new(Creation { sets, unasked: None }));
                }
                self.clear_failures(sent.fingerprint)
            }
        }
    }

    /// `client` has polled the operation that the write began.
    pub fn polled(&mut self, client: &str, sent: Sent, progress: Progress, now: Time) {
        self.calls = self.calls.wrapping_add(1);
        self.expires_at = self.expires_at.max(now + WATCH);
        self.activity_of(sent.fingerprint, false).extend(now);
        let Some(write) = self.write_mut(sent.fingerprint) else { return };
        if let Some(pace) = write.paces.iter_mut().find(|pace| pace.client == client) {
            pace.polled_for = now.since(sent.at);
        }
        match progress {
            Progress::Running => {}
            Progress::Failed => self.take_back(sent.fingerprint),
            Progress::Succeeded => {
                let own = write.acceptances.iter_mut().find(|one| one.sent == sent.at);
                own.into_iter().for_each(|acceptance| acceptance.finished = Some(now));
            }
        }
    }

    /// The cloud has refused the write, so the client must hear its next answers too.
    fn take_back(&mut self, fingerprint: Digest) {
        if let Some(write) = self.write_mut(fingerprint) {
            write.drop_proof();
            write.accepted_at = Time::default();
        }
    }

    fn activity_of(&mut self, fingerprint: Digest, in_flight: bool) -> &mut Activity {
        let own = |write: &&mut WriteHistory| {
            write.fingerprint == fingerprint && (!in_flight || write.activity.is_in_flight())
        };
        self.writes.iter_mut().find(own).map_or(&mut self.dropped, |write| &mut write.activity)
    }

    fn drop_idle_writes(&mut self, now: Time) {
        for write in self.writes.extract_if(.., |write| now.since(write.used_at) > WATCH) {
            self.dropped.absorb(write.activity);
        }
        self.dropped.end_lost_calls(now);
    }
}

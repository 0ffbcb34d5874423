//! What forwarded writes do to a record.

use super::activity::Activity;
use super::creation::Creation;
use super::resource_history::{WATCH, weight_of};
use super::write_history::{Acceptance, WriteHistory};
use super::{Attempt, ResourceHistory, admit};
use crate::model::{Digest, ErrorClass, Kind, Outcome, Progress, Time, TraceRef};

const MOST_TRACKS: usize = 24;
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
        self.spend_reading(&call.client.name, intent.fingerprint);
        self.drop_idle_tracks(now);
        match self.track_mut(intent.fingerprint) {
            Some(track) => track.recur(attempt),
            None => {
                let founding = call.kind == Kind::Create && self.sights.is_empty();
                let track = WriteHistory::new(attempt, founding);
                let dropped = admit(&mut self.tracks, MOST_TRACKS, track, |track| track.used_at);
                dropped.into_iter().for_each(|track| self.dropped.absorb(track.activity));
            }
        }
        let calls = self.calls;
        self.calls = calls.wrapping_add(1);
        if let Some(track) = self.track_mut(intent.fingerprint) {
            track.client.clone_from(&call.client.name);
            (track.used_at, track.sent_at) = (now, now);
            track.activity.begin(now);
            track.trend.restart();
            track.probes = track.probes.saturating_add(std::mem::take(&mut track.probing).into());
            // The pass after the last confirmation is the first that pacing needs to know.
            if track.repeats + 1 >= policy.confirmations || track.failure.is_some() {
                track.pace(&call.client.name).forwarded(now, calls);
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
                if let Some(track) = self.track_mut(sent.fingerprint) {
                    let Sent { at: sent, trace, .. } = sent;
                    track.accept(Acceptance { sent, answered: now, finished, trace }, policy);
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
        let Some(track) = self.track_mut(sent.fingerprint) else { return };
        if let Some(pace) = track.paces.iter_mut().find(|pace| pace.client == client) {
            pace.polled_for = now.since(sent.at);
        }
        match progress {
            Progress::Running => {}
            Progress::Failed => self.take_back(sent.fingerprint),
            Progress::Succeeded => {
                let own = track.acceptances.iter_mut().find(|one| one.sent == sent.at);
                own.into_iter().for_each(|acceptance| acceptance.finished = Some(now));
            }
        }
    }

    /// The cloud has refused the write, so the client must hear its next answers too.
    fn take_back(&mut self, fingerprint: Digest) {
        if let Some(track) = self.track_mut(fingerprint) {
            track.drop_proof();
            track.accepted_at = Time::default();
        }
    }

    fn activity_of(&mut self, fingerprint: Digest, in_flight: bool) -> &mut Activity {
        let own = |track: &&mut WriteHistory| {
            track.fingerprint == fingerprint && (!in_flight || track.activity.is_in_flight())
        };
        self.tracks.iter_mut().find(own).map_or(&mut self.dropped, |track| &mut track.activity)
    }

    fn drop_idle_tracks(&mut self, now: Time) {
        for track in self.tracks.extract_if(.., |track| now.since(track.used_at) > WATCH) {
            self.dropped.absorb(track.activity);
        }
        self.dropped.write_off(now);
    }
}

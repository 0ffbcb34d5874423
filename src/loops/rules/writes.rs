//! What forwarded writes add to the history of a resource.

use super::activity::Activity;
use super::creation::Creation;
use super::failure::Failure;
use super::resource_history::{WATCH, weight_of};
use super::write_history::{Acceptance, WriteHistory};
use super::{Attempt, ResourceHistory, push_bounded};
use crate::model::{
    CloudError, Digest, ErrorClass, Health, Intent, Kind, Outcome, Progress, State, Time, TraceRef,
};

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

#[derive(Clone, Copy, Default)]
pub struct Committed {
    /// The resource's lists and ancestors are due to be told that it is still watched.
    pub renew: bool,
    pub is_repeat: bool,
}

/// What follows from the answer to a forwarded write.
#[derive(Default)]
pub struct Ended {
    /// The cloud answered otherwise than last time.
    pub is_news: bool,
    pub ends_failures: bool,
    /// The client's earlier loops that this write replaces, since it asks for other values.
    pub superseded: Vec<Digest>,
}

impl ResourceHistory {
    /// The write is about to be forwarded.
    pub fn commit(&mut self, attempt: &Attempt<'_>) -> Committed {
        let Attempt { call, intent, now, .. } = *attempt;
        let renew = self.renew(attempt);
        self.use_read(&call.client.name, intent.fingerprint);
        self.drop_idle_writes(now);
        let is_repeat = self.write(intent.fingerprint).is_some();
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
        self.calls_since_write = 0;
        if let Some(write) = self.write_mut(intent.fingerprint) {
            write.client.clone_from(&call.client.name);
            (write.used_at, write.sent_at) = (now, now);
            write.activity.begin(now);
            write.trend.restart();
            write.probes = write.probes.saturating_add(std::mem::take(&mut write.probing).into());
        }
        Committed { renew, is_repeat }
    }

    /// The forwarded write has ended. `error` is the cloud's, whether or not the write may land.
    pub fn finish(
        &mut self,
        attempt: &Attempt<'_>,
        sent: Sent,
        outcome: &Outcome,
        error: Option<&CloudError>,
    ) -> Ended {
        let (fingerprint, now) = (sent.fingerprint, attempt.now);
        self.expires_at = self.expires_at.max(now + attempt.policy.linger);
        self.activity_of(fingerprint, true).end(outcome, now);
        let code = |it: &Self| Some(it.write(fingerprint)?.failure.as_ref()?.code.clone());
        let (earlier, mut ended) = (code(self), Ended::default());
        match (outcome, error) {
            (Outcome::Accepted(operation), _) => {
                let progress = operation.as_ref().map_or(Progress::Succeeded, |it| it.progress);
                ended.superseded = self.superseded_by(attempt);
                ended.ends_failures = self.accept(attempt, sent, progress);
            }
            (_, Some(error)) => {
                if matches!(outcome, Outcome::Rejected(_)) && error.class != ErrorClass::Throttled {
                    self.take_back(fingerprint);
                }
                self.note_failure(fingerprint, error, now);
            }
            (_, None) => ended.is_news = true,
        }
        ended.is_news |= code(self) != earlier;
        ended
    }

    /// Says whether the acceptance ends a run of failures.
    fn accept(&mut self, attempt: &Attempt<'_>, sent: Sent, progress: Progress) -> bool {
        let Attempt { call, intent, policy, now, .. } = *attempt;
        if intent.revision.is_some() {
            self.note_revision(attempt);
        } else if call.kind == Kind::Create && !intent.sets.is_empty() {
            self.revisions = None;
            if weight_of(&intent.sets) <= HEAVIEST_CREATION {
                let sets = intent.sets.clone();
                self.creation = Some(Box::new(Creation { sets, unasked: None }));
            }
        }
        let Some(write) = self.write_mut(sent.fingerprint) else { return false };
        // An operation that keeps failing has to be seen to succeed, by a client that polls it.
        let awaits_poll = |it: &Failure| it.is_of_operation() && it.latest >= write.answered_at;
        let may_fail_again = write.failure.as_deref().is_some_and(awaits_poll);
        let acceptance = Acceptance {
            sent: sent.at,
            answered: now,
            finished: None,
            echo: None,
            trace: sent.trace,
        };
        write.accept(acceptance, policy);
        match progress {
            Progress::Running if !may_fail_again => self.clear_failures(sent.fingerprint),
            _ => self.note_progress(sent, progress, now),
        }
    }

    fn superseded_by(&self, attempt: &Attempt<'_>) -> Vec<Digest> {
        let Attempt { call, intent, .. } = *attempt;
        let is_new = self.write(intent.fingerprint).is_some_and(|write| !write.has_recurred());
        let is_superseded = |other: &&WriteHistory| {
            other.has_recurred()
                && (&other.client, &other.operation) == (&call.client.name, &call.operation)
                && other.contradicts(intent)
        };
        let others = self.writes.iter().filter(|_| is_new).filter(is_superseded);
        others.map(|other| other.fingerprint).collect()
    }

    /// The operation that the write began has been polled. Says whether that ends a run of failures.
    pub fn polled(&mut self, sent: Sent, progress: Progress, now: Time) -> bool {
        self.calls_since_write = self.calls_since_write.saturating_add(1);
        self.expires_at = self.expires_at.max(now + WATCH);
        self.activity_of(sent.fingerprint, false).extend(now);
        self.note_progress(sent, progress, now)
    }

    fn note_progress(&mut self, sent: Sent, progress: Progress, now: Time) -> bool {
        match progress {
            Progress::Running => false,
            Progress::Failed => {
                self.take_back(sent.fingerprint);
                self.note_failed_operation(sent.fingerprint, now);
                false
            }
            Progress::Succeeded => {
                let Some(write) = self.write_mut(sent.fingerprint) else { return false };
                let own = write.acceptances.iter_mut().find(|one| one.sent == sent.at);
                own.into_iter().for_each(|acceptance| acceptance.finished = Some(now));
                self.clear_failures(sent.fingerprint)
            }
        }
    }

    /// Whether the state in the cloud's answer to this write could show that it is ignored.
    pub fn wants_echo(&self, intent: &Intent) -> bool {
        let is_unmet = |write: &WriteHistory| write.fields.iter().any(|field| !field.matches);
        intent.obstacle.is_none()
            && self.write(intent.fingerprint).is_some_and(|it| it.has_recurred() && is_unmet(it))
    }

    /// The cloud's answer to the write's latest forwarding, or its operation, has shown `state`.
    pub fn echoed(&mut self, intent: &Intent, state: &State) {
        let Some(write) = self.write_mut(intent.fingerprint) else { return };
        let is_whole = intent.sets.iter().all(|set| state.covers(set, &intent.version));
        let echo = (is_whole && state.health == Health::Settled).then(|| write.values_in(state));
        for acceptance in &mut write.acceptances {
            // One answer that differs shows that the write is not always ignored.
            if acceptance.sent == write.accepted_at || acceptance.echo != echo {
                acceptance.echo = echo.filter(|_| acceptance.sent == write.accepted_at);
            }
        }
    }

    /// The cloud has refused the write, so the client must hear its next answers too.
    fn take_back(&mut self, fingerprint: Digest) {
        if let Some(write) = self.write_mut(fingerprint) {
            write.drop_proof();
            (write.accepted_at, write.repeats) = (Time::default(), 0);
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

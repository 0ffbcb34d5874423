//! What kind of loop a write is part of, if any, and what to do about it.

use std::time::Duration;

use super::activity::Activity;
use super::track::Track;
use super::{Condition, Contest, Failure, Ledger, Listed, Marks, Pacing, Proof};
use crate::model::{Call, Intent, Kind, Reach, Time, TraceRef, Write};
use crate::policy::LoopPolicy;

/// So many repeats are a loop however quickly they came.
const REPEATS_OF_A_BURST: u32 = 8;

/// One member of a write, at one moment.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub call: &'a Call,
    pub intent: &'a Intent,
    pub policy: &'a LoopPolicy,
    pub now: Time,
}

/// What other records say that bears on a write.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub listed: Vec<Listed>,
    /// Until when a write to a relative, or a loss of records, may have changed what it sets.
    pub(super) disturbed_until: Time,
    /// The same, without the writes that were rejected.
    pub(super) landed_at: Time,
    pub(super) removed_at: Time,
}

#[derive(Clone, Debug)]
pub struct Ruling {
    pub remedy: Remedy,
    pub pacing: Pacing,
    pub trouble: Option<Trouble>,
    pub since: Time,
    /// The writes that the cloud has accepted since then.
    pub repeats: u32,
    /// The time that the loop took to come round.
    pub period: Duration,
    /// Differs once the record has more to say about the cause.
    pub insight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    Forward(&'static str),
    /// A proven write that is forwarded to test its proof.
    Probe,
    Suppress,
    /// `honoured`: the cloud has just let the write's credential read the resource.
    Replay {
        honoured: bool,
    },
    Throttle(Duration),
}

#[derive(Clone, Debug)]
pub enum Trouble {
    Noop(Proof),
    Failing(Failure),
    /// Each write makes a new revision, or a new resource.
    Versions {
        identical: bool,
    },
    Fight(Contest),
}

impl Remedy {
    /// Whether the write is answered without the cloud.
    pub fn spares(self) -> bool {
        !matches!(self, Self::Forward(_) | Self::Probe)
    }
}

impl Surroundings {
    pub fn add_loss(&mut self, forgotten_at: Time) {
        self.disturbed_until = self.disturbed_until.max(forgotten_at);
        self.landed_at = self.landed_at.max(forgotten_at);
    }

    pub fn add_own_marks(&mut self, marks: &Marks, write: &Write, intent: &Intent) {
        self.add_ancestor_marks(marks, write);
        self.add(marks.below(write.fingerprint, intent.reach));
        self.removed_at = marks.removed_at();
    }

    pub fn add_ancestor_marks(&mut self, marks: &Marks, write: &Write) {
        self.add(marks.linked(write.fingerprint));
    }

    pub fn add_ancestor(&mut self, ancestor: &Ledger, write: &Write, intent: &Intent) {
        self.add(ancestor.activity(|track| {
            // Its descendants came into being with it or after it.
            !track.has_founded()
                && (track.spreads || intent.reach == Reach::Everything)
                && write.intents.iter().all(|member| member.fingerprint != track.fingerprint)
        }));
    }

    fn add(&mut self, activity: Activity) {
        self.disturbed_until = self.disturbed_until.max(activity.until());
        self.landed_at = self.landed_at.max(activity.landed());
    }
}

impl Ruling {
    const NEW: Ruling = Ruling {
        remedy: Remedy::Forward("new"),
        pacing: Pacing::NONE,
        trouble: None,
        since: Time(0),
        repeats: 0,
        period: Duration::ZERO,
        insight: 0,
    };
}

impl Ledger {
    /// Whether [`Ledger::judge`] could have anything to say. Most writes stop here.
    pub fn knows(&self, intent: &Intent) -> bool {
        intent.revision.is_some() || self.track(intent.fingerprint).is_some()
    }

    /// `waived` is a condition to leave out, so that tests can show that it is needed.
    pub fn judge(
        &mut self,
        attempt: &Attempt<'_>,
        near: &Surroundings,
        waived: Option<Condition>,
    ) -> Ruling {
        let Attempt { call, intent, policy, now } = *attempt;
        let contest = self.swing(attempt, near);
        let mut ruling = Ruling { insight: self.insight(&call.client.name), ..Ruling::NEW };
        if let Some(track) = self.track(intent.fingerprint) {
            (ruling.remedy, ruling.trouble) = self.weigh(track, attempt, near, waived);
            (ruling.since, ruling.period) = (track.since, now.since(track.used_at));
            ruling.repeats = track.repeats;
        }
        if let Some(contest) = contest.filter(|_| !ruling.remedy.spares()) {
            (ruling.since, ruling.period) = (contest.since, contest.cycle);
            ruling.trouble = Some(Trouble::Fight(contest));
        } else if let (None, Some(run)) = (&ruling.trouble, self.piling_up(attempt)) {
            (ruling.since, ruling.period) = (run.since, now.since(run.latest));
            ruling.trouble = Some(Trouble::Versions { identical: false });
        }
        let calls = self.calls;
        let Some(track) = self.track_mut(intent.fingerprint) else { return ruling };
        // Those that come while a probe is in flight are forwarded too, but widen no gap.
        track.probing = ruling.remedy == Remedy::Probe && track.sent_at == track.accepted_at;
        if ruling.remedy.spares() {
            let success = ruling.remedy == Remedy::Suppress;
            let pace = track.pace(&call.client.name);
            ruling.pacing = pace.plan(success, policy.pace.max_delay, now, calls);
        }
        ruling
    }

    /// Acts on a ruling that spares the cloud. `None` if the record no longer supports it.
    pub fn spare(
        &mut self,
        attempt: &Attempt<'_>,
        near: &Surroundings,
        ruling: &Ruling,
        waived: Option<Condition>,
    ) -> Option<Spared> {
        let Attempt { call, intent, now, .. } = *attempt;
        let (remedy, _) = self.weigh(self.track(intent.fingerprint)?, attempt, near, waived);
        if std::mem::discriminant(&remedy) != std::mem::discriminant(&ruling.remedy) {
            return None;
        }
        let renew = self.renew(attempt);
        self.spend_reading(&call.client.name, intent.fingerprint);
        let calls = self.calls;
        let track = self.track_mut(intent.fingerprint)?;
        track.recur(attempt);
        track.pace(&call.client.name).answered(ruling.pacing, now, calls);
        Some(Spared { proved_by: track.proved_by(), renew })
    }

    fn weigh(
        &self,
        track: &Track,
        attempt: &Attempt<'_>,
        near: &Surroundings,
        waived: Option<Condition>,
    ) -> (Remedy, Option<Trouble>) {
        let Attempt { call, intent, policy, now } = *attempt;
        if let Some(failure) = &track.failure {
            // A real try is reported when it has failed again.
            if !self.may_replay(track, attempt, near) {
                return (Remedy::Forward("failing"), None);
            }
            let remedy = Remedy::Replay { honoured: self.has_honoured(attempt) };
            return (remedy, Some(Trouble::Failing(Failure::clone(failure))));
        }
        let looped = now.since(track.since);
        let repeating = track.repeats > policy.confirmations
            && (looped >= policy.settle || track.repeats >= REPEATS_OF_A_BURST);
        let versions = Trouble::Versions { identical: true };
        if intent.revision.is_some() {
            let wait = self.revision_wait(track, attempt, near).filter(|_| repeating);
            let remedy = wait.map_or(Remedy::Forward("new_revision"), Remedy::Throttle);
            return (remedy, repeating.then_some(versions));
        }
        if call.kind == Kind::Create && intent.sets.is_empty() {
            // Each may make one more of many like resources, which takes a while.
            let leaking = track.repeats >= REPEATS_OF_A_BURST && looped >= policy.backoff.after;
            return (Remedy::Forward(Condition::Declarative.reason()), leaking.then_some(versions));
        }

        let proof = self.prove(track, attempt, near);
        let wait = || self.unproven_wait(track, &proof, attempt, near).filter(|_| repeating);
        let remedy = match proof.failed().find(|&condition| Some(condition) != waived) {
            None => Remedy::Suppress,
            Some(Condition::NoProbeDue) => Remedy::Probe,
            Some(failed) => wait().map_or(Remedy::Forward(failed.reason()), Remedy::Throttle),
        };
        let confirmed = proof.holds(Condition::Repeated) && track.repeats > 0;
        (remedy, (repeating || confirmed || remedy.spares()).then_some(Trouble::Noop(proof)))
    }

    fn insight(&self, client: &str) -> usize {
        self.sight_for(client).map_or(0, |sight| {
            sight.moving.len() + sight.state.iter().chain(&sight.respelled).count()
        })
    }
}

/// What follows from answering a write without the cloud.
pub struct Spared {
    pub proved_by: Vec<TraceRef>,
    /// The resource's scopes are due to be renewed.
    pub renew: bool,
}

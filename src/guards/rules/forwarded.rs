//! How a forwarded change moves its cluster's record, from its commit to the end of its operation.

use std::time::Duration;

use super::pool::{Pool, Roll};
use super::{AcceptedUpdate, Change, Cluster, Proposal};
use crate::model::{Digest, Outcome, Phase, Progress, Time};
use crate::policy::GuardPolicy;

/// Deletes beyond the budget are counted only up to this number.
const MOST_EXCESS_DELETES: usize = 256;
/// The same rollout, sent again within this long, is not a new one.
const REPEATS_WITHIN: Duration = Duration::from_secs(60);

/// What became of a forwarded change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteEnd {
    Done,
    /// It was accepted, and is still under way.
    Started,
    /// It is certain that nothing happened.
    Refused,
    Unknown,
}

impl From<&Outcome> for WriteEnd {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Accepted(operation) => match operation.as_ref().map(|it| it.progress) {
                None | Some(Progress::Succeeded) => Self::Done,
                Some(Progress::Running) => Self::Started,
                Some(Progress::Failed) => Self::Refused,
            },
            Outcome::Rejected(_) | Outcome::NotSent => Self::Refused,
            Outcome::Unknown => Self::Unknown,
        }
    }
}

impl WriteEnd {
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Done | Self::Started)
    }
}

impl Cluster {
    /// Records a change as it is forwarded, so that a concurrent one sees it. A repeat adds nothing.
    pub(super) fn begin(&mut self, proposal: &Proposal, policy: &GuardPolicy, now: Time) {
        let name = proposal.pool();
        match &proposal.change {
            Change::CreatePool { .. } if !self.pools.get(name).is_some_and(Pool::is_staying) => {
                self.add_pool(proposal, now);
            }
            Change::UpdatePool { wanted, rolls: true } if let Some(pool) = self.pool_mut(name) => {
                let moves = |from: &_| wanted.version.as_ref().is_some_and(|to| to != from);
                let from = pool.version().cloned().filter(moves);
                pool.roll.get_or_insert(Roll { began: now, answered: false, from });
                pool.begin_resize(wanted, now);
            }
            Change::UpdatePool { wanted, .. } if let Some(pool) = self.pool_mut(name) => {
                pool.begin_resize(wanted, now);
            }
            Change::DeletePool { .. } if let Some(pool) = self.pool_mut(name) => {
                pool.deleted.get_or_insert(now);
            }
            Change::DeleteMachines => {
                let most = policy.machine_deletes.max.saturating_add(MOST_EXCESS_DELETES);
                for machine in &proposal.subjects {
                    self.machine_deletes.entry(machine.id.clone()).or_insert(now);
                    if self.machine_deletes.len() > most {
                        self.replace_machine(Time(u64::MAX));
                    }
                }
            }
            Change::DeleteResource if !self.is_being_deleted(now) => self.deleted = Some(now),
            Change::Edit(edit) => {
                self.slots.extend(edit.turn.iter().map(|turn| (name.into(), turn.slot(now))));
            }
            _ => {}
        }
        self.tidy(policy, now);
    }

    fn add_pool(&mut self, proposal: &Proposal, now: Time) {
        let (made, made_by) = (Some(now), Some(proposal.sender.client.clone()));
        let siblings = self.starting_pools(now);
        if let Some(pool) = self.pool_mut(proposal.pool()) {
            *pool = Pool { made, made_by, starting: true, siblings, ..Pool::default() };
        }
    }

    /// Confirms or takes back what [`Cluster::submit`] recorded at `began`.
    pub fn end(
        &mut self,
        proposal: &Proposal,
        began: Time,
        ending: WriteEnd,
        policy: &GuardPolicy,
        now: Time,
    ) {
        if ending == WriteEnd::Refused {
            self.take_back(proposal, began, now);
            let was_only_asked_for = |it: &Pool| it.made == Some(began) && it.shown.is_none();
            return self
                .pools
                .retain(|name, it| name != proposal.pool() || !was_only_asked_for(it));
        }
        // An identical request may have been refused meanwhile, which took the record of it back.
        self.begin(proposal, policy, began);
        let (name, is_accepted) = (proposal.pool(), ending.is_accepted());
        match &proposal.change {
            Change::CreateResource if is_accepted => {
                self.forget();
                self.deleted = None;
            }
            Change::DeleteResource if is_accepted => self.forget(),
            Change::CreatePool { may_update } if is_accepted => {
                // The cloud took the name, so the pool that had it is gone.
                let is_earlier = |it: &Pool| it.was_ready && it.made < Some(began);
                if !may_update && self.pools.get(name).is_some_and(is_earlier) {
                    self.holds.retain(|_, hold| hold.proposal.pool() != name);
                    self.add_pool(proposal, began);
                }
                if let Some(pool) = self.pools.get_mut(name).filter(|_| ending == WriteEnd::Done) {
                    pool.starting = false;
                }
            }
            Change::UpdatePool { wanted, .. } if let Some(pool) = self.pools.get_mut(name) => {
                pool.roll.iter_mut().for_each(|roll| roll.answered = true);
                if is_accepted && pool.resizing.as_ref().is_some_and(|it| it.at == began) {
                    // The pool counts again only once a read shows it at rest.
                    pool.shown.iter_mut().for_each(|shown| shown.phase = Some(Phase::Busy));
                }
                if ending == WriteEnd::Done {
                    pool.finish_resize(wanted, began, now);
                }
            }
            _ => {}
        }
    }

    /// A poll has shown the end of the operation of a change that was forwarded at `began`.
    pub fn end_operation(&mut self, proposal: &Proposal, began: Time, succeeded: bool, now: Time) {
        match (&proposal.change, self.pools.get_mut(proposal.pool())) {
            _ if !succeeded => self.take_back(proposal, began, now),
            (Change::UpdatePool { wanted, .. }, Some(pool)) => {
                pool.finish_resize(wanted, began, now)
            }
            _ => {}
        }
    }

    fn take_back(&mut self, proposal: &Proposal, began: Time, now: Time) {
        self.deleted.take_if(|at| *at == began);
        self.machine_deletes.retain(|id, at| {
            *at != began || !proposal.subjects.iter().any(|machine| machine.id == *id)
        });
        if let Some(pool) = self.pools.get_mut(proposal.pool()) {
            pool.deleted.take_if(|at| *at == began);
            pool.roll.take_if(|roll| roll.began == began);
            pool.fail_resize(began, now);
            if pool.shown.is_some() {
                pool.made.take_if(|at| *at == began);
            }
        }
    }

    /// A machine that was made at `born` is running, so one that went before that is no loss.
    pub fn replace_machine(&mut self, born: Time) {
        let earlier = self.machine_deletes.iter().filter(|(_, at)| **at <= born);
        if let Some(oldest) = earlier.min_by_key(|(_, at)| **at).map(|(id, _)| id.clone()) {
            self.machine_deletes.remove(&oldest);
        }
    }

    /// The pool's latest update, if it was this very request and was accepted a moment ago.
    pub fn repeated_update(
        &self,
        pool: &str,
        request: Digest,
        now: Time,
    ) -> Option<&AcceptedUpdate> {
        let last = self.pools.get(pool)?.last_update.as_ref();
        last.filter(|last| last.fingerprint == request && now.since(last.at) < REPEATS_WITHIN)
    }

    pub fn note_update(&mut self, pool: &str, update: Option<AcceptedUpdate>) {
        self.pools.get_mut(pool).into_iter().for_each(|pool| pool.last_update = update.clone());
    }
}

//! Weighs a proposal against the guards and the operators' directives, and keeps the holds.

use std::mem::discriminant;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::pool::{LAG, Pool};
use super::replacement::Replacement;
use super::{
    Attribution, Breach, Change, Cluster, Directive, Directives, Proposal, admission, clients,
    machines, removal, rollouts,
};
use crate::model::{IncidentId, Time};
use crate::policy::{Mode, Policy};

/// Past this many in one cluster, the oldest that a retry would raise again makes room.
const MOST_HOLDS: usize = 256;

/// A client's hold lists at most this many of its writes.
pub const MOST_LISTED: usize = 500;

/// A refused change. It stays until it is safe, goes through, or is given up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub proposal: Proposal,
    pub breaches: Vec<Breach>,
    pub since: Time,
    /// It lets this change through once, or a client's changes for as long as it lasts.
    pub approval: Option<Directive>,
}

/// All that a ruling depends on, besides the cluster.
#[derive(Clone, Copy)]
pub struct RuleContext<'r> {
    pub policy: &'r Policy,
    pub directives: &'r Directives,
    pub now: Time,
}

#[derive(Clone, Debug, Default)]
pub struct Ruling {
    /// Those that no approval covers.
    pub breaches: Vec<Breach>,
    /// The approval without which the change would be held.
    pub excused_by: Option<Attribution>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Records a hold, and nothing else.
    Ask,
    /// Records a hold, or else the change as forwarded.
    Commit,
    /// Records the change as forwarded, whatever the ruling.
    Observe,
}

#[derive(Clone, Debug)]
pub struct Submission {
    pub ruling: Ruling,
    /// The change's hold as it was before.
    pub earlier: Option<Hold>,
    pub hold: Option<Hold>,
}

impl From<Mode> for Stage {
    fn from(mode: Mode) -> Self {
        if mode == Mode::Enforce { Self::Commit } else { Self::Observe }
    }
}

impl Hold {
    /// An approval that is in force stays as it is.
    pub fn approve(&mut self, given: &Attribution, lasts: Duration) -> &Directive {
        let Proposal { cluster, subjects, change, .. } = &self.proposal;
        let new =
            Directive { until: given.at + lasts, given: given.clone(), ..Directive::default() };
        let resource = if let [only] = &subjects[..] { Some(only.id.clone()) } else { None };
        self.approval.take_if(|approval| approval.until <= given.at);
        self.approval.get_or_insert(match change.is_about_client() {
            true => Directive { client: Some(cluster.name.to_string()), ..new },
            false => Directive { cluster: cluster.name.to_string(), resource, ..new },
        })
    }

    pub fn is_approved(&self, now: Time) -> bool {
        self.approval.as_ref().is_some_and(|approval| now < approval.until)
    }

    /// Such a hold rests on pools that were new when it began, so a retry alone could not raise it
    /// again. It is never given up.
    pub fn awaits_capacity(&self) -> bool {
        self.breaches.iter().any(Breach::awaits_capacity)
    }
}

impl Ruling {
    pub fn holds(&self) -> bool {
        self.breaches.iter().any(|breach| breach.holds)
    }
}

impl Cluster {
    /// The id of the delete's hold. It was made with the key of its day, which may have changed.
    pub fn hold_of_delete(&self, delete: &Proposal) -> Option<&IncidentId> {
        let is_same = |held: &Proposal| {
            let ids =
                |it: &Proposal| it.subjects.iter().map(|it| it.id.clone()).collect::<Vec<_>>();
            discriminant(&held.change) == discriminant(&delete.change) && ids(held) == ids(delete)
        };
        let has_one_form = delete.change.is_delete() && delete.change != Change::DeleteUnknown;
        self.holds
            .iter()
            .find(|(_, hold)| has_one_form && is_same(&hold.proposal))
            .map(|(id, _)| id)
    }

    pub fn drop_revoked_approvals(&mut self, directives: &Directives) {
        for hold in self.holds.values_mut() {
            hold.approval.take_if(|approval| directives.has_ended(approval));
        }
    }

    /// `id` is the proposal's `held_change` incident.
    pub fn submit(
        &mut self,
        id: &IncidentId,
        proposal: &Proposal,
        rules: RuleContext<'_>,
        stage: Stage,
    ) -> Submission {
        self.tidy(&rules.policy.guards, rules.now);
        self.drop_revoked_approvals(rules.directives);
        let ruling = self.rule(id, proposal, rules);
        let earlier = self.holds.get(id).cloned();
        if ruling.holds() && stage != Stage::Observe {
            let hold = Hold {
                proposal: proposal_to_keep(proposal, earlier.as_ref()),
                breaches: ruling.breaches.clone(),
                since: earlier.as_ref().map_or(rules.now, |hold| hold.since),
                approval: None,
            };
            self.keep(id, hold);
        } else if stage != Stage::Ask {
            let approval = self.holds.get_mut(id).and_then(|hold| hold.approval.as_mut());
            match (approval, &proposal.change) {
                // The API server asks again when its update meets a conflict.
                (Some(approval), Change::Edit(_)) => {
                    approval.until = approval.until.min(rules.now + LAG)
                }
                (Some(_), change) if change.is_about_client() => {}
                _ => drop(self.holds.remove(id)),
            }
            self.begin(proposal, &rules.policy.guards, rules.now);
        }
        Submission { ruling, earlier, hold: self.holds.get(id).cloned() }
    }

    pub fn keep(&mut self, id: &IncidentId, hold: Hold) {
        if self.holds.len() >= MOST_HOLDS && !self.holds.contains_key(id) {
            let spare = self.holds.iter().filter(|(_, hold)| !hold.awaits_capacity());
            let oldest = spare.min_by_key(|(_, hold)| (hold.approval.is_some(), hold.since));
            if let Some(oldest) = oldest.map(|(id, _)| id.clone()) {
                self.holds.remove(&oldest);
            }
        }
        self.holds.insert(id.clone(), hold);
    }

    pub fn rule(&self, id: &IncidentId, proposal: &Proposal, rules: RuleContext<'_>) -> Ruling {
        let RuleContext { policy, directives, now } = rules;
        let protected = policy.protects(&proposal.cluster.name);
        let hold = self.holds.get(id);
        let freeze = directives.freezes_of(proposal, now).max_by_key(|freeze| freeze.given.at);
        let (mut found, disrupts) = self.breaches(proposal, hold, policy, now);
        found.extend(freeze.filter(|_| disrupts).map(Directive::as_freeze));

        let mut ruling = Ruling::default();
        for breach in found.into_iter().filter_map(|it| it.weighed(&policy.guards, protected)) {
            let own =
                hold.iter().flat_map(|it| &it.approval).filter(|it| !directives.has_ended(it));
            let mut approvals =
                own.chain(directives.approvals.iter().filter(|it| it.covers(proposal)));
            match approvals.find(|approval| approval.excuses(breach.guard, freeze, now)) {
                Some(approval) if breach.holds => ruling.excused_by = Some(approval.given.clone()),
                Some(_) => {}
                None => ruling.breaches.push(breach),
            }
        }
        ruling
    }

    /// Whether a retry would pass with no approval.
    pub fn has_become_safe(&self, id: &IncidentId, hold: &Hold, rules: RuleContext<'_>) -> bool {
        // Only a retry can tell how the other deployments are doing.
        let is_stale = matches!(&hold.proposal.change, Change::Edit(edit) if edit.turn.is_some());
        let ruling = self.rule(id, &hold.proposal, rules);
        !is_stale && !ruling.holds() && ruling.excused_by.is_none()
    }

    /// What the guards object to, and whether the change is one that a freeze stops.
    fn breaches(
        &self,
        proposal: &Proposal,
        hold: Option<&Hold>,
        policy: &Policy,
        now: Time,
    ) -> (Vec<Breach>, bool) {
        let (guards, name) = (&policy.guards, &proposal.subject().name);
        let unknown = Pool::default();
        let pool = self.pools.get(proposal.pool()).unwrap_or(&unknown);
        match &proposal.change {
            Change::CreatePool { may_update } => {
                (Vec::new(), *may_update && !self.lacks_pool(proposal.pool()))
            }
            Change::UpdatePool { wanted, rolls } => {
                let found =
                    rollouts::judge_update(self, name, pool, wanted, *rolls, &guards.rollouts);
                (found, *rolls || (wanted.empties() && pool.nodes() != Some(0)))
            }
            Change::UnreadableUpdate => (vec![rollouts::unreadable()], true),
            Change::DeletePool { drain, drain_advice } => {
                let window = guards.replacement.window;
                let replacement = Replacement::of(self, pool, proposal, hold, window, now);
                if !pool.is_staying() || self.is_being_deleted(now) || replacement.is_rollback() {
                    return (Vec::new(), false);
                }
                let found = [
                    replacement.judge(&guards.replacement),
                    removal::judge_drain(&replacement, *drain, drain_advice.as_deref()),
                ];
                (found.into_iter().flatten().collect(), true)
            }
            Change::DeleteMachines => {
                let found = machines::judge(self, &proposal.subjects, &guards.machine_deletes, now);
                (Vec::from_iter(found), false)
            }
            Change::DeleteUnknown => (vec![machines::unknown()], false),
            Change::CreateResource => (Vec::new(), false),
            Change::DeleteResource if self.is_being_deleted(now) => (Vec::new(), false),
            Change::DeleteResource => {
                let is_protected = policy.protects(&proposal.cluster.name);
                (Vec::from_iter(is_protected.then(removal::protected_delete)), true)
            }
            Change::MassDelete => (vec![clients::too_many_deletes(&guards.mass_deletes)], false),
            Change::FrozenWrite => (Vec::new(), true),
            Change::Edit(edit) => admission::judge(self, name, edit, &guards.rollouts, now),
        }
    }
}

/// A client's hold collects what its writes are about.
fn proposal_to_keep(new: &Proposal, earlier: Option<&Hold>) -> Proposal {
    let Some(earlier) = earlier.filter(|_| new.change.is_about_client()) else {
        return new.clone();
    };
    let mut kept = earlier.proposal.clone();
    kept.subjects
        .extend(new.subjects.iter().filter(|it| !earlier.proposal.subjects.contains(it)).cloned());
    kept.subjects.truncate(MOST_LISTED);
    kept
}

//! Flags the machines that reads show as off, once they have been so for too long.

use std::collections::HashSet;

use smol_str::SmolStr;

use super::{Guards, explain};
use crate::context::Context;
use crate::guards::rules::{DeadMachine, Machine, Subject, Symptom, complete_lists};
use crate::model::{Controller, Observation, ResourceId, Target};
use crate::policy::Policy;

const MOST_DEAD_MACHINES: usize = 10_000;

pub(super) struct WatchedMachine {
    found: DeadMachine,
    /// Only this account's lists would show it. Some clouds' ids name no account.
    account: SmolStr,
    lists: Vec<ResourceId>,
    flagged: bool,
}

impl Guards {
    pub(super) fn see_dead_machine(
        &self,
        cx: &Context<'_>,
        target: &Target,
        machine: Machine,
        always_on: bool,
    ) {
        // In most clouds, stopping a machine that belongs to no cluster is an everyday thing.
        let is_node = always_on
            || machine.cluster(cx.policy).is_some()
            || [Controller::Rancher, Controller::ClusterApi, Controller::Gardener]
                .contains(&cx.call.controller);
        let fits = || self.dead.len() < MOST_DEAD_MACHINES || self.dead.contains_key(&target.id);
        let Some(since) = machine.dead_since.filter(|_| is_node && fits()) else { return };
        let subject = Subject { id: target.id.to_string(), name: machine.name };
        let found = DeadMachine { subject, symptom: Symptom::Off, since, seen_by: cx.call.into() };
        let flagged = self.flag_if_stalled(&found, cx.policy);
        let (account, lists) = (cx.call.account.clone(), target.lists.clone());
        self.dead.insert(target.id.clone(), WatchedMachine { found, account, lists, flagged });
    }

    fn flag_if_stalled(&self, found: &DeadMachine, policy: &Policy) -> bool {
        // Another replica may have seen it come back.
        let is_back = |machine: &Machine| machine.dead_since.is_none().then_some(());
        let is_due = found.is_stalled(&policy.guards.stalled_repair, self.services.clock.now());
        if is_due && self.peek(&found.subject.id, is_back).is_none() {
            self.services.reporter.open(explain::stalled_repair(found, &self.services.key));
        }
        is_due
    }

    pub(super) fn close_repair(&self, id: &ResourceId) {
        self.dead.remove(id);
        self.services.reporter.resolve(&DeadMachine::incident(&self.services.key, id.as_str()));
    }

    pub(super) fn unlisted_dead_machines(
        &self,
        account: &str,
        observation: &Observation,
    ) -> Vec<ResourceId> {
        let mut unlisted = Vec::new();
        for listing in complete_lists(observation).filter(|_| !self.dead.is_empty()) {
            let shown: HashSet<_> = observation.shown.iter().map(|it| &it.target.id).collect();
            let dead = self.dead.iter().filter(|it| it.account == account);
            let dead = dead.filter(|it| it.lists.contains(&listing.scope));
            unlisted.extend(dead.map(|it| it.key().clone()).filter(|id| !shown.contains(id)));
        }
        unlisted
    }

    /// Few controllers read a dead machine again, so a timer has to notice it.
    pub(super) fn flag_dead_machines(&self, policy: &Policy) {
        for mut dead in self.dead.iter_mut().filter(|dead| !dead.flagged) {
            dead.flagged = self.flag_if_stalled(&dead.found, policy);
        }
    }

    /// Forgets the machines whose incidents have gone quiet.
    pub(super) fn sweep_dead_machines(&self) {
        self.dead.retain(|id, dead| {
            let incident = DeadMachine::incident(&self.services.key, id.as_str());
            !dead.flagged
                || self.services.reporter.incident(&incident).is_some_and(|it| it.is_open())
        });
    }
}

//! Flags the machines that reads show as off, once they have been so for too long.

use std::collections::HashSet;

use smol_str::SmolStr;

use super::Guards;
use super::observe::complete_lists;
use crate::context::Context;
use crate::guards::rules::{Casualty, Machine, Subject, Symptom};
use crate::model::{Controller, Observation, ResourceId, Target};
use crate::policy::Policy;

const MOST_DEAD_MACHINES: usize = 10_000;

pub(super) struct DeadMachine {
    casualty: Casualty,
    /// Whose lists would show it. Some clouds' ids hold no account.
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
        let casualty = Casualty { subject, symptom: Symptom::Off, since, witness: cx.call.into() };
        let flagged =
            casualty.is_stalled(&cx.policy.guards.stalled_repair, self.services.clock.now());
        if flagged {
            self.services.reporter.open(casualty.finding(&self.services.key));
        }
        let (account, lists) = (cx.call.account.clone(), target.lists.clone());
        self.dead.insert(target.id.clone(), DeadMachine { casualty, account, lists, flagged });
    }

    pub(super) fn close_repair(&self, id: &ResourceId) {
        self.dead.remove(id);
        self.services.reporter.resolve(&Casualty::incident(&self.services.key, id.as_str()));
    }

    pub(super) fn unlisted_dead_machines(
        &self,
        account: &str,
        observation: &Observation,
    ) -> Vec<ResourceId> {
        let mut unlisted = Vec::new();
        for listing in complete_lists(observation).filter(|_| !self.dead.is_empty()) {
            let shown: HashSet<_> = observation.shown.iter().map(|it| &it.target.id).collect();
            let dead = self
                .dead
                .iter()
                .filter(|it| it.account == account && it.lists.contains(&listing.scope));
            unlisted.extend(dead.map(|it| it.key().clone()).filter(|id| !shown.contains(id)));
        }
        unlisted
    }

    /// Few controllers read a dead machine again, so a timer has to notice it.
    pub(super) async fn flag_dead_machines(&self, policy: &Policy) {
        let now = self.services.clock.now();
        let mut due = Vec::new();
        for mut dead in self.dead.iter_mut() {
            if !dead.flagged && dead.casualty.is_stalled(&policy.guards.stalled_repair, now) {
                dead.flagged = true;
                due.push(dead.casualty.clone());
            }
        }
        for casualty in due {
            // Another replica may have seen it come back.
            let machine = self.load::<Machine>(&casualty.subject.id).await;
            if machine.is_none_or(|machine| machine.dead_since.is_some()) {
                self.services.reporter.open(casualty.finding(&self.services.key));
            }
        }
    }

    /// Forgets the machines whose incidents have gone quiet.
    pub(super) fn sweep_dead_machines(&self) {
        self.dead.retain(|id, dead| {
            let incident = Casualty::incident(&self.services.key, id.as_str());
            !dead.flagged
                || self.services.reporter.incident(&incident).is_some_and(|it| it.is_open())
        });
    }
}

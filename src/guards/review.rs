//! Looks at the holds again, so that an incident ends without waiting for a retry.

use std::collections::HashSet;
use std::time::Duration;

use super::rules::{Change, Cluster, Hold, Machine, RuleContext};
use super::{Guards, explain};
use crate::model::{IncidentId, ResourceId, Time};
use crate::policy::Policy;

/// A hold can still be approved for this long after its incident went quiet.
const KEPT_WHEN_QUIET: Duration = Duration::from_hours(24);

impl Guards {
    pub(super) async fn review_all(&self, policy: &Policy) {
        for id in self.services.store.changed_elsewhere::<Cluster>() {
            self.held.insert(id.to_string());
        }
        let held: Vec<_> = self.held.iter().map(|id| id.clone()).collect();
        for cluster in held {
            self.review(&cluster, policy).await;
        }
    }

    pub(super) async fn review(&self, id: &str, policy: &Policy) {
        let holds = self.peek(id, |it: &Cluster| Some(it.holds.clone())).unwrap_or_default();
        if holds.is_empty() {
            self.held.remove(id);
            return;
        }
        let (directives, groups) = (self.directives(), self.groups_of(id));
        let now = self.services.clock.now();
        let mut obsolete = HashSet::new();
        for (incident, hold) in &holds {
            if self.is_given_up(incident, hold, now) || self.lost_its_machines(hold) {
                obsolete.insert(incident);
            }
        }
        let lift = |cluster: &mut Cluster| {
            cluster.measure(&groups);
            let rules = RuleContext { policy, directives: &directives, now };
            let over = |(incident, hold): &(&IncidentId, &Hold)| {
                obsolete.contains(incident) || cluster.has_become_safe(incident, hold, rules)
            };
            let lifted: Vec<_> = cluster.holds.iter().filter(over).map(|it| it.0.clone()).collect();
            lifted.iter().filter_map(|id| cluster.holds.remove_entry(id)).collect::<Vec<_>>()
        };
        let Ok(lifted) = self.revise(id, lift).await else { return };

        let reporter = &self.services.reporter;
        for (incident, hold) in holds.iter().filter(|(_, hold)| !hold.is_approved(now)) {
            // A crash can lose an incident, but not its hold.
            if reporter.incident(incident).is_none() {
                let Hold { proposal, breaches, since, .. } = hold;
                reporter.open(explain::finding(incident.clone(), proposal, breaches, *since, true));
            }
        }
        for (incident, hold) in lifted {
            self.audit("lifted", &hold.proposal, &incident, "it is safe, or no longer asked for");
            reporter.resolve(&incident);
        }
    }

    fn is_given_up(&self, incident: &IncidentId, hold: &Hold, now: Time) -> bool {
        let resolved = self.services.reporter.incident(incident).and_then(|it| it.resolved_at);
        let long_quiet = resolved.is_some_and(|at| now.since(at.max(hold.since)) > KEPT_WHEN_QUIET);
        long_quiet && !hold.awaits_capacity() && !hold.is_approved(now)
    }

    /// Whether reads have since made a retry of the delete a different change.
    fn lost_its_machines(&self, hold: &Hold) -> bool {
        let change = &hold.proposal.change;
        if !matches!(change, Change::DeleteMachines | Change::DeleteUnknown) {
            return false;
        }
        for subject in &hold.proposal.subjects {
            let machine = self.load::<Machine>(&subject.id);
            let serves = self.may_serve(&ResourceId::from(&*subject.id), machine.as_ref());
            if serves && (*change == Change::DeleteMachines || machine.is_none()) {
                return false;
            }
        }
        true
    }
}

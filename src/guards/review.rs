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
        let held: Vec<_> = self.held().await.iter().map(|id| id.clone()).collect();
        for cluster in held {
            self.review(&cluster, policy).await;
        }
    }

    pub(super) async fn review(&self, id: &str, policy: &Policy) {
        let holds = || self.peek(id, |it: &Cluster| Some(it.holds.clone())).unwrap_or_default();
        if self.held().await.remove_if(id, |_| holds().is_empty()).is_some() {
            return;
        }
        let (directives, groups) = (self.directives(), self.groups_of(id));
        let now = self.services.clock.now();
        let is_obsolete = |(incident, hold): &(IncidentId, Hold)| {
            let is_over = hold.proposal.change == Change::MassDelete
                && !hold.is_approved(now)
                && self.has_stopped_deleting(&hold.proposal.sender.client);
            is_over || self.is_given_up(incident, hold, now) || self.lost_its_machines(hold)
        };
        let obsolete: HashSet<_> =
            holds().into_iter().filter(is_obsolete).map(|(id, _)| id).collect();
        // A replica that has yet to load the freezes cannot tell that one has ended.
        let may_lift = self.services.store.is_loaded();
        let lift = |cluster: &mut Cluster| {
            cluster.measure(&groups);
            cluster.drop_revoked_approvals(&directives);
            let (rules, before) =
                (RuleContext { policy, directives: &directives, now }, cluster.clone());
            let is_over =
                |id: &_, hold: &_| obsolete.contains(id) || before.has_become_safe(id, hold, rules);
            cluster.holds.retain(|id, hold| !(may_lift && is_over(id, hold)));
        };
        self.revise_and_report(id, lift).await;
        holds().iter().for_each(|(incident, hold)| self.align_incident(incident, hold, now));
    }

    /// A crash, or a replica that was cut off, can leave an incident behind its hold.
    fn align_incident(&self, id: &IncidentId, hold: &Hold, now: Time) {
        let reporter = &self.services.reporter;
        let resolved_at = reporter.incident(id).map(|incident| incident.resolved_at);
        // An edit's approval is kept after its use, so its end is no news.
        let lapsed_at = hold.approval.as_ref().map(|approval| approval.until);
        let lapsed_at = lapsed_at.filter(|_| !matches!(hold.proposal.change, Change::Edit(_)));
        match resolved_at {
            Some(None) if hold.is_approved(now) => reporter.resolve(id),
            _ if hold.is_approved(now) => {}
            None => reporter.open(explain::held(id, hold)),
            Some(Some(at)) if hold.awaits_capacity() || Some(at) < lapsed_at => {
                reporter.open(explain::held(id, hold))
            }
            Some(_) => {}
        }
    }

    /// A crash can lose the end of an incident, but not that of its hold.
    pub(super) async fn resolve_incidents_without_holds(&self) {
        let reporter = &self.services.reporter;
        let open = reporter.incidents();
        if !self.services.store.catch_up().await || self.services.store.is_partitioned() {
            return;
        }
        let held: HashSet<_> = self.holds().await.into_iter().map(|(id, _)| id).collect();
        for finding in open.iter().map(|incident| &incident.finding) {
            if explain::is_of_a_hold(finding) && !held.contains(&finding.id) {
                reporter.resolve(&finding.id);
            }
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

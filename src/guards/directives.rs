//! Approvals and freezes, as operators give, list and end them.

use std::time::Duration;

use super::rules::{Attribution, Cluster, Directive, DirectiveKind, Directives, Hold, RunApproval};
use super::{Guards, explain};
use crate::model::IncidentId;
use crate::report::Audit;
use crate::store::StoreError;

/// All directives are in one record.
pub(super) const RECORD_ID: &str = "all";
/// Every guarded change is matched against all directives, so each kind has a limit.
const MOST_DIRECTIVES: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum DirectiveError {
    #[error("no change is held under this id")]
    NotHeld,
    #[error("{MOST_DIRECTIVES} are in force, which is the limit; use a pattern such as `prod-*`")]
    TooMany,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// An approval or a freeze that has not ended.
#[derive(Clone, Debug)]
pub struct InForce {
    pub id: String,
    pub kind: DirectiveKind,
    pub directive: Directive,
    /// The held change, for an approval by id.
    pub incident: Option<IncidentId>,
}

pub struct HeldChange {
    pub approval: Option<InForce>,
    pub freezes: Vec<InForce>,
}

impl InForce {
    fn new(kind: DirectiveKind, directive: &Directive, incident: Option<&IncidentId>) -> Self {
        Self { id: directive.id(), kind, directive: directive.clone(), incident: incident.cloned() }
    }
}

impl Guards {
    /// Approves one guard's objections to one resource, in this process alone.
    pub fn allow(&self, RunApproval(directive): RunApproval) {
        self.run_approvals.lock().push(directive);
    }

    pub(super) fn has_directives(&self) -> bool {
        self.services.store.contains::<Directives>(RECORD_ID)
    }

    pub(super) fn directives(&self) -> Directives {
        let mut directives = self.load::<Directives>(RECORD_ID).unwrap_or_default();
        directives.approvals.extend(self.run_approvals.lock().iter().cloned());
        directives
    }

    /// Lets one held change through, if it comes again within `lasts`. If the change is approved
    /// already, that approval stands.
    pub async fn approve(
        &self,
        incident: &IncidentId,
        given: Attribution,
        lasts: Duration,
    ) -> Result<InForce, DirectiveError> {
        let cluster =
            self.find_hold(incident).await.ok_or(DirectiveError::NotHeld)?.proposal.cluster.id;
        let directives = self.directives();
        let approve = |cluster: &mut Cluster| {
            cluster.drop_revoked_approvals(&directives);
            Some(cluster.holds.get_mut(incident)?.approve(&given, lasts).clone())
        };
        let approval = self.revise(&cluster, approve).await?.ok_or(DirectiveError::NotHeld)?;
        let approval = InForce::new(DirectiveKind::Approval, &approval, Some(incident));
        if approval.directive.given == given {
            self.log("approved", &approval, &given);
            self.services.reporter.resolve(incident);
            self.services.reporter.save_incidents().await;
        }
        Ok(approval)
    }

    /// Replaces any directive of the same kind and scope.
    pub async fn give(
        &self,
        kind: DirectiveKind,
        directive: Directive,
    ) -> Result<InForce, DirectiveError> {
        let add = |all: &mut Directives| all.give(kind, &directive, MOST_DIRECTIVES);
        if !self.services.store.update(RECORD_ID, add).await? {
            return Err(DirectiveError::TooMany);
        }
        let in_force = InForce::new(kind, &directive, None);
        self.log(
            if kind == DirectiveKind::Freeze { "froze" } else { "approved" },
            &in_force,
            &directive.given,
        );
        Ok(in_force)
    }

    /// Every approval, by id or in advance, and every freeze. The oldest is first.
    pub async fn all_in_force(&self) -> Vec<InForce> {
        self.services.store.catch_up().await;
        let (all, holds) =
            (self.load::<Directives>(RECORD_ID).unwrap_or_default(), self.holds().await);
        let by_id = holds.iter().filter_map(|(id, hold)| Some((hold.approval.as_ref()?, Some(id))));
        let approvals = all.approvals.iter().map(|it| (it, None)).chain(by_id);
        let approvals =
            approvals.map(|(it, incident)| InForce::new(DirectiveKind::Approval, it, incident));
        let freezes = all.freezes.iter().map(|it| InForce::new(DirectiveKind::Freeze, it, None));
        let now = self.services.clock.now();
        let lasts = |it: &InForce| now < it.directive.until && !all.has_ended(&it.directive);
        let mut in_force: Vec<_> = approvals.chain(freezes).filter(lasts).collect();
        in_force.sort_by_key(|it| it.directive.given.at);
        in_force
    }

    pub async fn in_force(&self, kind: DirectiveKind) -> Vec<InForce> {
        self.all_in_force().await.into_iter().filter(|it| it.kind == kind).collect()
    }

    /// Ends the approvals and freezes that are meant, and gives them.
    pub async fn end(
        &self,
        is_meant: impl Fn(&InForce) -> bool + Send,
        by: Attribution,
    ) -> Result<Vec<InForce>, DirectiveError> {
        let mut ended = self.all_in_force().await;
        ended.retain(is_meant);
        if ended.is_empty() {
            return Ok(ended);
        }
        let end = |all: &mut Directives| ended.iter().for_each(|it| all.end(&it.directive));
        self.services.store.update(RECORD_ID, end).await?;
        for one in &ended {
            if let Some(incident) = &one.incident
                && let Some(hold) = self.find_hold(incident).await
            {
                self.services.reporter.open(explain::held(incident, &hold));
            }
            self.log(
                if one.kind == DirectiveKind::Freeze { "thawed" } else { "revoked" },
                one,
                &by,
            );
        }
        self.services.reporter.save_incidents().await;
        Ok(ended)
    }

    /// `None` if no change is held under this id, as in `observe` mode.
    pub async fn hold(&self, incident: &IncidentId) -> Option<HeldChange> {
        let (hold, now) = (self.find_hold(incident).await?, self.services.clock.now());
        let all = self.directives();
        let approval = hold.approval.as_ref().filter(|it| now < it.until && !all.has_ended(it));
        let freezes = all.freezes_of(&hold.proposal, now);
        Some(HeldChange {
            approval: approval.map(|it| InForce::new(DirectiveKind::Approval, it, Some(incident))),
            freezes: freezes.map(|it| InForce::new(DirectiveKind::Freeze, it, None)).collect(),
        })
    }

    async fn find_hold(&self, incident: &IncidentId) -> Option<Hold> {
        self.services.store.catch_up().await;
        self.holds().await.into_iter().find(|(id, _)| id == incident).map(|(_, hold)| hold)
    }

    fn log(&self, action: &str, about: &InForce, given: &Attribution) {
        let (by, reason, incident) = (&given.by, given.reason.as_deref(), about.incident.as_ref());
        let subject = &about.directive.to_string();
        self.services.reporter.audit(Audit { by, action, subject, reason, incident });
    }
}

//! Approvals and freezes, as operators give them.

use std::time::Duration;

use super::Guards;
use super::rules::{Attribution, Cluster, Directive, DirectiveKind, Directives, RunApproval};
use crate::model::IncidentId;
use crate::report::Audit;
use crate::store::StoreError;

/// The id of the one record.
const RECORD_ID: &str = "all";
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

    /// Lets one held change through, if it comes again within `lasts`.
    pub async fn approve(
        &self,
        incident: &IncidentId,
        given: Attribution,
        lasts: Duration,
    ) -> Result<Directive, DirectiveError> {
        let found = self.holds().await.into_iter().find(|(id, _)| id == incident);
        let cluster = &found.ok_or(DirectiveError::NotHeld)?.1.proposal.cluster.id;
        let approve = |cluster: &mut Cluster| {
            Some(cluster.holds.get_mut(incident)?.approve(given.clone(), lasts).clone())
        };
        let directive =
            self.services.store.update(cluster, approve).await?.ok_or(DirectiveError::NotHeld)?;
        self.log("approved", &directive.to_string(), &given, Some(incident));
        self.services.reporter.resolve(incident);
        Ok(directive)
    }

    /// Replaces any directive of the same kind and scope.
    pub async fn give(
        &self,
        kind: DirectiveKind,
        directive: Directive,
    ) -> Result<(), DirectiveError> {
        let scope = |it: &Directive| (it.cluster.clone(), it.resource.clone(), it.guard);
        let add = |directives: &mut Directives| {
            let directives = directives.of_kind(kind);
            directives
                .retain(|old| old.until > directive.given.at && scope(old) != scope(&directive));
            (directives.len() < MOST_DIRECTIVES).then(|| directives.push(directive.clone()))
        };
        self.services.store.update(RECORD_ID, add).await?.ok_or(DirectiveError::TooMany)?;
        let action = if kind == DirectiveKind::Freeze { "froze" } else { "approved" };
        self.log(action, &directive.to_string(), &directive.given, None);
        Ok(())
    }

    /// Ends the directives that were given for exactly this cluster or pattern, and gives them.
    pub async fn withdraw(
        &self,
        kind: DirectiveKind,
        cluster: &str,
        given: Attribution,
    ) -> Result<Vec<Directive>, DirectiveError> {
        let remove = |directives: &mut Directives| -> Vec<Directive> {
            let named = directives
                .of_kind(kind)
                .extract_if(.., |it| it.cluster.eq_ignore_ascii_case(cluster));
            named.filter(|directive| directive.until > given.at).collect()
        };
        let withdrawn = self.services.store.update(RECORD_ID, remove).await?;
        let action = if kind == DirectiveKind::Freeze { "thawed" } else { "revoked" };
        for directive in &withdrawn {
            self.log(action, &directive.to_string(), &given, None);
        }
        Ok(withdrawn)
    }

    pub async fn in_force(&self, kind: DirectiveKind) -> Vec<Directive> {
        self.services.store.catch_up().await;
        let now = self.services.clock.now();
        let mut directives = self.load::<Directives>(RECORD_ID).unwrap_or_default();
        directives.of_kind(kind).drain(..).filter(|directive| directive.until > now).collect()
    }

    fn log(&self, action: &str, subject: &str, given: &Attribution, incident: Option<&IncidentId>) {
        let (by, reason) = (&given.by, given.reason.as_deref());
        self.services.reporter.audit(Audit { by, action, subject, reason, incident });
    }
}

//! Approvals and freezes, as operators give them.

use std::time::Duration;

use super::Guards;
use crate::guards::rules::{Cluster, Directive, Directives, RunApproval, Signature};
use crate::model::IncidentId;
use crate::report::Audit;
use crate::store::StoreError;

/// The id of the one record.
const ORDERS: &str = "all";
/// Of each kind. Every guarded change is matched against them all.
const MOST_ORDERS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectiveKind {
    Approval,
    Freeze,
}

#[derive(Debug, thiserror::Error)]
pub enum DirectiveError {
    #[error("no change is held under this id")]
    NotHeld,
    #[error("{MOST_ORDERS} are in force, which is the limit; use a pattern such as `prod-*`")]
    TooMany,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl DirectiveKind {
    fn of(self, orders: &mut Directives) -> &mut Vec<Directive> {
        match self {
            Self::Approval => &mut orders.approvals,
            Self::Freeze => &mut orders.freezes,
        }
    }
}

impl Guards {
    /// Approves one guard's objections to one resource, in this process alone.
    pub fn allow(&self, RunApproval(order): RunApproval) {
        self.allowances.lock().push(order);
    }

    pub(super) fn has_orders(&self) -> bool {
        self.services.store.contains::<Directives>(ORDERS)
    }

    pub(super) async fn orders_in_force(&self) -> Directives {
        let mut orders = self.load::<Directives>(ORDERS).await.unwrap_or_default();
        orders.approvals.extend(self.allowances.lock().iter().cloned());
        orders
    }

    /// Lets one held change through, if it comes again within `lasts`.
    pub async fn approve(
        &self,
        incident: &IncidentId,
        signature: Signature,
        lasts: Duration,
    ) -> Result<Directive, DirectiveError> {
        let clusters = self.holds().await?;
        let found = clusters.iter().find(|(_, holds)| holds.contains_key(incident));
        let (cluster, _) = found.ok_or(DirectiveError::NotHeld)?;
        let approve = |cluster: &mut Cluster| {
            Some(cluster.holds.get_mut(incident)?.approve(signature.clone(), lasts).clone())
        };
        let order =
            self.services.store.update(cluster, approve).await?.ok_or(DirectiveError::NotHeld)?;
        self.audit_order("approved", &order.to_string(), &signature, Some(incident));
        self.services.reporter.resolve(incident);
        Ok(order)
    }

    /// Replaces any order of the same kind and scope.
    pub async fn order(&self, kind: DirectiveKind, order: Directive) -> Result<(), DirectiveError> {
        let scope = |it: &Directive| (it.cluster.clone(), it.resource.clone(), it.guard);
        let add = |orders: &mut Directives| {
            let orders = kind.of(orders);
            orders.retain(|old| old.until > order.signature.at && scope(old) != scope(&order));
            (orders.len() < MOST_ORDERS).then(|| orders.push(order.clone()))
        };
        self.services.store.update(ORDERS, add).await?.ok_or(DirectiveError::TooMany)?;
        let action = if kind == DirectiveKind::Freeze { "froze" } else { "approved" };
        self.audit_order(action, &order.to_string(), &order.signature, None);
        Ok(())
    }

    /// Ends the orders that were given for exactly this cluster or pattern, and gives them.
    pub async fn withdraw(
        &self,
        kind: DirectiveKind,
        cluster: &str,
        signature: Signature,
    ) -> Result<Vec<Directive>, DirectiveError> {
        let remove = |orders: &mut Directives| -> Vec<Directive> {
            let named =
                kind.of(orders).extract_if(.., |it| it.cluster.eq_ignore_ascii_case(cluster));
            named.filter(|order| order.until > signature.at).collect()
        };
        let withdrawn = self.services.store.update(ORDERS, remove).await?;
        let action = if kind == DirectiveKind::Freeze { "thawed" } else { "revoked" };
        for order in &withdrawn {
            self.audit_order(action, &order.to_string(), &signature, None);
        }
        Ok(withdrawn)
    }

    pub async fn orders(&self, kind: DirectiveKind) -> Vec<Directive> {
        let now = self.services.clock.now();
        let mut orders = self.load::<Directives>(ORDERS).await.unwrap_or_default();
        kind.of(&mut orders).drain(..).filter(|order| order.until > now).collect()
    }

    fn audit_order(
        &self,
        action: &str,
        subject: &str,
        Signature { by, reason, .. }: &Signature,
        incident: Option<&IncidentId>,
    ) {
        let reason = reason.as_deref();
        self.services.reporter.audit(Audit { by, action, subject, reason, incident });
    }
}

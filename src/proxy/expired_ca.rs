//! What becomes of connections while the CA is expired.
//!
//! No call can be read then. A tunnel keeps controllers working, but it would also let held deletes
//! through. So a cloud in which the guards have something to enforce is refused instead.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::cloud_domains::provider_of;
use crate::gate::Gate;
use crate::guards::DirectiveKind;
use crate::model::IncidentKind;
use crate::policy::Mode;

#[derive(Default, PartialEq)]
pub struct Guarded {
    everywhere: bool,
    /// The providers in which a change is being held.
    providers: BTreeSet<SmolStr>,
}

impl Guarded {
    pub async fn now(gate: &Gate) -> Self {
        let policy = gate.policy();
        let is_frozen = !gate.guards.in_force(DirectiveKind::Freeze).await.is_empty();
        let incidents = gate.services.reporter.incidents();
        let findings = incidents.iter().map(|incident| &incident.finding);
        let held = findings.filter(|finding| finding.kind == IncidentKind::HeldChange);
        Self {
            everywhere: policy.mode == Mode::Enforce && (is_frozen || policy.protects_any()),
            providers: held.map(|finding| finding.provider.clone()).collect(),
        }
    }

    pub fn covers(&self, host: &str) -> bool {
        self.everywhere
            || match provider_of(host) {
                Some(provider) => self.providers.contains(provider),
                // The host of an in-house API does not say which provider it is.
                None => !self.providers.is_empty(),
            }
    }
}

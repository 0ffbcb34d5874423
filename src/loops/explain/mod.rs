//! Describes a loop to people: what loops, why, and how to end it.

mod action;
mod cause;
mod compare;
mod error_message;
mod evidence;
mod fixes;
mod opt_in;

use std::time::Duration;

pub use self::action::Treatment;
use crate::loops::rules::{Attempt, Loop, Recorded, WATCH};
use crate::model::{Controller, Finding, IncidentId, Time, Write};

const MIN_QUIET_PERIOD: Duration = Duration::from_secs(600);

/// A loop, and all that is known of it.
pub struct Diagnosis<'a> {
    pub attempt: Attempt<'a>,
    pub write: &'a Write,
    pub found: &'a Loop,
    pub recorded: Recorded,
    pub treatment: Treatment,
    /// Every call is forwarded, and the treatment is only what would be done.
    pub observing: bool,
    pub since: Time,
    pub period: Duration,
    /// The cloud's error. It is searched for the names of fields, and never quoted.
    pub message: &'a str,
}

impl Diagnosis<'_> {
    pub fn finding(&self, id: IncidentId) -> Finding {
        let Attempt { call, intent, .. } = self.attempt;
        let cause = self.cause();
        let owner = self.recorded.state.as_ref().and_then(|state| state.owner.clone());
        // Only Crossplane names the owner in a resource's tags.
        let tagged_by = if owner.is_some() { Controller::Crossplane } else { Controller::Unknown };
        Finding {
            id,
            kind: self.found.kind(),
            resource: intent.target.id.to_string(),
            name: intent.target.name().unwrap_or_default().into(),
            client: call.client.name.clone(),
            controller: call.controller.or(tagged_by),
            provider: call.provider.clone(),
            service: call.service.clone(),
            operation: call.operation.clone(),
            since: self.since,
            action: self.action(),
            evidence: self.evidence(),
            fixes: self.fixes(&cause),
            cause,
            owner,
            resolves_after: Some(self.period.saturating_mul(3).clamp(MIN_QUIET_PERIOD, WATCH)),
        }
    }
}

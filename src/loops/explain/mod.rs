//! Describes a loop to people: what loops, why, and how to end it.

mod action;
mod candidates;
mod cause;
mod compare;
mod error_message;
mod evidence;
mod field_role;
mod fixes;
mod opt_in;
mod pairing;
mod rank;

use std::time::Duration;

pub use self::action::Treatment;
use crate::loops::rules::{Attempt, Loop, Recorded, WATCH};
use crate::model::{Controller, Finding, IncidentId, Key, Owner, Time, Write};

const MIN_QUIET_PERIOD: Duration = Duration::from_secs(600);

/// A loop, and all that is known of it.
pub struct Diagnosis<'a> {
    pub key: &'a Key,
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
        Finding {
            id,
            kind: self.found.kind(),
            resource: intent.target.id.to_string(),
            name: self.name().unwrap_or_default().into(),
            client: call.client.name.clone(),
            controller: self.controller(),
            provider: call.provider.clone(),
            service: call.service.clone(),
            operation: call.operation.clone(),
            since: self.since,
            action: self.action(),
            evidence: self.evidence(),
            fixes: self.fixes(&cause),
            cause,
            owner: self.owner().cloned(),
            resolves_after: Some(self.period.saturating_mul(3).clamp(MIN_QUIET_PERIOD, WATCH)),
        }
    }

    /// What is posted to a collection has no id yet, so there the request's own word comes first.
    fn name(&self) -> Option<&str> {
        let intent = self.attempt.intent;
        let posted = intent.facts.get("name").and_then(|name| name.as_str());
        posted.or(intent.target.name()).or(intent.name.as_deref())
    }

    fn owner(&self) -> Option<&Owner> {
        self.recorded.state.as_ref()?.owner.as_ref()
    }

    /// Only Crossplane names the owner in a resource's tags.
    fn controller(&self) -> Controller {
        let tagged_by = self.owner().map_or(Controller::Unknown, |_| Controller::Crossplane);
        self.attempt.call.controller.or(tagged_by)
    }
}

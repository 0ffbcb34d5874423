//! What budgets and storms say to people.

pub(super) mod storm;

use std::fmt;

use super::spec::Origin;
use crate::model::IncidentId;

/// Controllers act on the words in an error, so this includes no text of a user's.
pub(super) fn throttle_message(incident: &IncidentId) -> String {
    format!(
        "Rate exceeded: noopgate has no budget left for this call. Try again later, or see \
         `noopgate explain {incident}`."
    )
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Throttle(rate) => write!(f, "the {rate} that `noopgate throttle` set"),
            Origin::Limit(rule) => write!(f, "the budget {rule} ({})", rule.limit.rate),
            Origin::Quota(Some(rule)) => write!(f, "the quota {rule} ({})", rule.limit.rate),
            Origin::Subject | Origin::Quota(None) => f.write_str("the rate that the cloud accepts"),
        }
    }
}

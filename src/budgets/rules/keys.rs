//! The policy's rule for a call, and the key of the call's budget under that rule.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;

use crate::model::Call;
use crate::policy::{Dimension, Limit, Policy, published_quotas};

/// The same on every replica. Two values that collide share a budget, and nothing worse.
pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// An entry of `limits`, of `quotas.custom` or of the published quotas.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub limit: &'a Limit,
    section: &'static str,
    position: usize,
}

pub fn quota_for<'a>(policy: &'a Policy, call: &Call) -> Option<Rule<'a>> {
    Rule::first("quotas.custom", &policy.quotas.custom, call)
        .or_else(|| Rule::first("published", published_quotas(), call))
}

impl<'a> Rule<'a> {
    pub fn limit_for(policy: &'a Policy, call: &Call) -> Option<Self> {
        Self::first("limits", &policy.limits, call)
    }

    fn first(section: &'static str, limits: &'a [Limit], call: &Call) -> Option<Self> {
        let position = limits.iter().position(|limit| limit.calls.matches(call))?;
        Some(Self { limit: &limits[position], section, position })
    }

    /// Survives a reload that changes the rate, so that a reload refills no bucket.
    pub fn id(self) -> u64 {
        hash((self.section, self.position))
    }

    pub fn key(self, call: &Call) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        hasher.write_u64(self.id());
        for dimension in &self.limit.per {
            match value(*dimension, call) {
                Some(text) => text.hash(&mut hasher),
                None => call.credential.hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    /// What tells the call's budget from the rule's others, for people.
    pub fn scope(self, call: &Call) -> String {
        let values = self.limit.per.iter().filter_map(|dimension| value(*dimension, call));
        values.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.limit.name {
            Some(name) => f.write_str(name),
            None => write!(f, "{}[{}]", self.section, self.position),
        }
    }
}

/// `None` for the credential, which is not text and is never shown.
fn value(dimension: Dimension, call: &Call) -> Option<&str> {
    Some(match dimension {
        Dimension::Credential => return None,
        Dimension::Client => &call.client.name,
        Dimension::Provider => &call.provider,
        Dimension::Account => &call.account,
        Dimension::Region => &call.region,
        Dimension::Service => &call.service,
        Dimension::Operation => &call.operation,
        Dimension::Kind => call.kind.as_str(),
        Dimension::Resource => call.resource.as_ref().map_or("", |id| id.as_str()),
    })
}

//! The `guards` section.

use std::num::NonZeroUsize;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Percent, duration};

/// Checks on destructive changes. In a cluster under `protect`, each `flag` becomes `hold`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GuardPolicy {
    pub replacement: ReplacementPolicy,
    /// A pool with nodes is deleted regardless of PodDisruptionBudgets, or with no replacement.
    pub undrained_delete: ActionPolicy,
    /// More than `max` running machines of one cluster are deleted within `per`, and not replaced.
    pub machine_deletes: DeleteBudget,
    pub rollouts: RolloutsPolicy,
    /// In the webhook and `noopgate check`: a worker group disappears without confirmation, or
    /// more than `rollouts.max` MachineDeployments roll at once.
    pub admission: ActionPolicy,
    /// A cluster, or something that keeps data, is deleted while its name matches `protect`.
    pub protected_delete: ActionPolicy,
    /// One client deletes more than `max` resources within `per`. A cluster's machines do not count.
    pub mass_deletes: DeleteBudget,
    pub stalled_repair: StalledRepairPolicy,
}

/// What a guard does about a change that it objects to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(rename_all = "snake_case")]
pub enum GuardAction {
    Off,
    Flag,
    Hold,
}

impl<'de> Deserialize<'de> for GuardAction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = Value::deserialize(deserializer)?;
        match word.as_str() {
            // YAML 1.1 reads a bare `off` as false.
            _ if word == "off" || word == false => Ok(Self::Off),
            Some("flag") => Ok(Self::Flag),
            Some("hold") => Ok(Self::Hold),
            other => Err(D::Error::unknown_variant(
                other.unwrap_or(&word.to_string()),
                &["off", "flag", "hold"],
            )),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionPolicy {
    pub action: GuardAction,
}

/// A pool is deleted while its replacement is not ready, or is too small.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplacementPolicy {
    pub action: GuardAction,
    /// A pool made this recently counts as a replacement.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub window: Duration,
    /// Of the old capacity: vCPUs where they are known, else nodes.
    pub min_capacity: Percent,
}

/// At most `max` deletes within `per`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteBudget {
    pub action: GuardAction,
    pub max: usize,
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub per: Duration,
}

/// More than `max` pools of one cluster roll at once; a downgrade; a scale to zero.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RolloutsPolicy {
    pub action: GuardAction,
    pub max: NonZeroUsize,
}

/// A dead node or machine that nobody replaces.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StalledRepairPolicy {
    /// How long it may stay dead before an incident opens.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub after: Duration,
}

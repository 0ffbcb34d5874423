//! The `limits`, `quotas`, `queue` and `storms` sections.

use std::num::NonZeroU32;
use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::{Matcher, Percent, Rate, duration, scalar};

/// The quotas in `policies/quotas.yaml`.
pub fn published_quotas() -> &'static [Limit] {
    static QUOTAS: LazyLock<Vec<Limit>> = LazyLock::new(|| {
        serde_saphyr::from_str(include_str!("../../policies/quotas.yaml"))
            .expect("the built-in quotas are tested")
    });
    &QUOTAS
}

/// A budget for the calls that match.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// What incidents and metrics call it.
    pub name: Option<String>,
    #[serde(rename = "match", default)]
    pub calls: Matcher,
    /// Calls that differ in one of these have separate budgets.
    #[serde(default)]
    pub per: Vec<Dimension>,
    pub rate: Rate,
    /// How many calls may pass at once. By default, a second's worth.
    #[serde(default, deserialize_with = "some_count")]
    pub burst: Option<NonZeroU32>,
    /// How long a call may wait. By default, `queue.max_wait`.
    #[serde(default, deserialize_with = "some_duration")]
    #[schemars(with = "Option<duration::Text>")]
    pub max_wait: Option<Duration>,
}

fn some_count<'de, D: Deserializer<'de>>(input: D) -> Result<Option<NonZeroU32>, D::Error> {
    scalar::count(input).map(Some)
}

fn some_duration<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    duration::deserialize(input).map(Some)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Client,
    Credential,
    Provider,
    Account,
    Region,
    Service,
    Operation,
    Kind,
    Resource,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuotaPolicy {
    /// When calls are kept inside the cloud's quota.
    pub enforce: EnforceQuotas,
    /// Your accounts' own quotas, where they differ from the published ones.
    pub custom: Vec<Limit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EnforceQuotas {
    Always,
    WhenThrottled,
    Never,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueuePolicy {
    /// How long a call may wait for a budget before it gets a throttle answer.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub max_wait: Duration,
    /// How many calls may wait, over all budgets.
    #[serde(deserialize_with = "scalar::count")]
    pub max_calls: usize,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StormPolicy {
    /// How long a client must keep up a high rate.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub after: Duration,
    /// The part of a quota that one client may take.
    pub quota_share: Percent,
    /// One client's rate where no quota is known.
    pub rate: Rate,
    /// One client's rate of connections to a token host.
    pub token_rate: Rate,
    pub steady: SteadyPolicy,
}

/// A slow loop: one client, one operation, one resource, without a break.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SteadyPolicy {
    pub rate: Rate,
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub after: Duration,
}

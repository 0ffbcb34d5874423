//! The `loops` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use super::{duration, scalar};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoopPolicy {
    /// How often a write must be seen to change nothing before it is suppressed.
    #[serde(deserialize_with = "scalar::count")]
    #[schemars(range(min = 1))]
    pub confirmations: u32,
    /// How long after a write a read must begin, to show what the write did.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub settle: Duration,
    /// How old the client's latest read may be when its write is suppressed.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub fresh_read: Duration,
    /// How long a rival write may take to land.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub linger: Duration,
    /// What to do with a write that no read ever shows, where the cloud's answer does not prove it ignored.
    pub ignored: OnIgnored,
    /// What to do with a repeated write that cannot be proven to change nothing.
    pub unproven: OnUnproven,
    /// When a proven write is forwarded anyway, or `off`.
    #[serde(deserialize_with = "probe_or_off")]
    #[schemars(schema_with = "probe_or_off_schema")]
    pub probe: Option<ProbePolicy>,
    pub pace: PacePolicy,
    pub backoff: BackoffPolicy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnIgnored {
    Flag,
    Suppress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnUnproven {
    /// Forward it, and hold the answer back
    Slow,
    /// Forward it, and only report the loop
    Flag,
    /// Also replay errors and throttle repeats, which can fail a call that would have worked
    Throttle,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbePolicy {
    /// The gap before the first probe. Each later gap is twice as long.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub first: Duration,
    /// The longest gap.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub max: Duration,
    /// The longest gap for a write that the cloud ignores.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub max_if_ignored: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PacePolicy {
    /// A slowed loop's answer waits until this long after its previous answer.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub min_period: Duration,
    /// The longest that one answer waits.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub max_delay: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BackoffPolicy {
    /// How long a loop must have run before it is slowed.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub after: Duration,
    /// The longest gap between real tries under `unproven: throttle`.
    #[serde(with = "duration")]
    #[schemars(with = "duration::Text")]
    pub max: Duration,
}

/// An untagged enum would lose the place of a mistake inside the map.
fn probe_or_off<'de, D: Deserializer<'de>>(input: D) -> Result<Option<ProbePolicy>, D::Error> {
    struct ProbeOrOff;

    impl<'de> Visitor<'de> for ProbeOrOff {
        type Value = Option<ProbePolicy>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("`off`, or a map with `first`, `max` and `max_if_ignored`")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
            let refusal = || E::invalid_value(Unexpected::Str(text), &self);
            (text == "off").then_some(None).ok_or_else(refusal)
        }

        // Helm and other YAML 1.1 tools rewrite `off` as `false`.
        fn visit_bool<E: de::Error>(self, on: bool) -> Result<Self::Value, E> {
            (!on).then_some(None).ok_or_else(|| E::invalid_value(Unexpected::Bool(on), &self))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            ProbePolicy::deserialize(MapAccessDeserializer::new(map)).map(Some)
        }
    }

    input.deserialize_any(ProbeOrOff)
}

fn probe_or_off_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let probe = generator.subschema_for::<ProbePolicy>();
    schemars::json_schema!({ "anyOf": [probe, { "enum": ["off", false] }] })
}

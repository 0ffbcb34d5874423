//! The vocabulary of facts: what a read shows of a pool or a machine, or what a write asks of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::{SmolStr, StrExt};

use super::Facts;

/// The facts that the guards understand. Each member has the name of its fact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    /// Set where the id does not end in the name.
    pub name: Option<SmolStr>,
    pub phase: Option<Phase>,
    /// In all zones.
    pub nodes: Option<u64>,
    pub nodes_per_zone: Option<u64>,
    pub zones: Option<u64>,
    /// The configured count says little about the live one.
    pub autoscaled: bool,
    /// Links to the resources that show the live size.
    pub groups: Vec<SmolStr>,
    pub machine_type: Option<SmolStr>,
    /// Of one node.
    pub vcpus: Option<u64>,
    pub version: Option<SmolStr>,
    pub drain: Option<Drain>,
    pub taints: Vec<SmolStr>,
    pub accelerated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Starting,
    Running,
    Rolling,
    /// Any other work that will end by itself.
    Busy,
    /// Serving, with errors.
    Degraded,
    Failed,
    Stopped,
    /// Deleted or interrupted, or about to be.
    Leaving,
}

/// What deleting a pool does about its pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drain {
    /// Its owner has set it to wait for PodDisruptionBudgets.
    Respects,
    /// Pods are evicted for a limited time, which helps only if they have somewhere to go.
    Evicts,
    Ignores,
}

impl From<&Facts> for Description {
    fn from(facts: &Facts) -> Self {
        Self::from_facts(facts.iter().map(|(name, value)| (name.as_str(), value)))
    }
}

impl Description {
    fn from_facts<'f>(facts: impl Iterator<Item = (&'f str, &'f Value)>) -> Self {
        let (mut found, mut power, mut unborn_nodes) = (Self::default(), None, 0);
        for (name, value) in facts {
            match name {
                "name" => found.name = text(value),
                "phase" => found.phase = Phase::deserialize(value).ok(),
                "power" => power = Phase::deserialize(value).ok(),
                "nodes" => found.nodes = number(value),
                "unborn_nodes" => unborn_nodes = number(value).unwrap_or(0),
                "nodes_per_zone" => found.nodes_per_zone = number(value),
                "zones" => found.zones = number(value).filter(|zones| *zones > 0),
                "autoscaled" => found.autoscaled = is_true(value),
                "groups" => found.groups = texts(value),
                "machine_type" => {
                    found.machine_type = text(value).map(|it| it.to_lowercase_smolstr())
                }
                "vcpus" => found.vcpus = number(value),
                "version" => found.version = text(value),
                "drain" => found.drain = Drain::deserialize(value).ok(),
                "taints" => found.taints = texts(value),
                "accelerators" => found.accelerated = number(value) > Some(0),
                "node_phases"
                    if Self::each_in(value).any(|it| it.phase != Some(Phase::Running)) =>
                {
                    power = Some(Phase::Busy)
                }
                _ => {}
            }
        }
        found.phase = power.filter(|power| *power != Phase::Running).or(found.phase);
        found.nodes = found.nodes.map(|nodes| nodes.saturating_sub(unborn_nodes));
        found
    }

    /// The items of a fact that has `each`.
    pub fn each(facts: &Facts, name: &str) -> Vec<Self> {
        facts.get(name).into_iter().flat_map(Self::each_in).collect()
    }

    fn each_in(list: &Value) -> impl Iterator<Item = Self> {
        let items = list.as_array().into_iter().flatten().filter_map(Value::as_object);
        items.map(|item| Self::from_facts(item.iter().map(|(name, value)| (name.as_str(), value))))
    }

    pub fn flag(facts: &Facts, name: &str) -> bool {
        facts.get(name).is_some_and(is_true)
    }

    pub fn text(facts: &Facts, name: &str) -> Option<SmolStr> {
        text(facts.get(name)?)
    }

    pub fn texts(facts: &Facts, name: &str) -> Vec<SmolStr> {
        facts.get(name).map(texts).unwrap_or_default()
    }

    /// Whether the same pods could run on both pools.
    pub fn has_purpose_of(&self, other: &Self) -> bool {
        self.taints == other.taints && self.accelerated == other.accelerated
    }

    /// Whether a write with these facts replaces the nodes of a pool that was last read as `known`.
    pub fn replaces_nodes_of(&self, known: Option<&Self>) -> bool {
        let differs = |wanted: &Option<_>, known: Option<&Option<SmolStr>>| {
            wanted.is_some() && Some(wanted) != known
        };
        differs(&self.version, known.map(|it| &it.version))
            || differs(&self.machine_type, known.map(|it| &it.machine_type))
    }

    /// Whether a write with these facts leaves its pool without nodes.
    pub fn empties(&self) -> bool {
        self.phase == Some(Phase::Stopped) || self.nodes.or(self.nodes_per_zone) == Some(0)
    }
}

/// XML and some JSON write numbers as text.
fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

fn is_true(value: &Value) -> bool {
    *value == true || *value == "true"
}

fn text(value: &Value) -> Option<SmolStr> {
    value.as_str().filter(|text| !text.is_empty()).map(SmolStr::new)
}

fn texts(value: &Value) -> Vec<SmolStr> {
    value.as_array().into_iter().flatten().filter_map(text).collect()
}

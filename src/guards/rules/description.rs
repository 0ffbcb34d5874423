//! The vocabulary of facts: what a read shows of a pool or a machine, or what a write asks of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;

use crate::model::Facts;

/// The facts that the guards understand. Each member has the name of its fact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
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
        let unborn = number(facts, "unborn_nodes").unwrap_or(0);
        Self {
            phase: match word(facts, "power") {
                Some(Phase::Stopped) => Some(Phase::Stopped),
                _ => word(facts, "phase"),
            },
            nodes: number(facts, "nodes").map(|nodes| nodes.saturating_sub(unborn)),
            nodes_per_zone: number(facts, "nodes_per_zone"),
            zones: number(facts, "zones").filter(|zones| *zones > 0),
            autoscaled: Self::flag(facts, "autoscaled"),
            groups: Self::texts(facts, "groups"),
            machine_type: Self::text(facts, "machine_type").map(|it| it.to_lowercase().into()),
            vcpus: number(facts, "vcpus"),
            version: Self::text(facts, "version"),
            drain: word(facts, "drain"),
        }
    }
}

impl Description {
    pub fn flag(facts: &Facts, name: &str) -> bool {
        facts.get(name).is_some_and(|value| *value == true || *value == "true")
    }

    pub fn text(facts: &Facts, name: &str) -> Option<SmolStr> {
        facts.get(name)?.as_str().filter(|text| !text.is_empty()).map(SmolStr::new)
    }

    pub fn texts(facts: &Facts, name: &str) -> Vec<SmolStr> {
        let items = facts.get(name).and_then(Value::as_array).into_iter().flatten();
        items.filter_map(Value::as_str).map(SmolStr::new).collect()
    }

    /// Whether a write with these facts leaves its pool without nodes.
    pub fn empties(&self) -> bool {
        self.phase == Some(Phase::Stopped) || self.nodes.or(self.nodes_per_zone) == Some(0)
    }
}

/// XML and some JSON write numbers as text.
fn number(facts: &Facts, name: &str) -> Option<u64> {
    let value = facts.get(name)?;
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

fn word<'f, T: Deserialize<'f>>(facts: &'f Facts, name: &str) -> Option<T> {
    T::deserialize(facts.get(name)?).ok()
}

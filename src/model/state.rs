//! What a read showed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;

use super::{Assignment, Description, Digest, FieldPath, Node, Owner, ResourceId, Target};

/// Plain values that the catalog picks out for the guards, such as a pool's node count.
pub type Facts = BTreeMap<SmolStr, Value>;

/// One resource as one read showed it. It holds no value that is not known to be safe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub view: View,
    /// Leaves out bookkeeping and output-only fields.
    pub digest: Digest,
    pub health: Health,
    /// What a write may echo: the version markers and the outputs, each with its path.
    pub tokens: Vec<Digest>,
    /// Fields that move without a change of meaning. A controller that compares them loops.
    pub bookkeeping: Vec<(FieldPath, Digest)>,
    /// The output fields, but for the resource's own update time, token and generation. Sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<(FieldPath, Digest)>,
    pub tree: Node,
    pub facts: Facts,
    pub owner: Option<Owner>,
    /// The value of the first of `teams.tags` that it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<SmolStr>,
    #[serde(skip)]
    pub(crate) description: OnceLock<Box<Description>>,
}

impl State {
    /// Its facts with their types. Reads that show the same bytes share a state, and so this work.
    pub fn description(&self) -> &Description {
        self.description.get_or_init(|| Box::new((&self.facts).into()))
    }

    /// Whether the read could show the whole of the field that `set` writes.
    pub fn covers(&self, set: &Assignment, version: &str) -> bool {
        self.view.version == version
            && match &self.view.coverage {
                Coverage::Whole => true,
                Coverage::Only(fields) => {
                    fields.iter().any(|field| set.field.below(field).is_some())
                        && !self.tree.at(set.field.steps()).is_absent()
                }
            }
    }

    /// Whether the field already has the value, up to equivalences. Check [`State::covers`] first.
    pub fn satisfies(&self, set: &Assignment) -> bool {
        self.tree.at(set.field.steps()).meaning == set.value.meaning
    }
}

/// A way of reading. Digests are comparable only within one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// Of the operation, its mask, the API version and the catalog entry.
    pub id: Digest,
    pub version: SmolStr,
    pub coverage: Coverage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    Whole,
    Only(Vec<FieldPath>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Settled,
    Busy,
    Failed,
}

/// All that one answer to a read says about watched resources.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub shown: Vec<ObservedResource>,
    /// Asked for by name and not shown: an error, an absence or an unreadable answer.
    pub missed: Vec<Target>,
    /// The cloud said that what was missed does not exist.
    pub gone: bool,
    /// Each watched scope that the read could have shown members of, whether or not it succeeded.
    pub listings: Vec<Listing>,
}

#[derive(Clone, Debug)]
pub struct ObservedResource {
    pub target: Arc<Target>,
    pub state: Arc<State>,
    /// The [`Listing`] that it came in, unless it was asked for by name.
    pub listed_in: Option<ResourceId>,
}

/// One page of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub scope: ResourceId,
    /// The request carried a page token.
    pub continued: bool,
    /// It succeeded, and no page follows.
    pub finished: bool,
    /// The request carried a filter, so an absent member may still exist.
    pub filtered: bool,
}

//! What a write asks for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Digest, Facts, FieldPath, Hazard, Node, ResourceId, Shape, Target};

/// A write request. A batch has one intent for each resource; a data call has none.
#[derive(Clone, Debug)]
pub struct Write {
    /// Shared only by requests with the same effect.
    pub fingerprint: Digest,
    pub intents: Vec<Intent>,
}

impl Write {
    pub fn is_declarative(&self) -> bool {
        self.intents.iter().all(|intent| intent.obstacle.is_none())
    }
}

/// What a write asks of one resource.
#[derive(Clone, Debug)]
pub struct Intent {
    pub target: Target,
    /// Of this member alone. It covers the catalog entry too, so a changed entry drops its proofs.
    pub fingerprint: Digest,
    /// Known for creates and for writes with an obstacle too, as far as the catalog can tell.
    pub sets: Vec<Assignment>,
    /// Where `sets` is empty: the names of some of the request's fields, for the diagnosis.
    pub mentions: Vec<FieldPath>,
    /// The members of `sets` that the request only implies, for the diagnosis.
    pub implied: Vec<FieldPath>,
    /// What the catalog knows of the target's fields, for the diagnosis.
    pub shape: Arc<Shape>,
    /// What the request calls its resource, where the catalog cannot tell the target.
    pub name: Option<SmolStr>,
    /// Why this write can never be suppressed. `None` means that it is declarative.
    pub obstacle: Option<Obstacle>,
    pub reach: Reach,
    /// Other resources that the write may change in any field.
    pub links: Vec<ResourceId>,
    pub alternate_names: Vec<AlternateName>,
    /// The version markers and outputs that it carries. Each must be among the state's tokens.
    pub tokens: Vec<Digest>,
    /// The API version, with a digest of any port or header that may select another API or tenant.
    /// Only a read of the same version can show what the write sets.
    pub version: SmolStr,
    /// The field of the resource that grows with each such write, if it makes a new revision.
    pub revision: Option<FieldPath>,
    /// It renews a lease or is a heartbeat, so it is meant to repeat and must be answered on time.
    pub renews: bool,
    /// It replaces the nodes of a pool, if it changes anything.
    pub rolls: bool,
    /// The fields of `sets` that replace a pool's nodes when they change.
    pub rolling: Vec<FieldPath>,
    pub facts: Facts,
}

/// Some resources have two names, and nothing on the wire says which belong together. So a write
/// under one kind of name is a rival of those under the other kind that could be its like.
#[derive(Clone, Debug)]
pub struct AlternateName {
    /// Stands for the like writes under this kind of name.
    pub own: ResourceId,
    pub other: ResourceId,
    /// Writes under the usual kind are noted only where the rare kind has been seen.
    pub is_rare: bool,
}

impl AlternateName {
    pub fn new(likeness: &str, is_rare: bool) -> Self {
        let id =
            |is_rare| [likeness, if is_rare { ":rare" } else { ":usual" }].concat().as_str().into();
        Self { own: id(is_rare), other: id(!is_rare), is_rare }
    }
}

/// One field's new value. [`Node::ABSENT`] clears it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// Where a read shows the field. A replace has one assignment, at the root.
    pub field: FieldPath,
    /// Where the request has it.
    pub sent_as: FieldPath,
    pub value: Node,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    pub hazard: Hazard,
    /// As the request names it.
    pub field: Option<FieldPath>,
}

impl From<Hazard> for Obstacle {
    fn from(hazard: Hazard) -> Self {
        Self { hazard, field: None }
    }
}

/// How much a write may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Only the fields that it sets, on its target.
    Fields,
    /// Any field of its target, but none of the target's relatives.
    Target,
    /// Any field of its target, the target's ancestors and its descendants.
    Everything,
}

//! Values reduced to digests: comparable field by field, and safe to keep.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Digest, Equivalence};

/// One value of a state or an intent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Equal for equivalent values. [`Digest::ABSENT`] for one that means "left out".
    pub meaning: Digest,
    /// Equal only for values that are written alike, key order aside.
    pub spelling: Digest,
    /// A safe scalar, or a safe list of scalars, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<SmolStr>,
    /// The equivalence that respelled this very value. Always `Set` on a set that needed no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub respelled: Option<Equivalence>,
    /// Members, items (`[0]`, `[key]`) or an embedded document's, sorted by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<(SmolStr, Node)>,
}

static ABSENT: Node = Node::ABSENT;

impl Node {
    pub const ABSENT: Node = Node {
        meaning: Digest::ABSENT,
        spelling: Digest::ABSENT,
        shown: None,
        respelled: None,
        children: Vec::new(),
    };

    pub fn is_absent(&self) -> bool {
        self.meaning == Digest::ABSENT
    }

    pub fn child(&self, name: &str) -> &Node {
        let found = self.children.binary_search_by(|(child, _)| child.as_str().cmp(name));
        found.map_or(&ABSENT, |index| &self.children[index].1)
    }

    pub fn at(&self, steps: &[SmolStr]) -> &Node {
        steps.iter().fold(self, |node, step| node.child(step))
    }

    /// What people may see: the value if it is safe, else its digest. `None` if it was not written.
    pub fn display(&self) -> Option<String> {
        match &self.shown {
            Some(shown) => Some(shown.to_string()),
            None if self.spelling == Digest::ABSENT => None,
            None => Some(format!("digest:{}", self.spelling.short())),
        }
    }

    /// The bytes that it holds on the heap, roughly.
    pub fn weight(&self) -> usize {
        let children =
            self.children.iter().map(|(_, child)| size_of::<(SmolStr, Node)>() + child.weight());
        self.shown.as_ref().map_or(0, SmolStr::len) + children.sum::<usize>()
    }
}

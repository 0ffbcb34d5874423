//! Values reduced to digests: comparable field by field, and safe to keep.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;

use super::{Digest, Equivalence};

/// One value of a state or an intent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Equal for equivalent values. [`Digest::ABSENT`] for one that means "left out".
    pub meaning: Digest,
    /// Equal only for values that are written alike, key order aside.
    pub spelling: Digest,
    /// A safe scalar, a list of safe scalars, or an empty object, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<SmolStr>,
    /// The equivalence that respelled this very value. Always `Set` on a set that needed no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub respelled: Option<Equivalence>,
    /// Members, items (`[0]`, `[key]`) or an embedded document's, sorted by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<(SmolStr, Node)>,
}

/// A safe value that is longer than this is shown as its digest.
pub(super) const MAX_SHOWN_BYTES: usize = 1024;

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

    /// Whether the body had it at all, if only with a value that means "left out".
    pub fn is_written(&self) -> bool {
        self.spelling != Digest::ABSENT
    }

    /// Whether it is known to be empty, zero or false, or to hold only such values.
    pub fn is_blank(&self) -> bool {
        const BLANKS: [&str; 7] = ["{}", "[]", "0", "false", "\"\"", "\"0\"", "\"false\""];
        match &self.shown {
            _ if self.is_absent() && self.respelled != Some(Equivalence::Default) => true,
            Some(shown) => BLANKS.contains(&shown.as_str()),
            None => !self.children.is_empty() && self.children.iter().all(|it| it.1.is_blank()),
        }
    }

    pub fn is_list(&self) -> bool {
        self.children.first().is_some_and(|(name, _)| name.starts_with('['))
    }

    /// Whether it is a list whose items are named by their positions.
    pub fn is_indexed_list(&self) -> bool {
        let is_index = |name| position(name).is_some_and(|index| index < self.children.len());
        self.is_list() && self.children.iter().all(|(name, _)| is_index(name))
    }

    /// Its children, with a list's items in their own order if that is known.
    pub fn in_order(&self) -> Vec<&(SmolStr, Node)> {
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by_key(|(name, _)| position(name));
        children
    }

    pub fn child(&self, name: &str) -> &Node {
        let found = self.children.binary_search_by(|(child, _)| child.as_str().cmp(name));
        found.map_or(&ABSENT, |index| &self.children[index].1)
    }

    pub fn at(&self, steps: &[SmolStr]) -> &Node {
        steps.iter().fold(self, |node, step| node.child(step))
    }

    /// What people may see: JSON in which each value that is not safe is a digest, or else a
    /// digest of the whole. `None` if it was not written.
    pub fn display(&self) -> Option<String> {
        let mut json = String::new();
        let fits = self.has_shown_value() && self.push_json(&mut json).is_some();
        self.is_written().then(|| if fits { json } else { self.digest_text() })
    }

    pub fn digest_text(&self) -> String {
        format!("digest:{}", self.spelling.short())
    }

    fn has_shown_value(&self) -> bool {
        self.shown.is_some() || self.children.iter().any(|(_, child)| child.has_shown_value())
    }

    /// `None` once the text is too long to show.
    fn push_json(&self, json: &mut String) -> Option<()> {
        match &self.shown {
            Some(shown) => json.push_str(shown),
            None if !self.is_written() => json.push_str("null"),
            None if self.children.is_empty() => json.extend(["\"", &self.digest_text(), "\""]),
            None => {
                json.push(if self.is_list() { '[' } else { '{' });
                for (name, child) in self.in_order() {
                    if !self.is_list() {
                        json.extend([&Value::from(name.as_str()).to_string(), ":"]);
                    }
                    child.push_json(json)?;
                    json.push(',');
                }
                json.pop();
                json.push(if self.is_list() { ']' } else { '}' });
            }
        }
        (json.len() <= MAX_SHOWN_BYTES).then_some(())
    }

    /// The bytes that it holds on the heap, roughly.
    pub fn weight(&self) -> usize {
        let children =
            self.children.iter().map(|(_, child)| size_of::<(SmolStr, Node)>() + child.weight());
        self.shown.as_ref().map_or(0, SmolStr::len) + children.sum::<usize>()
    }
}

fn position(name: &str) -> Option<usize> {
    name.strip_prefix('[')?.strip_suffix(']')?.parse().ok()
}

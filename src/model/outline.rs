//! A state's tree in a tenth of the room, for where a rare false "unchanged" is bearable.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Assignment, Node};

/// 32 bits each of every field's path and meaning, sorted. Too few to prove a suppression by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline(Vec<(u32, u32)>);

impl Outline {
    pub fn of(tree: &Node) -> Self {
        let mut fields = Vec::new();
        collect(tree, 0, &mut fields);
        fields.sort_unstable();
        fields.shrink_to_fit();
        Self(fields)
    }

    /// Whether the field already has the value, up to equivalences.
    pub fn satisfies(&self, set: &Assignment) -> bool {
        let path = set.field.steps().iter().fold(0, |path, name| below(path, name)) as u32;
        let found = self.0.binary_search_by_key(&path, |&(path, _)| path);
        found.map_or(0, |index| self.0[index].1) == meaning(&set.value)
    }

    pub fn weight(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

fn below(path: u64, name: &str) -> u64 {
    xxh3_64_with_seed(name.as_bytes(), path)
}

/// Zero for an absent value.
fn meaning(node: &Node) -> u32 {
    u128::from_le_bytes(node.meaning.0) as u32
}

fn collect(node: &Node, path: u64, fields: &mut Vec<(u32, u32)>) {
    fields.push((path as u32, meaning(node)));
    node.children.iter().for_each(|(name, child)| collect(child, below(path, name), fields));
}

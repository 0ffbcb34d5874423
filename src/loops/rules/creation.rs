//! What a resource was created with. A loop's cause is often a field that only the create carried.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::model::{Assignment, Digest, Health, Node, State};

/// Once compared with a read, only the parts that differed are left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Creation {
    pub sets: Vec<Assignment>,
    /// The state's members that it did not set. `None` until it has been compared.
    pub unasked: Option<Vec<SmolStr>>,
}

impl Creation {
    pub fn compare(&mut self, state: &State) {
        let ready = self.unasked.is_none() && state.health == Health::Settled;
        if ready && self.sets.iter().all(|set| state.covers(set, &state.view.version)) {
            let asked = |name: &SmolStr| {
                self.sets.iter().any(|set| match set.field.steps().first() {
                    Some(first) => first == name,
                    None => set.value.child(name).spelling != Digest::ABSENT,
                })
            };
            let members = state.tree.children.iter().map(|(name, _)| name);
            self.unasked = Some(members.filter(|name| !asked(name)).cloned().collect());
            self.sets.retain_mut(|set| prune(&mut set.value, state.tree.at(set.field.steps())));
            self.sets.shrink_to_fit();
        }
    }
}

/// Drops the members that the read spells alike, and says whether anything differs.
fn prune(sent: &mut Node, read: &Node) -> bool {
    let is_list = sent.children.first().is_some_and(|(name, _)| name.starts_with('['));
    if sent.spelling == read.spelling || sent.children.is_empty() || is_list {
        return sent.spelling != read.spelling;
    }
    sent.children.retain_mut(|(name, member)| prune(member, read.child(name)));
    sent.children.shrink_to_fit();
    !sent.children.is_empty() || sent.respelled.is_some()
}

//! What one way of reading has shown of a resource.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::side_effects::SideEffects;
use crate::model::{Digest, FieldPath, Health, Node, State, Time};

const MOST_MOVING: usize = 16;

/// All clients share it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ViewHistory {
    #[serde(rename = "view")]
    pub id: Digest,
    pub digest: Digest,
    /// When the first read with this digest ended.
    pub since: Time,
    pub read_at: Time,
    /// When the latest settled read began, and its digest.
    pub settled_at: Time,
    settled: Digest,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_busy: bool,
    bookkeeping: Vec<Digest>,
    /// Kept only once the resource has been written to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_effects: Option<Box<SideEffects>>,
    /// Kept only where a write has come again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Arc<State>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub respelled: Option<Arc<State>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moving: Vec<FieldPath>,
    /// The weight of the kept trees, which are too large to weigh at each read.
    kept_weight: usize,
}

impl ViewHistory {
    pub fn new(id: Digest) -> Self {
        Self { id, ..Self::default() }
    }

    /// Says whether the settled state, and whether its bookkeeping, differ from last time.
    pub fn update(
        &mut self,
        state: &Arc<State>,
        keep: bool,
        began: Time,
        now: Time,
    ) -> (bool, bool) {
        self.read_at = now;
        if self.digest != state.digest {
            (self.digest, self.since) = (state.digest, now);
            self.shed();
        }
        if keep {
            self.keep(state);
        }
        if state.health != Health::Settled {
            return (false, false);
        }
        let first = self.settled == Digest::ABSENT;
        let shifted = !first && self.settled != state.digest;
        self.settled = state.digest;
        self.settled_at = self.settled_at.max(began);

        let values = || state.bookkeeping.iter().map(|(_, value)| *value);
        let renewed = !values().eq(self.bookkeeping.iter().copied());
        if renewed {
            self.bookkeeping = values().collect();
        }
        (shifted, renewed && !first)
    }

    /// When a write was last seen to do work.
    pub fn side_effect_at(&self) -> Time {
        self.side_effects.as_ref().and_then(|it| Some(it.latest.as_ref()?.0)).unwrap_or_default()
    }

    fn keep(&mut self, state: &Arc<State>) {
        let before = self.state.replace(Arc::clone(state));
        if before.as_ref().is_some_and(|before| before.tree.spelling == state.tree.spelling) {
            return;
        }
        self.respelled = before;
        let kept = self.state.iter().chain(&self.respelled);
        self.kept_weight = kept.map(|state| size_of::<State>() + state.tree.weight()).sum();
    }

    pub fn shed(&mut self) -> bool {
        let had_any = self.state.is_some();
        (self.state, self.respelled, self.kept_weight) = (None, None, 0);
        had_any
    }

    /// A write came before this read. Notes what it moved, other than the fields that `is_written`.
    pub fn note_moves(&mut self, state: &State, is_written: impl Fn(&FieldPath) -> bool) {
        if state.health != Health::Settled || self.settled == Digest::ABSENT {
            return;
        }
        let pairs = state.bookkeeping.iter().zip(&self.bookkeeping);
        let renewed = pairs.filter(|((_, value), earlier)| value != *earlier);
        let mut moving: Vec<_> = renewed.map(|((path, _), _)| path.clone()).collect();
        // Bookkeeping that the catalog does not know of keeps the loop from being proven.
        if let Some(earlier) = self.state.as_ref().filter(|_| self.digest != state.digest) {
            differences(&earlier.tree, &state.tree, &FieldPath::default(), &mut moving);
        }
        moving.retain(|path| !is_written(path));
        moving.truncate(MOST_MOVING);
        // A write that really changes the resource says nothing of what a repeat moves.
        if self.state.is_some() || self.settled == state.digest {
            self.moving = moving;
        }
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&self.bookkeeping[..])
            + self
                .moving
                .iter()
                .map(|path| size_of_val(path) + size_of_val(path.steps()))
                .sum::<usize>()
            + self.side_effects.as_deref().map_or(0, SideEffects::weight)
            + self.kept_weight
    }
}

fn differences(before: &Node, after: &Node, path: &FieldPath, found: &mut Vec<FieldPath>) {
    if after.children.is_empty() || !before.is_written() {
        return found.push(path.clone());
    }
    for (name, member) in &after.children {
        if found.len() < MOST_MOVING && member.meaning != before.child(name).meaning {
            differences(before.child(name), member, &path.child(name.clone()), found);
        }
    }
    let gone = before.children.iter().filter(|(name, _)| !after.child(name).is_written());
    found.extend(gone.take(MOST_MOVING).map(|(name, _)| path.child(name.clone())));
}

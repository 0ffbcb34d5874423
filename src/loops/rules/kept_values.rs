//! The trees of values in a resource's history. They are most of its bytes and seldom change, so
//! replicas share them in a record of their own instead of sending them with each call.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ResourceHistory;
use super::resource_history::weight_of;
use crate::model::{Assignment, Digest, State, Time};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeptValues {
    /// Each view's state, and an earlier spelling of it.
    states: Vec<(Arc<State>, Option<Arc<State>>)>,
    /// What each repeated write sets, by its fingerprint.
    sets: Vec<(Digest, Arc<[Assignment]>)>,
    pub expires_at: Time,
}

impl KeptValues {
    pub fn weight(&self) -> usize {
        let states = self.all_states().map(|state| size_of::<State>() + state.tree.weight());
        let sets = self.sets.iter().map(|(_, sets)| weight_of(sets));
        size_of::<Self>() + states.chain(sets).sum::<usize>()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.digests().eq(other.digests())
    }

    fn digests(&self) -> impl Iterator<Item = Digest> {
        let states = self.all_states().flat_map(|it| [it.view.id, it.digest, it.tree.spelling]);
        states.chain(self.sets.iter().map(|(fingerprint, _)| *fingerprint))
    }

    fn all_states(&self) -> impl Iterator<Item = &Arc<State>> {
        self.states.iter().flat_map(|(state, respelled)| std::iter::once(state).chain(respelled))
    }
}

impl ResourceHistory {
    pub fn take_values(&mut self) -> KeptValues {
        let states =
            self.views.iter().filter_map(|it| Some((it.state.clone()?, it.respelled.clone())));
        let repeated = self.writes.iter().filter(|write| !write.sets.is_empty());
        let sets = repeated.map(|write| (write.fingerprint, Arc::clone(&write.sets))).collect();
        let values = KeptValues { states: states.collect(), sets, expires_at: self.expires_at };
        self.shed();
        values
    }

    /// Values go back only under their own digests, so those that are out of date are not used.
    pub fn restore_values(&mut self, values: &KeptValues) {
        for (state, respelled) in &values.states {
            let mut views = self.views.iter_mut().filter(|view| view.state.is_none());
            if let Some(view) = views.find(|it| (it.id, it.digest) == (state.view.id, state.digest))
            {
                (view.state, view.respelled) = (Some(Arc::clone(state)), respelled.clone());
            }
        }
        for (fingerprint, sets) in &values.sets {
            if let Some(write) = self.write_mut(*fingerprint).filter(|write| write.has_recurred()) {
                write.sets = Arc::clone(sets);
            }
        }
    }
}

//! What a read shows of each cluster's pools.

use super::{Description, cluster_id};
use crate::model::{Coverage, Listing, Observation, ObservedResource, ResourceId, Role, Target};

pub struct ClusterRead<'o> {
    pub id: &'o ResourceId,
    pub(super) shown: Vec<(&'o str, Description)>,
    /// The cloud said that this pool does not exist.
    pub(super) gone: Option<&'o str>,
    /// The cluster has no pools but those that are shown.
    pub(super) complete: bool,
}

impl<'o> ClusterRead<'o> {
    pub fn all_in(observation: &'o Observation) -> Vec<Self> {
        let new = |pool| Self { id: cluster_id(pool), shown: vec![], gone: None, complete: false };
        let missed = |pool: &'o Target| Self { gone: Some(pool.id.name()), ..new(pool) };
        let mut reads = Vec::from_iter(gone(observation, Role::Pool).map(missed));
        let pools = observation.shown.iter().filter(|it| it.target.role == Some(Role::Pool));
        for ObservedResource { target, state, listed_in } in pools.filter(|it| is_whole(it)) {
            // An answer shows the pools of one cluster together.
            let mut read = reads.pop_if(|it| it.id == cluster_id(target)).unwrap_or(new(target));
            read.shown.push((target.id.name(), (&state.facts).into()));
            read.complete =
                complete_lists(observation).any(|it| Some(&it.scope) == listed_in.as_ref());
            reads.push(read);
        }
        reads
    }

    pub fn shows_a_pool(&self) -> bool {
        !self.shown.is_empty()
    }
}

/// An error about several resources does not say which of them is gone.
pub fn gone(observation: &Observation, role: Role) -> Option<&Target> {
    let [target] = &observation.missed[..] else { return None };
    (observation.gone && target.role == Some(role)).then_some(target)
}

/// In a masked read, a missing field is not a zero.
pub fn is_whole(observed: &ObservedResource) -> bool {
    match &observed.state.view.coverage {
        Coverage::Whole => true,
        // No mask: the request only had a parameter that the catalog does not know.
        Coverage::Only(fields) => fields.is_empty(),
    }
}

pub fn complete_lists(observation: &Observation) -> impl Iterator<Item = &Listing> {
    observation.listings.iter().filter(|it| it.finished && !it.continued && !it.filtered)
}

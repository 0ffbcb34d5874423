//! `undrained_delete` and `protected_delete`.

use super::replacement::Replacement;
use super::{Breach, Guard};
use crate::model::Drain;

pub(super) fn judge_drain(
    replacement: &Replacement<'_>,
    asked: Option<Drain>,
    drain_advice: Option<&str>,
) -> Option<Breach> {
    let breach = |reason, advice| Breach::new(Guard::UndrainedDelete, reason, advice);
    let Some(shown) = &replacement.old.shown else {
        let reason = "no read has shown whether the pool has nodes";
        return Some(breach(reason, "Let the controller read the pool").unsure());
    };
    let nodes = replacement.old.most_nodes();
    let breach = match asked.or(shown.drain) {
        _ if nodes == Some(0) => return None,
        Some(Drain::Respects) => return None,
        Some(Drain::Ignores) => breach(
            "the pool has nodes, and deleting it ignores PodDisruptionBudgets",
            drain_advice.unwrap_or("Drain the pool and scale it to zero first"),
        ),
        _ if replacement.new.is_empty() => {
            breach("the pool has nodes and no replacement", "Create the new pool first")
        }
        _ => return None,
    };
    Some(match nodes {
        Some(nodes) => breach.with_detail(format!("Nodes in the pool: {nodes}.")),
        None => breach,
    })
}

pub(super) fn protected_delete() -> Breach {
    let reason = "its name is under `protect`, and a delete cannot be undone";
    Breach::new(Guard::ProtectedDelete, reason, "Check that it is meant to go, and has a backup")
}

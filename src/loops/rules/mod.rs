//! What is remembered of each watched resource, and the rules that assess a repeated write by it.
//!
//! Each step takes a record, an event, the time and the policy, and does no I/O. A record is
//! bounded, and whatever it drops can only lead to forwarding. `docs/suppression.md` states the rule.

mod activity;
mod assess;
mod creation;
mod failure;
mod fight;
mod kept_values;
mod list_history;
mod pace;
mod proof;
mod reads;
mod recreation;
mod related;
mod resource_history;
mod revisions;
mod side_effects;
mod throttle;
mod view_history;
mod write_history;
mod writes;

pub use activity::{IndirectWrites, Influence, LONGEST_CALL};
pub use assess::{Assessment, Attempt, Loop, Spared};
pub use failure::Failure;
pub use fight::{Fight, Opponent};
pub use kept_values::KeptValues;
pub use list_history::{ClientListing, ListHistory};
pub use pace::{Pacing, Slowing};
pub use proof::{Condition, Fit, Ignored, Proof, Staleness};
pub use related::Related;
pub use resource_history::{Recorded, ResourceHistory, WATCH};
pub use writes::{Committed, Ended, Sent};

/// Failures or revisions further apart than this are not one run.
const LONGEST_PAUSE: std::time::Duration = std::time::Duration::from_hours(2);

/// Adds an item to a bounded list, and returns the one that was used longest ago if it had to go.
///
/// Most lists hold one item for good, so they grow by one.
fn push_bounded<T, K: Ord>(
    items: &mut Vec<T>,
    most: usize,
    item: T,
    used: fn(&T) -> K,
) -> Option<T> {
    let oldest = || (0..items.len()).min_by_key(|&index| used(&items[index]));
    let dropped = (items.len() >= most).then(oldest).flatten().map(|index| items.remove(index));
    items.reserve_exact(1);
    items.push(item);
    dropped
}

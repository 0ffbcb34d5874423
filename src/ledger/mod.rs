//! What is remembered of each watched resource, and the rules that judge a repeated write by it.
//!
//! Each step takes a record, an event, the time and the policy, and does no I/O. A record is
//! bounded, and whatever it drops can only lead to forwarding. `docs/suppression.md` states the rule.

mod activity;
mod backoff;
mod creation;
mod fight;
mod judge;
mod pace;
mod proof;
mod reads;
mod record;
mod scope;
mod sight;
mod track;
mod writes;

pub use activity::{LONGEST_FLIGHT, Marks, Touch};
pub use backoff::Failure;
pub use fight::{Contest, Opponent};
pub use judge::{Attempt, Remedy, Ruling, Spared, Surroundings, Trouble};
pub use pace::Pacing;
pub use proof::{Condition, Fit, Proof, Staleness};
pub use record::{Dossier, Ledger, WATCH};
pub use scope::{Listed, Scope};
pub use writes::Sent;

/// Adds an item to a bounded list, and returns the one that was used longest ago if it had to go.
///
/// Most lists hold one item for good, so they grow by one.
fn admit<T, K: Ord>(items: &mut Vec<T>, most: usize, item: T, used: fn(&T) -> K) -> Option<T> {
    let oldest = || (0..items.len()).min_by_key(|&index| used(&items[index]));
    let dropped = (items.len() >= most).then(oldest).flatten().map(|index| items.remove(index));
    items.reserve_exact(1);
    items.push(item);
    dropped
}

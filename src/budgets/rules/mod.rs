//! Budgets, fair queues and storms. Time is passed in, and nothing here waits.

mod brake;
mod bucket;
mod budget;
mod keys;
mod meter;
mod queue;
mod room;
mod share;
mod streak;
mod tally;

pub use brake::CloudThrottle;
pub use bucket::TokenRate;
pub use budget::{Budget, Terms, Turn};
pub use keys::{Rule, hash, quota_for};
pub use meter::Usage;
pub use queue::{Lane, Ticket};
pub use room::Room;
pub use share::{Demands, share};
pub use streak::{Streak, Surge};
pub use tally::Tally;

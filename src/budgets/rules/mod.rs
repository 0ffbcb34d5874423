//! Budgets, fair queues and storms. Time is passed in, and nothing here waits.

mod adaptive_rate;
mod bucket;
mod budget;
mod fair_share;
mod heavy_hitters;
mod keys;
mod meter;
mod queue;
mod share;
mod streak;

pub use adaptive_rate::CloudThrottle;
pub use bucket::TokenRate;
pub use budget::{Budget, BudgetKind, Turn};
pub use fair_share::FairShare;
pub use heavy_hitters::HeavyHitters;
pub use keys::{Rule, hash, quota_for};
pub use meter::Usage;
pub use queue::{Flow, Ticket};
pub use share::{Demands, share};
pub use streak::{Streak, Surge};

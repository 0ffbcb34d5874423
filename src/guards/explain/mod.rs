//! What controllers and people are told about a held or a risky change.

mod incident;
mod refusal;
mod repair;

pub use incident::{held, is_of_a_hold, let_through, waiting};
pub use refusal::{WAITING, refusal, warning};
pub use repair::stalled_repair;

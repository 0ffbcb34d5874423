//! The rules for destructive changes. They are pure, and know a cloud only by its catalog's facts.
//!
//! A write becomes a [`Proposal`] for each [`Cluster`] that it concerns. Each guard may find a
//! [`Breach`] in it, and [`Cluster::submit`] weighs those against the operators' [`Orders`].

mod breach;
mod cluster;
mod deployment;
mod description;
mod holds;
mod machines;
mod orders;
mod pool;
mod proposal;
mod removal;
mod repair;
mod replacement;
mod rollouts;
mod wording;

pub use breach::{Breach, Guard};
pub use cluster::{Cluster, Ending};
pub use deployment::{Deployment, Turn};
pub use description::{Description, Drain, Phase};
pub use holds::{Decision, Hold, Rules, Ruling, Stage};
pub use machines::Machine;
pub use orders::{Allowance, Order, Orders, Signature};
pub use pool::{Group, group_key};
pub use proposal::{Change, ClusterRef, Edit, Proposal, Sender, Subject};
pub use removal::CONFIRM_REMOVAL;
pub use repair::{Casualty, Symptom, UNREACHABLE_TAINT};
pub use rollouts::is_downgrade;
pub use wording::{finding, refusal, warning};

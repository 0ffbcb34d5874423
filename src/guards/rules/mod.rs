//! The rules for destructive changes. They are pure, and know a cloud only by its catalog's facts.
//!
//! A write becomes a [`Proposal`] for each [`Cluster`] that it concerns. Each guard may find a
//! [`Breach`] in it, and [`Cluster::submit`] weighs those against the operators' [`Directives`].

mod breach;
mod cluster;
mod deployment;
mod description;
mod directives;
mod holds;
mod machines;
mod pool;
mod proposal;
mod removal;
mod repair;
mod replacement;
mod rollouts;
mod wording;

pub use breach::{Breach, Guard};
pub use cluster::{Cluster, WriteEnd};
pub use deployment::{Deployment, Turn};
pub use description::{Description, Drain, Phase};
pub use directives::{Directive, Directives, RunApproval, Signature};
pub use holds::{Hold, Rules, Ruling, Stage, Submission};
pub use machines::Machine;
pub use pool::{Group, group_key};
pub use proposal::{Change, ClusterRef, Edit, Proposal, Sender, Subject};
pub use removal::CONFIRM_REMOVAL;
pub use repair::{Casualty, Symptom, UNREACHABLE_TAINT};
pub use rollouts::is_downgrade;
pub use wording::{finding, refusal, warning};

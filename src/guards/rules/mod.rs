//! The rules for destructive changes. They are pure, and know a cloud only by its catalog's facts.
//!
//! A write becomes a [`Proposal`] for each [`Cluster`] that it concerns. Each guard may find a
//! [`Breach`] in it, and [`Cluster::submit`] weighs those against the operators' [`Directives`].

mod admission;
mod breach;
mod clients;
mod cluster;
mod deployment;
mod directives;
mod forwarded;
mod holds;
mod machines;
mod merge;
mod names;
mod pool;
mod pool_writes;
mod proposal;
mod reads;
mod removal;
mod repair;
mod replacement;
mod resize;
mod rollouts;
mod safe_text;

pub use admission::{CONFIRM_REMOVAL, Edit, RolloutTrigger};
pub use breach::{Breach, Guard};
pub use clients::RecentDeletes;
pub use cluster::Cluster;
pub use deployment::{Deployment, Siblings, Turn};
pub use directives::{Attribution, Directive, DirectiveKind, Directives, RunApproval};
pub use forwarded::WriteEnd;
pub use holds::{Hold, MOST_LISTED, RuleContext, Ruling, Stage, Submission};
pub use machines::{Machine, MachineAlias};
pub use names::NumberedProject;
pub use pool::{AcceptedUpdate, Group, group_key};
pub use pool_writes::{PoolSettings, cluster_id};
pub use proposal::{Change, ClusterRef, Proposal, Sender, Subject};
pub use reads::{ClusterRead, complete_lists, gone, is_whole};
pub use repair::{DeadMachine, Symptom, UNREACHABLE_TAINT};
pub use rollouts::is_downgrade;

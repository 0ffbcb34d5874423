//! The admission webhook, and `noopgate check`.

#[path = "../support/mod.rs"]
mod support;

mod callers;
mod check;
mod cluster_deletes;
mod deployments;
mod dry_runs;
mod rig;
mod shoots;

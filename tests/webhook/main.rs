//! The admission webhook, and `noopgate check`.

#[path = "../support/mod.rs"]
mod support;

mod callers;
mod check;
mod deployments;
mod dry_runs;
mod rig;
mod shoots;

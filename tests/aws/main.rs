//! AWS's protocols and catalog entries, through the real gate.

mod cases;
mod depth;
mod must_forward;
mod requests;
#[path = "../support/mod.rs"]
mod support;

//! AWS's protocols and catalog entries, through the real gate.

mod cases;
mod depth;
mod everyday;
mod models;
mod must_forward;
mod protocols;
mod requests;
#[path = "../support/mod.rs"]
mod support;

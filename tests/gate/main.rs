//! What the gate promises for every dialect.

mod equivalences;
mod passage;
mod properties;
#[path = "../support/mod.rs"]
mod support;

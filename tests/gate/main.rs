//! What the gate promises for every dialect.

mod equivalences;
mod imports;
mod pipeline;
mod properties;
#[path = "../support/mod.rs"]
mod support;

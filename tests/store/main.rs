//! The store: one suite for every backend, and then what is particular to each.

mod eviction;
mod format;
mod journal;
mod packing;
mod records;
mod replicas;
mod suite;
#[path = "../support/mod.rs"]
mod support;
mod valkey;

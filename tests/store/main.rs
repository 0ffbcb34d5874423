//! The store: one suite for every backend, and then what is particular to each.

mod eviction;
mod journal;
mod records;
mod replicas;
mod suite;
mod valkey;

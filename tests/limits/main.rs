//! Budgets, quotas and storms, through the real gate on a fake clock.

#[path = "../support/mod.rs"]
mod support;

mod budgets;
mod many_keys;
mod one_key_each;
mod quotas;
mod storms;
mod throttles;
mod world;

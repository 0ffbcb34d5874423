//! Budgets, quotas and storms, through the real gate on a fake clock.

#[path = "../support/mod.rs"]
mod support;

mod budgets;
mod quotas;
mod storms;
mod throttles;
mod world;

//! Incidents, metrics, the API and the pages, on a fake clock. `tests/lab` has the browser,
//! Prometheus, traces and notifications.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod api;
mod commands;
mod desk;
mod estimates;
mod incidents;
mod metrics;
mod pages;
mod pools;
mod random_day;
mod reports;
mod search;

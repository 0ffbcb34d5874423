//! A forward proxy between infrastructure controllers and cloud APIs.
//!
//! Each group of modules uses only the groups above it, which `tests/gate/imports.rs` checks.
//! `docs/contributing/architecture.md` follows one call through them.

pub mod codec;

pub mod model;

pub mod catalog;

pub mod dialect;
pub mod policy;
pub mod store;

pub mod report;

pub mod context;

pub mod budgets;
pub mod guards;
pub mod loops;

pub mod gate;

pub mod admin;
pub mod analyze;
pub mod proxy;

pub mod kubernetes;

pub mod cli;

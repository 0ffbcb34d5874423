//! A forward proxy between infrastructure controllers and cloud APIs.
//!
//! Each group of modules uses only the groups above it. `docs/architecture.md` follows one call
//! through them.

pub mod model;

pub mod catalog;
pub mod policy;

pub mod diagnose;
pub mod guard;
pub mod ledger;
pub mod limit;

pub mod codec;
pub mod dialect;

pub mod report;
pub mod store;

pub mod gate;

pub mod admin;
pub mod analyze;
pub mod cli;
pub mod cluster;
pub mod proxy;

//! Azure Resource Manager, DigitalOcean, Hetzner and in-house APIs, through the real gate.

mod azure;
#[path = "../support/mod.rs"]
mod support;

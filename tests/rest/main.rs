//! Azure Resource Manager, DigitalOcean, Hetzner and in-house APIs, through the real gate.

mod azure;
mod azure_types;
mod identity;
mod in_house;
mod small_clouds;
#[path = "../support/mod.rs"]
mod support;

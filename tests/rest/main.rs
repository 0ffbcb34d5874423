//! Azure Resource Manager, DigitalOcean, Hetzner and in-house APIs, through the real gate.

mod answers;
mod azure;
mod azure_types;
mod identity;
mod in_house;
mod services;
mod small_clouds;
#[path = "../support/mod.rs"]
mod support;

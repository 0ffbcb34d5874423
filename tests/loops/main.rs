//! Loops through the real gate, on a fake clock.

#[path = "../support/mod.rs"]
mod support;

mod causes;
mod conditions;
mod failing;
mod fights;
mod gke;
mod ignored;
mod in_house;
mod observed;
mod pacing;
mod scale;
mod seed;
mod throttling;

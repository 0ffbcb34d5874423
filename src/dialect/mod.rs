//! Per API family: identity, errors, operations and made-up answers.

pub mod aws;
pub mod google;
mod ticket;
mod wire;

pub use ticket::{Ticket, request_id};
pub use wire::{Answer, Dialect, HostKind, Incoming, MadeUp, Parsed, Protocol, Refusal, Request};

//! The real binary, between a client and a TLS origin on loopback.

mod abuse;
mod access;
mod bodies;
mod certificates;
mod commands;
mod doctor;
mod faults;
mod large_lists;
mod lifecycle;
mod overload;
mod relaying;
mod rig;

//! What the user wants.

pub mod access;
pub mod guards;
pub mod notify;

//! Each wire format to one tree.

pub mod cbor;
mod document;
mod encoding;
pub mod form;
pub mod json;
pub mod protobuf;
pub mod xml;

pub use document::{Document, Part};
pub use encoding::inflate;

/// Deeper bodies are forwarded uninspected.
pub const DEEPEST: usize = 100;

/// The most that is inspected of one body, after inflating.
pub const LARGEST_BODY: usize = 8 << 20;

//! Each wire format to one tree.

pub mod cbor;
mod document;
mod encoding;
pub mod form;
pub mod json;
pub mod protobuf;
mod skim;
pub mod xml;

use std::cell::Cell;

pub use document::{Document, Part};
pub use encoding::inflate;
pub use skim::Skim;

/// Deeper bodies are forwarded uninspected.
pub const DEEPEST: usize = 100;

/// The most that is inspected of one body, after inflating.
pub const LARGEST_BODY: usize = 8 << 20;

/// The most values of one tree. A value can take two bytes on the wire, and hundreds in memory.
pub const MOST_VALUES: usize = 250_000;

/// How many more values a tree may have.
struct ValueBudget(Cell<usize>);

impl ValueBudget {
    fn new() -> Self {
        Self(Cell::new(MOST_VALUES))
    }

    fn take(&self, values: usize) -> Option<()> {
        self.0.get().checked_sub(values).map(|left| self.0.set(left))
    }
}

#[cfg(test)]
mod tests {
    use prost_reflect::DescriptorPool;
    use serde_json::Value;

    use super::*;

    /// Whether each format's tree of about so many values is decoded.
    fn are_decoded(values: usize) -> [bool; 5] {
        let known = xml::Collections(&Value::Null);
        let names: String = (0..values).map(|n| format!("a{n}=&")).collect();
        let paths = DescriptorPool::global().get_message_by_name("google.protobuf.FieldMask");
        [
            json::parse(format!("[{}0]", "0,".repeat(values)).as_bytes()).is_some(),
            xml::parse("<a/>".repeat(values).as_bytes(), known).is_some(),
            form::parse(form::pairs(&names), known).is_some(),
            cbor::parse(&cbor::encode(&vec!["text"; values].into())).is_some(),
            protobuf::decode(b"\x0a\x01a".repeat(values).into(), &paths.unwrap()).is_some(),
        ]
    }

    #[test]
    fn every_format_has_a_limit_on_values() {
        assert_eq!(are_decoded(MOST_VALUES - 10), [true; 5]);
        assert_eq!(are_decoded(MOST_VALUES + 10), [false; 5]);
    }
}

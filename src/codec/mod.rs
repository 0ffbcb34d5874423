//! Parses each wire format into a JSON tree.

pub mod cbor;
mod document;
mod encoding;
mod error;
pub mod form;
pub mod json;
pub mod protobuf;
mod skim;
mod split;
pub mod xml;

use std::cell::Cell;

pub use document::{Document, Part, value_length};
pub use encoding::inflate;
pub use error::{DecodeError, Result};
pub use skim::Skim;
pub use split::Splitter;

/// Deeper bodies are forwarded uninspected.
pub const DEEPEST: usize = 100;

/// The most that is inspected of one body, after inflating.
pub const LARGEST_BODY: usize = 8 << 20;

/// The most values of one tree. A value can take two bytes on the wire, and hundreds in memory.
pub const MOST_VALUES: usize = 250_000;

/// How many more values a tree may have.
pub struct ValueBudget(Cell<usize>);

impl ValueBudget {
    fn new() -> Self {
        Self::of(MOST_VALUES)
    }

    pub fn of(values: usize) -> Self {
        Self(Cell::new(values))
    }

    fn take(&self, values: usize) -> Result<()> {
        let left = self.0.get().checked_sub(values);
        left.map(|left| self.0.set(left)).ok_or(DecodeError::TooManyValues)
    }
}

#[cfg(test)]
mod tests {
    use prost_reflect::DescriptorPool;
    use serde_json::Value;

    use super::*;

    /// Why each format's tree of about so many values is refused.
    fn errors(values: usize) -> [Option<DecodeError>; 5] {
        let known = xml::Collections(&Value::Null);
        let names: String = (0..values).map(|n| format!("a{n}=&")).collect();
        let paths = DescriptorPool::global().get_message_by_name("google.protobuf.FieldMask");
        [
            json::parse(format!("[{}0]", "0,".repeat(values)).as_bytes()).err(),
            xml::parse("<a/>".repeat(values).as_bytes(), known).err(),
            form::parse(form::pairs(&names), known).err(),
            cbor::parse(&cbor::encode(&vec!["text"; values].into())).err(),
            protobuf::decode(b"\x0a\x01a".repeat(values).into(), &paths.unwrap()).err(),
        ]
    }

    #[test]
    fn every_format_has_a_limit_on_values() {
        assert_eq!(errors(MOST_VALUES - 10), [None; 5]);
        assert_eq!(errors(MOST_VALUES + 10), [Some(DecodeError::TooManyValues); 5]);
    }

    #[test]
    fn a_small_protobuf_body_has_the_same_limit() {
        let list = DescriptorPool::global().get_message_by_name("google.protobuf.ListValue");
        let empty_messages = b"\x0a\x00".repeat(MOST_VALUES / 3);
        let error = protobuf::decode(empty_messages.into(), &list.unwrap()).err();
        assert_eq!(error, Some(DecodeError::TooManyValues));
    }
}

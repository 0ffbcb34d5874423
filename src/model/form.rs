//! The canonical form of a value: bytes that only values with the same effect share.

use std::io::Write as _;

use serde_json::Value;

use super::equivalence::{MOST_EMBEDDED_VALUES, embedded_json};
use super::{Equivalence, FieldKind, Place};
use crate::codec::ValueBudget;

impl Place<'_> {
    /// Appends the bytes that a request's fingerprint is taken of.
    ///
    /// They ignore only key order, version markers, the order of sets and the layout of embedded
    /// JSON. Case, defaults and units are kept: a cloud may tell `false` from "left out".
    pub fn push_canonical(self, value: &Value, form: &mut Vec<u8>) {
        self.push_fields(value, true, form);
    }

    /// Appends the bytes that a state's digest is taken of, which leave out its outputs too.
    pub fn push_settings(self, value: &Value, form: &mut Vec<u8>) {
        self.push_fields(value, false, form);
    }

    fn push_fields(self, value: &Value, with_outputs: bool, form: &mut Vec<u8>) {
        match value {
            Value::Object(members) => {
                let mut sorted: Vec<_> = members.iter().collect();
                sorted.sort_unstable_by_key(|(name, _)| *name);
                form.push(b'{');
                for (name, member) in sorted {
                    let place = self.member(name);
                    let place = match place.kind(name, member) {
                        FieldKind::Setting => place,
                        FieldKind::Output if with_outputs => place.within_ignored(),
                        _ => continue,
                    };
                    form.push(b':');
                    push_text(form, name);
                    place.push_fields(member, with_outputs, form);
                }
                form.push(b'}');
            }
            Value::Array(items) => {
                form.push(b'[');
                if self.has(Equivalence::Set) && !self.any(|rule| rule.keep_order) {
                    let mut forms = vec![Vec::new(); items.len()];
                    for (item, form) in items.iter().zip(&mut forms) {
                        self.item().push_fields(item, with_outputs, form);
                    }
                    forms.sort_unstable();
                    form.extend(forms.concat());
                } else {
                    items.iter().for_each(|item| self.item().push_fields(item, with_outputs, form));
                }
                form.push(b']');
            }
            Value::String(text)
                if let Some(inner) = self.embedded()
                    && let Some(json) =
                        embedded_json(text, &ValueBudget::of(MOST_EMBEDDED_VALUES)) =>
            {
                form.push(b'j');
                inner.push_fields(&json, with_outputs, form);
            }
            scalar => push_scalar(form, scalar),
        }
    }
}

/// A string without its quotes; anything else as JSON.
pub fn scalar_text(value: &Value) -> std::borrow::Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// Appends text with its length, so that no two sequences of texts give the same bytes.
pub fn push_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u32).to_le_bytes());
    bytes.extend(text.as_bytes());
}

pub(super) fn push_scalar(bytes: &mut Vec<u8>, value: &Value) {
    // Writing to a vector cannot fail.
    let _ = match value {
        Value::String(text) => {
            bytes.push(b'"');
            return push_text(bytes, text);
        }
        // Rust prints the float 1.0 as 1, which is the same JSON number.
        Value::Number(number) if number.is_f64() => {
            write!(bytes, "#{};", number.as_f64().unwrap_or_default())
        }
        other => write!(bytes, "#{other};"),
    };
}

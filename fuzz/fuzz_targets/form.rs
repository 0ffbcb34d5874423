//! The form decoder.

#![no_main]

use noopgate::codec::{form, xml::Collections};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = form::parse(form::pairs(text), Collections(&serde_json::Value::Null));
});

//! The XML decoder.

#![no_main]

use noopgate::codec::xml::{Collections, parse};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    parse(text, Collections(&serde_json::json!({"Rules": "Rule"})));
});

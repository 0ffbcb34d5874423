//! What the CBOR decoder accepts, it can write again.

#![no_main]

use noopgate::codec::cbor;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(tree) = cbor::parse(bytes) {
        cbor::encode(&tree);
    }
});

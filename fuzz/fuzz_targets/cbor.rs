//! What the CBOR decoder accepts, reads the same once it is written again.

#![no_main]

use noopgate::codec::cbor;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(tree) = cbor::parse(bytes) {
        assert_eq!(cbor::parse(&cbor::encode(&tree)), Ok(tree));
    }
});

//! Host names, routes, queries and signatures.

#![no_main]

libfuzzer_sys::fuzz_target!(|head: &str| {
    noopgate_fuzz::exchange(head, b"{}", b"{}");
});

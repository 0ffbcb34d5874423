//! A whole call: its head, its body and its answer, with a blank line between each.

#![no_main]

libfuzzer_sys::fuzz_target!(|call: &str| {
    if let [head, body, answer] = call.splitn(3, "\n\n").collect::<Vec<_>>()[..] {
        noopgate_fuzz::exchange(head, body.as_bytes(), answer.as_bytes());
    }
});

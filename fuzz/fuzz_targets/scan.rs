//! A scan of a controller's log and of saved objects, with a blank line between the two.

#![no_main]

use std::sync::LazyLock;

use noopgate::kubernetes::scan::{Logs, Scan};
use tempfile::NamedTempFile;

static SAVED: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (log, objects) = input.split_once("\n\n").unwrap_or(("", input));
    let mut logs = Logs::default();
    // A diff counts as a loop only once it has been logged three times.
    logs.read([log; 4].join("\n").as_bytes()).unwrap();
    std::fs::write(&*SAVED, objects).unwrap();
    Scan::of_files(&[SAVED.path().into()], None, &logs).ok();
});

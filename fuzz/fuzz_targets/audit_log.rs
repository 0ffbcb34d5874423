//! The reader of audit logs.

#![no_main]

use std::sync::LazyLock;

use noopgate::analyze::Analyzer;
use noopgate::catalog::Catalog;

// One for the whole run, since a new one would load the catalog again.
static ANALYZER: LazyLock<Analyzer> = LazyLock::new(|| Analyzer::new(Catalog::new(&[]).unwrap()));

libfuzzer_sys::fuzz_target!(|log: &[u8]| ANALYZER.add("log".into(), Ok(log), 2));

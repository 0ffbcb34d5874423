//! The lazy reader sees what the full parser sees.

#![no_main]

use noopgate::codec::{Document, Part, json};
use noopgate::model::FieldPath;

fn items(document: &Document<'_>, path: &str) -> Option<Vec<serde_json::Value>> {
    let mut found = Vec::new();
    let mut collect = |part: Part<'_>| part.parse().map(|value| found.push(value.into_owned()));
    document.root().each(FieldPath::from(path).steps(), &mut collect).ok()?;
    found.sort_by_key(ToString::to_string);
    Some(found)
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let tree = json::parse(text).map(Document::Tree);
    for path in ["", "a", "a.b", "a.*.b"] {
        let lazy = items(&Document::Json(text), path);
        if let Ok(tree) = &tree {
            assert_eq!(lazy, items(tree, path));
        }
    }
});

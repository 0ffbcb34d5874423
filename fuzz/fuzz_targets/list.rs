//! The splitter of long lists. Its parts together must have the items of the whole.

#![no_main]

use bytes::Bytes;
use noopgate::codec::xml::{self, Collections};
use noopgate::codec::{Document, Part, Splitter, json};
use serde_json::Value;

/// `None` unless the text is a valid document whose `set` is a list.
fn items(text: &[u8]) -> Option<Vec<Value>> {
    let tree = match text.starts_with(b"<") {
        true => xml::parse(text, Collections(&serde_json::json!({"set": []}))).ok()?.remove("R")?,
        false => json::parse(text).ok()?,
    };
    (tree.is_object() && (tree["set"].is_array() || tree["set"].is_null())).then_some(())?;
    let mut found = Vec::new();
    let document = Document::Tree(tree);
    let mut collect = |item: Part<'_>| item.parse().map(|it| found.push(it.into_owned()));
    document.root().each(&["set".into()], &mut collect).ok()?;
    Some(found)
}

fn parts(text: &[u8], chunk: usize) -> Option<Vec<Bytes>> {
    let (mut splitter, mut parts) = (Splitter::new(None, &["set".into()], 0).ok()?, Vec::new());
    for mut input in text.chunks(chunk).map(Bytes::copy_from_slice) {
        while let Some(part) = splitter.next_part(&mut input).ok()? {
            parts.push(part);
        }
    }
    parts.push(splitter.finish().ok()?);
    Some(parts)
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let at_once = parts(text, usize::MAX);
    if let Some(whole) = items(text) {
        assert_eq!(at_once, parts(text, 1));
        let of_parts: Option<Vec<_>> = at_once.unwrap().iter().map(|part| items(part)).collect();
        if let Some(of_parts) = of_parts {
            assert_eq!(of_parts.concat(), whole);
        }
    }
});

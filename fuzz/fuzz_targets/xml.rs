//! The XML decoder. A skimmed item must read as a parsed one does.

#![no_main]

use noopgate::codec::xml::{Collections, skim};
use noopgate::codec::{Document, Skim};
use serde_json::{Value, json};

fn items(text: &[u8], list: Option<Skim<'_>>) -> Option<Vec<Value>> {
    let known = json!({"Rules": ["Rule"]});
    let (collections, mut found) = (Collections(&known), Vec::new());
    let tree = skim(text, collections, list).ok()?.into();
    let document = Document::Xml { tree, text, collections, reshape: Box::new(Some) };
    document.root().each(&["R".into(), "Rules".into()], &mut |item| {
        document.item(item).map(|item| found.push(item.into_owned()))
    }).ok()?;
    Some(found)
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if let (Some(parsed), Some(skimmed)) =
        (items(text, None), items(text, Some(Skim::new("Rules", vec!["Id"]))))
    {
        assert_eq!(parsed, skimmed);
    }
});

//! Kubernetes objects from the files that users save.

use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::Value;
use walkdir::WalkDir;

/// Calls `take` with the objects of a file, or of each file in a folder. A folder is searched for
/// `.yaml`, `.yml` and `.json` files, outside hidden folders.
pub(super) fn read_each(
    path: &Path,
    mut take: impl FnMut(Vec<Value>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(visible) {
        let entry = entry?;
        let ending = entry.path().extension().unwrap_or_default().to_ascii_lowercase();
        let wanted = entry.depth() == 0 || ["yaml", "yml", "json"].iter().any(|it| ending == *it);
        if wanted && !entry.file_type().is_dir() {
            let file = entry.path().display().to_string();
            let bytes = std::fs::read(entry.path()).with_context(|| file.clone())?;
            take(parse(&file, &bytes)?).with_context(|| file.clone())?;
        }
    }
    Ok(())
}

/// Parses YAML, and therefore JSON too. A list is replaced by its items.
pub(super) fn parse(file: &str, mut bytes: &[u8]) -> anyhow::Result<Vec<Value>> {
    // A rendered chart with its CRDs is far past the parser's default budget.
    let options = serde_saphyr::options! {
        budget: None,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
    };
    let mut objects = Vec::new();
    for document in serde_saphyr::read_with_options(&mut bytes, options) {
        // The lines around a mistake may belong to a Secret.
        let document = document
            .map_err(|error| anyhow!("{file} is not valid YAML: {}", error.without_snippet()))?;
        flatten(document, &mut objects);
    }
    Ok(objects)
}

fn flatten(mut document: Value, objects: &mut Vec<Value>) {
    let item_kind = document["kind"].as_str().and_then(|kind| kind.strip_suffix("List"));
    // Some kinds, such as ManagedPrefixList, are not lists.
    if let Some(item_kind) = item_kind.filter(|_| document["items"].is_array()).map(String::from) {
        let version = document["apiVersion"].clone();
        document = document["items"].take();
        // The API leaves these out of the items of a typed list.
        for item in document.as_array_mut().into_iter().flatten().flat_map(Value::as_object_mut) {
            item.entry("kind").or_insert(item_kind.as_str().into());
            item.entry("apiVersion").or_insert(version.clone());
        }
    }
    match document {
        Value::Array(items) => items.into_iter().for_each(|item| flatten(item, objects)),
        object => objects.push(object),
    }
}

//! Compares the shapes of two answers.

use serde_json::Value;

/// The path of each member, at any depth.
pub fn members(value: &Value) -> Vec<String> {
    let below = |(name, member): (&String, &Value)| {
        let inner = members(member).into_iter().map(|path| format!("{name}.{path}"));
        inner.chain([name.clone()]).collect::<Vec<_>>()
    };
    value.as_object().into_iter().flatten().flat_map(below).collect()
}

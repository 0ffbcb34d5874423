//! The Helm chart's schema has the policy's own. `UPDATE_CHART=1` makes this test write it there.

use serde_json::Value;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/helm/noopgate/values.schema.json");
const LINE_START: &str = r#"    "policy": "#;

/// Leaves out what only an editor needs, so that rewording a comment does not change the chart.
fn without_notes(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(without_notes),
        Value::Object(keys) => {
            let notes = ["$schema", "title", "description", "default", "format"];
            keys.retain(|key, value| value.is_object() || !notes.contains(&key.as_str()));
            keys.values_mut().for_each(without_notes);
        }
        _ => {}
    }
}

#[test]
fn the_chart_accepts_the_keys_that_a_policy_has() {
    let mut schema = noopgate::policy::schema();
    without_notes(&mut schema);
    let text = std::fs::read_to_string(FILE).unwrap();
    let line = text.lines().find(|line| line.starts_with(LINE_START)).unwrap();
    let expected = format!("{LINE_START}{schema},");
    if std::env::var_os("UPDATE_CHART").is_some() {
        return std::fs::write(FILE, text.replacen(line, &expected, 1)).unwrap();
    }
    assert!(line == expected, "run `UPDATE_CHART=1 cargo test --test policy chart`");
}

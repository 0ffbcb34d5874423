//! The JSON Schema of a policy file, for editors and the Helm chart.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Policy;
use super::layers::DEFAULTS;

pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<Policy>().to_value();
    make_optional(&mut schema, &DEFAULTS);
    let keys = &mut schema["properties"];
    make_optional(&mut keys["overrides"]["items"]["properties"]["loops"], &DEFAULTS["loops"]);
    keys["extends"] = json!({
        "description": "The policy that this one is laid over: default, observe, production or a file.",
        "type": "string",
        "default": "default",
    });
    keys["catalog"] = json!({ "description": keys["catalog"]["description"] });
    allow_other_spellings(&mut schema);
    schema["patternProperties"] = json!({ "^x-": { "description": "A place to define anchors." } });
    schema
}

/// A file may leave out whatever has a default.
fn make_optional(schema: &mut Value, defaults: &Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    let Some(defaults_by_key) = defaults.as_object() else {
        schema.insert("default".into(), defaults.clone());
        return;
    };
    schema.remove("required");
    for choice in schema.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten() {
        make_optional(choice, defaults);
    }
    for (key, default) in defaults_by_key {
        if let Some(inner) = schema.get_mut("properties").and_then(|keys| keys.get_mut(key)) {
            make_optional(inner, default);
        }
    }
}

/// The schema must accept whatever the loader does.
fn allow_other_spellings(schema: &mut Value) {
    let children: Box<dyn Iterator<Item = &mut Value>> = match schema {
        Value::Object(keys) => Box::new(keys.values_mut()),
        Value::Array(items) => Box::new(items.iter_mut()),
        _ => return,
    };
    children.for_each(allow_other_spellings);
    let Value::Object(keys) = schema else { return };
    let is_off = |word: &Value| word == "off";
    if let Some(Value::Array(words)) = keys.get_mut("enum")
        && words.iter().any(is_off)
        && !words.contains(&false.into())
    {
        // Helm and other YAML 1.1 tools turn a bare `off` into `false`.
        words.push(false.into());
        keys.remove("type");
    }
    let Some(kinds) = keys.get_mut("type").filter(|kinds| !kinds.is_object()) else { return };
    let mut all = kinds.as_array().cloned().unwrap_or_else(|| vec![kinds.clone()]);
    let has = |kind: &str| all.iter().any(|it| it == kind);
    let (is_section, is_count) = (has("object") || has("array"), has("integer") && !has("string"));
    // A section whose lines are all commented out is null, and a template may quote a number.
    all.extend((is_section && !has("null")).then(|| "null".into()));
    all.extend(is_count.then(|| "string".into()));
    if all.len() > 1 {
        *kinds = all.into();
    }
    if is_count {
        keys.insert("pattern".into(), "^[0-9]+$".into());
    }
}

//! The JSON Schema of a policy file, for editors.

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

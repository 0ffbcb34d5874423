//! Shorthand that is written out before an entry is read: `like`, and the operations that a
//! resource with a `rest` path has by convention.

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{ANY_RESOURCE, overlay};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rest {
    /// Of one resource. Without its last segment, it is the collection.
    path: String,
    /// The member of an answer that holds the resource.
    #[serde(default)]
    envelope: String,
    /// The member of a list's answer that holds the items.
    #[serde(default)]
    list: String,
}

/// `conventions` is laid over each conventional operation of that verb, and `false` there leaves the
/// verb out. An entry in `operations` is laid over the result.
pub(super) fn expand(service: &mut Value) -> anyhow::Result<()> {
    let Some(settings) = service.as_object_mut() else { bail!("an entry should be a map") };
    let conventions = settings.remove("conventions").unwrap_or_default();
    let root = settings.get("root").and_then(Value::as_str).unwrap_or_default().to_owned();
    let Some(Value::Object(resources)) = settings.get_mut("resources") else { return Ok(()) };
    let names: Vec<String> = resources.keys().cloned().collect();
    for name in &names {
        // The entry for any path holds what is assumed of every resource of a plain REST API.
        if name != ANY_RESOURCE
            && resources.contains_key(ANY_RESOURCE)
            && resources[name]["rest"].is_object()
            && resources[name]["like"].is_null()
        {
            resources[name]["like"] = ANY_RESOURCE.into();
        }
    }
    for name in &names {
        inherit(resources, name).with_context(|| format!("resource {name}"))?;
    }

    let mut operations = json!({});
    for (name, resource) in resources {
        let Some(rest) = resource.as_object_mut().and_then(|entry| entry.remove("rest")) else {
            continue;
        };
        let rest = Rest::deserialize(rest).with_context(|| format!("resource {name}: rest"))?;
        if !rest.path.starts_with('/') {
            bail!("resource {name}: the path should look like `/things/{{name}}`");
        }
        if resource["id"].is_null() {
            resource["id"] = rest.path[1..].strip_prefix(&root).unwrap_or(&rest.path).into();
        }
        // A write's answer usually holds the resource.
        resource["keep"] = true.into();
        for (verb, mut operation) in rest.operations(name) {
            match conventions.get(verb) {
                Some(Value::Bool(false)) => continue,
                Some(convention) => overlay(&mut operation, convention.clone()),
                None => {}
            }
            operations[format!("{name}.{verb}")] = operation;
        }
    }
    if operations != json!({}) {
        overlay(&mut operations, settings.remove("operations").unwrap_or_else(|| json!({})));
        settings.insert("operations".into(), operations);
    }
    Ok(())
}

fn inherit(resources: &mut Map<String, Value>, name: &str) -> anyhow::Result<()> {
    // Taking `like` out first ends a cycle.
    let Some(like) = resources[name].as_object_mut().and_then(|entry| entry.remove("like")) else {
        return Ok(());
    };
    let Some(model) = like.as_str().filter(|model| resources.contains_key(*model)) else {
        bail!("no resource is named {like}");
    };
    inherit(resources, model)?;
    let mut entry = resources[model].clone();
    overlay(&mut entry, resources[name].take());
    resources[name] = entry;
    Ok(())
}

impl Rest {
    fn operations(&self, resource: &str) -> Vec<(&'static str, Value)> {
        let Rest { path, envelope, list } = self;
        let write = |kind: &str, route: String| json!({"kind": kind, "routes": [route], "resource": resource});
        let update = |method: &str, how: &str| {
            let mut update = write("update", format!("{method} {path}"));
            update["sets"] = json!({"": {"to": "", "how": how}});
            update["tokens"] = json!(["?if-match"]);
            update
        };
        let read = |route: &str, shows: Value| json!({"kind": "read", "routes": [format!("GET {route}")], "shows": [shows]});
        let mut operations = vec![
            ("get", read(path, json!({"resource": resource, "at": envelope}))),
            ("put", update("PUT", "replace")),
            ("patch", update("PATCH", "patch")),
            ("delete", write("delete", format!("DELETE {path}"))),
        ];
        match path.rsplit_once('/') {
            Some((_, last)) if last.starts_with("{+") => {
                operations.push(("post", write("action", format!("POST {path}"))))
            }
            Some((collection, last)) if last.starts_with('{') => operations.extend([
                ("list", read(collection, json!({"resource": resource, "each": list}))),
                ("create", write("create", format!("POST {collection}"))),
                ("post", write("action", format!("POST {path}/{{+action}}"))),
            ]),
            _ => {}
        }
        operations
    }
}

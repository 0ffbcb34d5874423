//! What an operation's `wire` entry asks of a decoded write.
//! `docs/contributing/catalog.md` lists the settings.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Value, json};
use smol_str::SmolStr;

use super::masks::update_mask;
use super::names::CamelCase;
use crate::catalog::{Operation, Reshape, Service};
use crate::dialect::Request;
use crate::model::FieldPath;

/// Puts the request in the catalog's terms, and gives the entry that describes it best.
/// `None` if its mask cannot be read.
pub(super) fn write<'s>(
    request: &mut Request,
    service: &'s Service,
    routed: &'s Arc<Operation>,
) -> Option<&'s Arc<Operation>> {
    let is_set = |path: &FieldPath| path.find(&request.body).is_some_and(|v| v != "");
    let instead = routed.wire.instead.iter().find(|(path, _)| is_set(path));
    let operation = instead.and_then(|(_, key)| service.operations.get(key)).unwrap_or(routed);

    if operation.wire.empty_is_unset {
        let is_empty = |value: &Value| value == "" || value.as_array().is_some_and(Vec::is_empty);
        request.body.as_object_mut()?.retain(|_, value| !is_empty(value));
    }
    for (name, zero) in &operation.wire.implied {
        request.body.as_object_mut()?.entry(name).or_insert_with(|| zero.clone());
    }
    for name in &operation.wire.typed {
        if let Some(parameter) = request.parameters.get_mut(name.as_str()) {
            *parameter = serde_json::from_str(parameter.as_str()?).ok()?;
        }
    }
    if operation.wire.reshape == Some(Reshape::DnsChange) {
        dns_change(&mut request.body)?;
    }
    take_mask(request, operation, CamelCase::of(service))?;
    Some(operation)
}

fn take_mask(request: &mut Request, operation: &Operation, names: CamelCase<'_>) -> Option<()> {
    let Some(source) = &operation.wire.mask else { return Some(()) };
    // Beside a wrapped resource, Google takes the mask from the query or from the body, whichever
    // the model names. Terraform's Pub/Sub updates rely on that.
    let name = source.trim_start_matches('?');
    let is_wrapped = !operation.sets.contains_key(&FieldPath::default());
    let in_body = request.body.as_object_mut().filter(|_| is_wrapped).and_then(|b| b.remove(name));
    let given = match (request.parameters.remove(name), in_body) {
        (Some(one), Some(other)) if one != other => return None,
        (in_query, in_body) => in_query.or(in_body),
    };
    let given = given.filter(|mask| mask != "");
    let default = || operation.wire.default_mask.as_deref().map(Value::from);
    let Some(text) = given.or_else(default) else { return Some(()) };
    let mut mask = update_mask(text.as_str()?, names)?;
    if let Some(prefix) = &operation.wire.mask_prefix {
        for path in mask.iter_mut().filter(|path| path.0.first().is_some_and(|s| s == prefix)) {
            path.0.remove(0);
        }
    }
    let is_field =
        |name: &SmolStr| operation.wire.maskable.as_ref().is_none_or(|all| all.contains(name));
    // Any other word has a meaning of its own. No entry lists this parameter, so it is forwarded.
    if !mask.iter().all(|path| path.0.first().is_none_or(is_field)) {
        request.parameters.insert("updateMask".into(), text);
    }
    request.mask = Some(mask);
    Some(())
}

/// Cloud DNS changes a record set by deleting and adding it in one call. This lists what befalls
/// each: `{"changes": [{"action": "replace", "record": ..., "was": ...}]}`.
fn dns_change(body: &mut Value) -> Option<()> {
    let body = body.as_object_mut()?;
    let mut take = |name| match body.remove(name) {
        None => Some(Vec::new()),
        Some(records) => serde_json::from_value::<Vec<Value>>(records).ok(),
    };
    let (additions, deletions) = (take("additions")?, take("deletions")?);
    let identity = |record: &Value| [&record["name"], &record["type"]].map(Value::to_string);
    let mut changes = Vec::new();
    let mut deleted = HashMap::default();
    for record in deletions {
        deleted.insert(identity(&record), changes.len());
        changes.push(json!({"action": "delete", "record": record}));
    }
    for record in additions {
        match deleted.remove(&identity(&record)).map(|index| &mut changes[index]) {
            Some(change) => {
                *change = json!({"action": "replace", "record": record, "was": change["record"]});
            }
            None => changes.push(json!({"action": "add", "record": record})),
        }
    }
    body.insert("changes".into(), changes.into()).is_none().then_some(())
}

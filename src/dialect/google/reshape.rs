//! What an operation's `wire` entry asks of a decoded write. `docs/google.md` lists the settings.

use std::sync::Arc;

use serde_json::Value;

use super::masks::update_mask;
use super::names::Names;
use crate::catalog::{Operation, Service};
use crate::dialect::Request;
use crate::model::FieldPath;

/// Puts the request in the catalog's terms, and gives the entry that describes it best.
/// `None` if its mask cannot be read.
pub(super) fn write<'s>(
    request: &mut Request,
    service: &'s Service,
    routed: &'s Arc<Operation>,
) -> Option<&'s Arc<Operation>> {
    let is_set = |path: &str| FieldPath::from(path).find(&request.body).is_some_and(|v| v != "");
    let instead = settings(routed, "instead").find(|(path, _)| is_set(path));
    let operation =
        instead.and_then(|(_, key)| service.operations.get(key.as_str()?)).unwrap_or(routed);

    if operation.wire["empty_is_unset"] == true {
        let is_empty = |value: &Value| value == "" || value.as_array().is_some_and(Vec::is_empty);
        request.body.as_object_mut()?.retain(|_, value| !is_empty(value));
    }
    for (path, zero) in settings(operation, "implied") {
        let (parent, name) = path.rsplit_once('.').unwrap_or(("", path));
        if let Some(Value::Object(parent)) = find_mut(&mut request.body, parent) {
            parent.entry(name).or_insert_with(|| zero.clone());
        }
    }
    take_mask(request, operation, Names::of(service))?;
    Some(operation)
}

fn settings<'o>(
    operation: &'o Operation,
    name: &str,
) -> impl Iterator<Item = (&'o String, &'o Value)> {
    operation.wire[name].as_object().into_iter().flatten()
}

fn find_mut<'v>(root: &'v mut Value, path: &str) -> Option<&'v mut Value> {
    path.split_terminator('.').try_fold(root, |value, step| value.get_mut(step))
}

fn take_mask(request: &mut Request, operation: &Operation, names: Names<'_>) -> Option<()> {
    let Some(source) = operation.wire["mask"].as_str() else { return Some(()) };
    let given = match source.strip_prefix('?') {
        Some(parameter) => request.parameters.remove(parameter),
        None => request.body.as_object_mut()?.remove(source),
    };
    let given = given.filter(|mask| mask != "");
    let Some(text) = given.as_ref().or(operation.wire.get("default_mask")) else { return Some(()) };
    let mut mask = update_mask(text.as_str()?, names)?;
    if let Some(prefix) = operation.wire["mask_prefix"].as_str() {
        for path in mask.iter_mut().filter(|path| path.0.first().is_some_and(|s| s == prefix)) {
            path.0.remove(0);
        }
    }
    request.mask = Some(mask);
    Some(())
}

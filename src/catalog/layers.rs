//! Builds one service from its layers: generated, then reviewed, then the user's.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::{AnswerKind, Operation, Resource, Router, Service};
use crate::model::Digest;

/// Lays `upper` over `lower`: maps merge key by key, `null` removes a key, and all else replaces.
pub fn overlay(lower: &mut Value, upper: Value) {
    match (lower, upper) {
        (Value::Object(lower), Value::Object(upper)) => {
            for (key, value) in upper {
                if value.is_null() {
                    lower.remove(&key);
                } else {
                    overlay(lower.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (lower, upper) => *lower = upper,
    }
}

/// The generator only guesses which lists are sets, so their order stays part of a request and of
/// a state. Tags and IAM policies are the exceptions: their rules are written out in the generator.
pub(super) fn distrust_sets(generated: &mut Value) {
    for (resource, _, rule) in set_rules(generated) {
        if rule.get("verbatim").is_none() && !resource.contains("iamPolicy") {
            rule["keep_order"] = true.into();
        }
    }
}

/// A layer that calls a list a set confirms the generator's guess.
pub(super) fn confirm_sets(merged: &mut Value, layer: &mut Value) {
    for (resource, path, _) in set_rules(layer) {
        let steps = ["resources", resource, "fields", path];
        let rule = steps.iter().try_fold(&mut *merged, |value, step| value.get_mut(step));
        rule.and_then(Value::as_object_mut).map(|rule| rule.remove("keep_order"));
    }
}

/// Each rule that says `same: [set]`, with its resource and its path.
fn set_rules(layer: &mut Value) -> impl Iterator<Item = (&str, &str, &mut Value)> {
    fn entries<'v>(
        value: &'v mut Value,
        key: &str,
    ) -> impl Iterator<Item = (&'v String, &'v mut Value)> + use<'v> {
        value.get_mut(key).and_then(Value::as_object_mut).into_iter().flatten()
    }
    let rules = entries(layer, "resources").flat_map(|(resource, entry)| {
        entries(entry, "fields").map(move |(path, rule)| (resource.as_str(), path.as_str(), rule))
    });
    rules.filter(|(.., rule)| {
        rule["same"].as_array().is_some_and(|it| it.iter().any(|it| it == "set"))
    })
}

pub(super) fn build(mut merged: Value) -> anyhow::Result<Service> {
    let mut take = |key| match merged.as_object_mut().and_then(|members| members.remove(key)) {
        None => Ok(Map::new()),
        Some(Value::Object(entries)) => Ok(entries),
        Some(_) => bail!("`{key}` should be a map of names to entries"),
    };
    let (resources, operations) = (take("resources")?, take("operations")?);
    let settings = revision(Digest::ABSENT, &merged);
    let mut service = Service::deserialize(merged)?;

    for (key, entry) in operations {
        let revision = revision(settings, &entry);
        let operation =
            Operation::deserialize(entry).with_context(|| format!("operation {key}"))?;
        let name =
            if operation.name.is_empty() { key.as_str().into() } else { operation.name.clone() };
        service.operations.insert(key.into(), Arc::new(Operation { name, revision, ..operation }));
    }
    let answers_with_state =
        |it: &&Arc<Operation>| it.is_suppressible() && it.wire.answer == Some(AnswerKind::State);
    let in_answers: Vec<_> = service
        .operations
        .values()
        .filter(answers_with_state)
        .flat_map(|it| &it.resource)
        .collect();
    for (name, entry) in resources {
        let revision = revision(settings, &entry);
        let resource = Resource::deserialize(entry).with_context(|| format!("resource {name}"))?;
        let name = SmolStr::from(name);
        let keep = resource.keep || in_answers.contains(&&name);
        service
            .resources
            .insert(name.clone(), Arc::new(Resource { name, revision, keep, ..resource }));
    }
    check_references(&service)?;
    service.router = Router::new(service.operations.values(), service.fold_case);
    Ok(service)
}

fn revision(settings: Digest, entry: &Value) -> Digest {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&settings.0).update(entry.to_string().as_bytes());
    let mut digest = Digest::ABSENT;
    hasher.finalize_xof().fill(&mut digest.0);
    digest
}

fn check_references(service: &Service) -> anyhow::Result<()> {
    for (key, operation) in &service.operations {
        for other in operation.wire.instead.values() {
            let exists = service.operations.contains_key(other);
            ensure!(exists, "operation {key}: no operation is named {other}");
        }
        for name in operation.shows.iter().map(|shows| &shows.resource).chain(&operation.resource) {
            ensure!(
                service.resources.contains_key(name),
                "operation {key}: no resource is named {name}"
            );
        }
    }
    for (name, resource) in &service.resources {
        for child in &resource.children {
            // A longer id is what makes it a child, and it rules out cycles.
            let is_child = |child: &Arc<Resource>| child.id.0.len() > resource.id.0.len();
            ensure!(
                service.resources.get(&child.resource).is_some_and(is_child),
                "resource {name}: no resource below it is named {}",
                child.resource
            );
        }
    }
    Ok(())
}

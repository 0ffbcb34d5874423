//! Builds one service from its layers: generated, then reviewed, then the user's.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::{Operation, Resource, Router, Service};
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

pub(super) fn build(mut merged: Value) -> anyhow::Result<Service> {
    let mut take = |key| match merged.as_object_mut().and_then(|members| members.remove(key)) {
        None => Ok(Map::new()),
        Some(Value::Object(entries)) => Ok(entries),
        Some(_) => bail!("`{key}` should be a map of names to entries"),
    };
    let (resources, operations) = (take("resources")?, take("operations")?);
    let settings = revision(Digest::ABSENT, &merged);
    let mut service = Service::deserialize(merged)?;

    for (name, entry) in resources {
        let revision = revision(settings, &entry);
        let resource = Resource::deserialize(entry).with_context(|| format!("resource {name}"))?;
        let name = SmolStr::from(name);
        service.resources.insert(name.clone(), Arc::new(Resource { name, revision, ..resource }));
    }
    for (key, entry) in operations {
        let revision = revision(settings, &entry);
        let operation =
            Operation::deserialize(entry).with_context(|| format!("operation {key}"))?;
        let name =
            if operation.name.is_empty() { key.as_str().into() } else { operation.name.clone() };
        service.operations.insert(key.into(), Arc::new(Operation { name, revision, ..operation }));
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

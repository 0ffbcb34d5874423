//! Builds the canonical id of a resource, and of its relatives, from the variables of a request.

use serde_json::Value;
use smol_str::{SmolStr, StrExt};

use super::Request;
use crate::catalog::{IdSegment, IdTemplate, Operation, Resource, Service, Spelling, Variables};
use crate::codec::{DecodeError, Result};
use crate::model::{FieldPath, ResourceId, Target, scalar_text};

/// A request that names more resources than this is not decoded.
pub(super) const MOST_TARGETS: usize = 1000;

pub(super) enum Address {
    Exact(Target),
    /// A variable is unknown.
    Partial {
        /// What a read of this address lists.
        scope: ResourceId,
        /// What a write to it touches: the innermost known ancestor, else the whole service.
        nearest: Target,
    },
}

pub(super) fn lookup<'v>(variables: &'v Variables, name: &str) -> Option<&'v SmolStr> {
    // Google writes "any" as a dash.
    let known = |value: &&SmolStr| !value.is_empty() && *value != "-";
    variables.iter().find(|(key, _)| key == name).map(|(_, value)| value).filter(known)
}

pub(super) fn bind(variables: &mut Variables, name: &SmolStr, value: SmolStr) {
    variables.retain(|(key, _)| key != name);
    variables.push((name.clone(), value));
}

/// Gives each variable its canonical spelling. Doing so twice changes nothing.
pub(super) fn respell(service: &Service, resource: &Resource, variables: &mut Variables) {
    for (name, value) in variables {
        for spelling in resource.spelling.get(name).into_iter().flatten() {
            *value = match spelling {
                Spelling::AfterSlash => value.rsplit('/').next().unwrap_or_default().into(),
                Spelling::AfterColon => value.rsplit(':').next().unwrap_or_default().into(),
                Spelling::ArnName => arn_name(value).into(),
                Spelling::Lowercase => value.to_lowercase_smolstr(),
                Spelling::NoTrailingDot => value.trim_end_matches('.').into(),
            };
        }
        if service.fold_case {
            *value = value.to_lowercase_smolstr();
        }
    }
}

fn arn_name(text: &str) -> &str {
    let Some(resource) = text.strip_prefix("arn:").and_then(|rest| rest.splitn(5, ':').nth(4))
    else {
        return text;
    };
    resource.split_once(['/', ':']).map_or(resource, |(_, name)| name)
}

/// Appends the template's segments, and says whether every variable was known.
fn fill(id: &mut String, template: &IdTemplate, variables: &Variables) -> bool {
    template.0.iter().all(|segment| {
        let text = match segment {
            IdSegment::Literal(text) => Some(text),
            IdSegment::Variable(name) | IdSegment::Path(name) => lookup(variables, name),
        };
        text.map(|text| id.extend(["/", text])).is_some()
    })
}

pub(super) fn link(template: &IdTemplate, variables: &Variables) -> Option<ResourceId> {
    let mut id = String::new();
    fill(&mut id, template, variables).then(|| id.trim_start_matches('/').into())
}

/// The whole service in one account.
pub(super) fn root(service: &Service, variables: &Variables) -> String {
    let mut id = String::with_capacity(160);
    id.push_str(&service.service);
    fill(&mut id, &service.root, variables);
    if service.fold_case {
        id.make_ascii_lowercase();
    }
    id
}

pub(super) fn locate(service: &Service, resource: &Resource, variables: &Variables) -> Address {
    let mut id = root(service, variables);
    let mut target = Target::whole_service(id.as_str().into());
    let mut unknown = None;
    for (index, segment) in resource.id.0.iter().enumerate() {
        id.push('/');
        let name = match segment {
            IdSegment::Literal(text) => {
                id.push_str(text);
                continue;
            }
            IdSegment::Variable(name) | IdSegment::Path(name) => name,
        };
        let scope = list_scope(&mut id, resource, variables);
        let Some(value) = lookup(variables, name) else {
            unknown = Some(scope);
            break;
        };
        target.lists.push(scope);
        let start = id.len();
        id.push_str(value);
        if let IdSegment::Path(_) = segment {
            let prefixes = value.match_indices('/').map(|(at, _)| id[..start + at].into());
            target.ancestors.extend(prefixes);
            if index + 1 == resource.id.0.len() {
                target.lists = target.ancestors.last().map(members_of).into_iter().collect();
            }
        }
        let only_groups = matches!(name.as_str(), "location" | "region" | "zone" | "provider")
            || name.starts_with("type");
        if !only_groups && index + 1 < resource.id.0.len() {
            target.ancestors.push(id.as_str().into());
        }
    }
    match unknown {
        None => {
            let (role, always_watched) = (resource.role, resource.is_always_watched());
            Address::Exact(Target { id: id.as_str().into(), role, always_watched, ..target })
        }
        Some(scope) => {
            let id = target.ancestors.pop().unwrap_or_else(|| target.root.clone());
            Address::Partial { scope, nearest: Target { id, lists: Vec::new(), ..target } }
        }
    }
}

/// Where an id is any path, nothing tells a resource from a collection. A read is then taken for
/// a list of what lies right below it, too.
pub(super) fn members_of(id: &ResourceId) -> ResourceId {
    format!("{id}/*").as_str().into()
}

/// The id of the target alone, which is all that an unwatched item of a list needs.
pub(super) fn id_of(
    service: &Service,
    resource: &Resource,
    variables: &Variables,
) -> Option<ResourceId> {
    let mut id = root(service, variables);
    fill(&mut id, &resource.id, variables).then(|| id.as_str().into())
}

/// Lists of different types share a prefix, so a scope ends in its type. Where one entry stands
/// for many types, the dialect tells them apart with the variable `*type`.
fn list_scope(prefix: &mut String, resource: &Resource, variables: &Variables) -> ResourceId {
    let length = prefix.len();
    prefix.extend(["*", lookup(variables, "*type").unwrap_or(&resource.name)]);
    let scope = prefix.as_str().into();
    prefix.truncate(length);
    scope
}

/// The variables of each resource that a request names, and the paths that named them.
pub(super) fn named_by<'o>(
    operation: &'o Operation,
    request: &Request,
    given: &Variables,
) -> Result<(Vec<Variables>, Vec<&'o FieldPath>)> {
    let mut each = vec![given.clone()];
    let mut used = Vec::new();
    for (name, paths) in operation.keys.iter().filter(|(name, _)| lookup(given, name).is_none()) {
        let Some((path, value)) = paths.iter().find_map(|path| Some((path, request.get(path)?)))
        else {
            continue;
        };
        used.push(path);
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        if values.is_empty() {
            continue;
        }
        DecodeError::TooManyTargets.unless(each.len() * values.len() <= MOST_TARGETS)?;
        let texts: Option<Vec<SmolStr>> = values.iter().map(key_text).collect();
        let texts = texts.ok_or(DecodeError::UnexpectedShape)?;
        let with_each = |variables: Variables| {
            texts.iter().map(move |text| {
                let mut variables = variables.clone();
                bind(&mut variables, name, text.clone());
                variables
            })
        };
        each = each.into_iter().flat_map(with_each).collect();
    }
    Ok((each, used))
}

pub(super) fn key_text(value: &Value) -> Option<SmolStr> {
    (value.is_string() || value.is_number()).then(|| scalar_text(value).into())
}

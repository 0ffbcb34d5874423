//! Builds the canonical id of a resource, and of its relatives, from the variables of a request.

use serde_json::Value;
use smol_str::{SmolStr, StrExt, format_smolstr};

use super::Request;
use crate::catalog::{IdSegment, IdTemplate, Operation, Resource, Service, Spelling, Variables};
use crate::codec::{DecodeError, Result};
use crate::model::{FieldPath, Key, ResourceId, Target, ends_in, is_among, scalar_text, words};

/// A request that names more resources than this is not decoded.
pub(super) const MOST_TARGETS: usize = 1000;

const SHORTEST_SECRET: usize = 16;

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
pub(super) fn respell(
    key: &Key,
    service: &Service,
    resource: &Resource,
    variables: &mut Variables,
) {
    follow_named_account(resource, variables);
    for (name, value) in variables {
        for spelling in resource.spelling.get(name).into_iter().flatten() {
            *value = match spelling {
                Spelling::AfterSlash => value.rsplit('/').next().unwrap_or_default().into(),
                Spelling::AfterColon => value.rsplit(':').next().unwrap_or_default().into(),
                Spelling::ArnName => arn_name(value).into(),
                Spelling::Lowercase => value.to_lowercase_smolstr(),
                Spelling::NoTrailingDot => value.trim_end_matches('.').into(),
                Spelling::Secret => conceal(key, value),
            };
        }
        if ends_in(name, "token") {
            *value = conceal(key, value);
        } else if name == "path" && value.len() >= SHORTEST_SECRET {
            *value = conceal_secret_segments(key, value);
        }
        if service.fold_case {
            *value = value.to_lowercase_smolstr();
        }
    }
}

/// An ARN or a queue's URL may name another account than the caller's, and its spelling in an id
/// leaves that out.
fn follow_named_account(resource: &Resource, variables: &mut Variables) {
    let is_account = |text: &&str| text.len() == 12 && text.bytes().all(|it| it.is_ascii_digit());
    let named = variables.iter().find_map(|(name, value)| {
        let is_full = ["arn:", "https://", "/"].iter().any(|start| value.starts_with(start));
        let is_shortened = || resource.spelling.contains_key(name) || name == "tagged";
        (is_full && is_shortened()).then(|| value.split([':', '/']).take(5).find(is_account))?
    });
    if let Some(named) = named.map(SmolStr::new)
        && let Some((_, own)) = variables.iter_mut().find(|(name, _)| name == "account")
        && is_account(&own.as_str())
    {
        *own = named;
    }
}

fn conceal(key: &Key, secret: &str) -> SmolStr {
    match secret.is_empty() || secret.starts_with("digest:") {
        true => secret.into(),
        false => format_smolstr!("digest:{}", key.digest(secret.as_bytes()).short()),
    }
}

/// In a path that the catalog does not describe, a secret is a long name in a collection such as
/// `tokens`, or a long run of digits and letters of both cases.
fn conceal_secret_segments(key: &Key, path: &str) -> SmolStr {
    const COLLECTIONS: &str = "token tokens key keys apikeys session sessions invites secrets";
    let is_random = |run: &str| {
        let kinds = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
        run.len() >= SHORTEST_SECRET && kinds.iter().all(|kind| run.as_bytes().iter().any(kind))
    };
    let mut collection = "";
    let segments = path.split('/').map(|segment| {
        let last_word = words(std::mem::replace(&mut collection, segment)).last();
        let is_listed = last_word.is_some_and(|word| is_among(word, COLLECTIONS));
        let is_secret = (is_listed && segment.len() >= SHORTEST_SECRET)
            || segment.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random);
        if is_secret { conceal(key, segment) } else { segment.into() }
    });
    segments.collect::<Vec<_>>().join("/").into()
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

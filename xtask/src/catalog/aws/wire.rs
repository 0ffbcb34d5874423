//! What the dialect needs of a model: routes, lists in XML, and the form of each success.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::keys::Key;
use super::model::{Api, Field, Operation};
use super::{hazards, pattern};

/// With its labels renamed to the id variables that they stand for.
pub fn route(api: &Api, operation: &Operation, keys: &[Key<'_>]) -> String {
    let (path, _) = split(operation);
    let label = |segment: &str| {
        let Some(label) = segment.strip_prefix('{').and_then(|s| s.strip_suffix('}')) else {
            return segment.to_owned();
        };
        let name = label.trim_end_matches('+');
        let key = keys
            .iter()
            .find(|key| key.field.member.location == "uri" && key.field.answer_name() == name);
        // An ARN that ends a path may come with its slashes unescaped.
        let greedy = name != label
            || (path.ends_with(segment) && key.is_some_and(|key| key.variable == "tagged"));
        let variable = key.map_or_else(|| format!("_{name}"), |key| key.variable.clone());
        format!("{{{}{variable}}}", if greedy { "+" } else { "" })
    };
    let path: Vec<_> = path.split('/').map(label).collect();
    let mut query: Vec<String> = literal_query(operation).map(Into::into).collect();
    if api.shares_route(operation) {
        let required = api
            .input(operation)
            .into_iter()
            .filter(|f| f.required && f.member.location == "querystring");
        query.extend(required.map(|field| field.answer_name()));
    }
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{} {}{mark}{}", operation.http.method, path.join("/"), query.join("&"))
}

fn split(operation: &Operation) -> (&str, &str) {
    let uri = &operation.http.request_uri;
    uri.split_once('?').unwrap_or((uri, ""))
}

fn literal_query(operation: &Operation) -> impl Iterator<Item = &str> {
    split(operation).1.split_terminator('&')
}

/// The parameters that only choose the operation, such as `?acl`.
pub fn route_parameters(operation: &Operation) -> impl Iterator<Item = String> {
    literal_query(operation).map(|pair| format!("?{}", pair.split('=').next().unwrap_or(pair)))
}

fn raw_payload(fields: &[Field<'_>]) -> Option<String> {
    fields.iter().find(|field| field.payload && field.is_scalar()).map(Field::answer_name)
}

/// How to decode a write.
pub fn of_write(api: &Api, operation: &Operation) -> Value {
    let input = api.input(operation);
    // The dialect lifts the first two kinds unasked.
    let is_known = pattern!("^(x-amzn?-.*|if-.*|accept|content-(md5|length))$");
    let headers = input.iter().filter(|field| field.member.location == "header");
    let headers: Vec<_> =
        headers.map(|f| f.answer_name().to_lowercase()).filter(|h| !is_known.is_match(h)).collect();
    json!({"payload": raw_payload(&input), "headers": headers})
}

pub fn of_read(api: &Api, operation: &Operation) -> Value {
    json!({"document": raw_payload(&api.output(operation))})
}

/// How to make up a write's success.
pub fn of_success(api: &Api, operation: &Operation, token: Option<&Field<'_>>) -> Value {
    let mut output = api.output(operation);
    let is_token = |field: &mut Field<'_>| {
        hazards::is_concurrency_token(field) || field.name == "NextLockToken"
    };
    let next = output.extract_if(.., |field| token.is_some() && is_token(field)).next();
    output.retain(|field| field.in_body() && !(api.is_ec2() && field.answer_name() == "return"));
    json!({
        "answer": (!output.is_empty()).then_some("last"),
        "status": operation.http.response_code.filter(|&code| code != 200),
        "token": next.map(|next| next.answer_name()),
    })
}

/// Adds each list and map below `fields`, with the names of its items.
pub fn collect_collections(
    fields: Vec<Field<'_>>,
    seen: &mut BTreeSet<String>,
    collections: &mut BTreeMap<String, BTreeSet<String>>,
) {
    for field in fields {
        if let Some(inner) = field.inner().filter(|_| !field.shape.flattened) {
            let item = match field.is("map") {
                true => Some("entry".to_owned()),
                false => Some(inner.member.location_name.as_deref().unwrap_or("member").into()),
            };
            // EC2's requests have no item names, and its answers only one.
            let item = item.filter(|_| !field.api.is_ec2());
            collections.entry(field.answer_name()).or_default().extend(item);
        }
        let innermost = field.inner().unwrap_or(field).item();
        if seen.insert(innermost.member.shape.clone()) {
            collect_collections(innermost.members(), seen, collections);
        }
    }
}

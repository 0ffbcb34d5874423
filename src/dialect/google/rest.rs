//! The parts of a REST request that every Google API shares.

use http::Method;
use http::request::Parts;
use serde_json::{Map, Value};

use super::masks::read_mask;
use super::names::Names;
use crate::codec::json;
use crate::dialect::{Incoming, Request};

const CREDENTIALS: [&str; 5] = ["access_token", "oauth_token", "bearer_token", "key", "$key"];
const NOISE: [&str; 6] = ["prettyPrint", "$prettyPrint", "pp", "quotaUser", "userIp", "$.xgafv"];
/// Headers that change what a call does. No entry lists them, so such a call is forwarded.
const CONDITIONS: [&str; 3] = ["if-match", "if-none-match", "if-unmodified-since"];

pub(super) fn credential(head: &Parts) -> &[u8] {
    let header = |name| head.headers.get(name).map(|value| value.as_bytes());
    let is_credential = |pair: &&str| CREDENTIALS.contains(&pair.split('=').next().unwrap_or(pair));
    header("authorization")
        .or_else(|| head.uri.query()?.split('&').find(is_credential).map(str::as_bytes))
        .or_else(|| header("x-goog-api-key"))
        .unwrap_or_default()
}

/// The method that the cloud acts on. Clients send a long GET, or a PATCH, as a POST.
pub(super) fn method(head: &Parts) -> &str {
    match head.headers.get("x-http-method-override") {
        None => head.method.as_str(),
        Some(method) if head.method == Method::POST || method == head.method.as_str() => {
            method.to_str().unwrap_or_default()
        }
        Some(_) => "",
    }
}

/// Whether the client writes enums as numbers and is answered so.
pub(super) fn has_numbered_enums(head: &Parts) -> bool {
    head.uri.query().is_some_and(|query| query.contains("enum-encoding"))
}

pub(super) fn decode(incoming: &Incoming<'_>, names: Names<'_>) -> Option<Request> {
    let head = incoming.head;
    let mut request = Request::default();
    add_query(&mut request, head.uri.query().unwrap_or_default().as_bytes(), names)?;
    if method(head) == "GET" {
        add_query(&mut request, incoming.body.map_or(&[], |form| &form[..]), names)?;
        request.body = Map::new().into();
    } else {
        request.body = json::parse_body(incoming.body?)?;
        names.respell(&mut request.body)?;
    }
    Some(request)
}

/// Adds the headers that carry meaning, in REST and gRPC alike, and takes out the read mask.
pub(super) fn finish(
    request: &mut Request,
    head: &Parts,
    names: Names<'_>,
    is_read: bool,
) -> Option<()> {
    for (name, value) in &head.headers {
        if CONDITIONS.contains(&name.as_str()) {
            add_parameter(&mut request.parameters, name.as_str(), value.to_str().ok()?);
        } else if name == "x-goog-fieldmask" {
            add_parameter(&mut request.parameters, "fields", value.to_str().ok()?);
        }
    }
    if is_read {
        take_read_mask(request, names);
    } else {
        request.parameters.remove("fields");
    }
    Some(())
}

/// A mask that cannot be read stays a parameter, so that the read licenses nothing.
fn take_read_mask(request: &mut Request, names: Names<'_>) {
    let fields = request.parameters.get("fields").and_then(Value::as_str);
    if let Some(mask) = fields.and_then(|fields| read_mask(fields, names)) {
        request.parameters.remove("fields");
        let is_everything = mask.is_empty() || mask.iter().any(|path| path.is_root());
        request.mask = (!is_everything).then_some(mask);
    }
}

/// `None` if it is not UTF-8, since decoding would make different requests look alike.
fn add_query(request: &mut Request, query: &[u8], names: Names<'_>) -> Option<()> {
    for (name, value) in form_urlencoded::parse(query) {
        match &*name {
            "alt" | "$alt" if value.starts_with("json") => {}
            "$fields" => add_parameter(&mut request.parameters, "fields", &value),
            name if NOISE.contains(&name) || CREDENTIALS.contains(&name) => {}
            _ if value.contains(char::REPLACEMENT_CHARACTER) => return None,
            name => add_parameter(&mut request.parameters, &names.member(name), &value),
        }
    }
    Some(())
}

/// A parameter that is repeated becomes a list.
pub(super) fn add_parameter(parameters: &mut Map<String, Value>, name: &str, value: &str) {
    match parameters.get_mut(name) {
        None => drop(parameters.insert(name.into(), value.into())),
        Some(Value::Array(values)) => values.push(value.into()),
        Some(first) => *first = vec![first.take(), value.into()].into(),
    }
}

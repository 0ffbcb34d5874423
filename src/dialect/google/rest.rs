//! The parts of a REST request that every Google API shares.

use http::Method;
use http::request::Parts;
use prost_reflect::MessageDescriptor;
use serde_json::{Map, Value};

use super::masks::read_mask;
use super::names::CamelCase;
use crate::codec::{DecodeError, Result, json, protobuf};
use crate::dialect::request::{add_parameter, header_text};
use crate::dialect::{Incoming, Request, query_parameters};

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

/// `numbered` is the type of a body that has its enums as numbers.
pub(super) fn decode(
    incoming: &Incoming<'_>,
    names: CamelCase<'_>,
    numbered: Option<MessageDescriptor>,
) -> Result<Request> {
    let mut sent = query_parameters(incoming.head.uri.query())?;
    let mut body = Map::new().into();
    if method(incoming.head) != "GET" {
        body = json::parse_body(incoming.body()?)?;
        names.respell(&mut body).ok_or(DecodeError::Ambiguous)?;
        numbered.iter().for_each(|message| protobuf::name_enums(&mut body, message));
    } else if let Some(form) = incoming.body {
        let form = std::str::from_utf8(form).or(Err(DecodeError::Malformed))?;
        for (name, value) in query_parameters(Some(form))? {
            add_parameter(&mut sent, name, value)?;
        }
    }
    let mut parameters = Map::new();
    for (name, value) in sent {
        match name.as_str() {
            "alt" | "$alt" if value.as_str().is_some_and(|form| form.starts_with("json")) => {}
            "$fields" => add_parameter(&mut parameters, "fields", value)?,
            name if NOISE.contains(&name) || CREDENTIALS.contains(&name) => {}
            name => add_parameter(&mut parameters, names.member(name), value)?,
        }
    }
    Ok(Request::new(body, parameters))
}

/// A batch names its account only in the calls that it holds. This is the first write's path.
pub(super) fn first_of_batch<'a>(incoming: &Incoming<'a>) -> Option<&'a str> {
    let body = incoming.body.filter(|_| incoming.head.uri.path().starts_with("/batch"))?;
    std::str::from_utf8(body).ok()?.lines().find_map(|line| {
        let (method, target) = line.split_once(' ')?;
        let writes = ["POST", "PUT", "PATCH", "DELETE"].contains(&method);
        target.split([' ', '?']).next().filter(|_| writes)
    })
}

/// Adds the headers that carry meaning, in REST and gRPC alike, and takes out the read mask.
pub(super) fn finish(
    request: &mut Request,
    head: &Parts,
    names: CamelCase<'_>,
    is_read: bool,
) -> Result<()> {
    for (name, value) in &head.headers {
        if CONDITIONS.contains(&name.as_str()) {
            add_parameter(&mut request.parameters, name.as_str(), header_text(value)?)?;
        } else if name == "x-goog-fieldmask" {
            add_parameter(&mut request.parameters, "fields", header_text(value)?)?;
        }
    }
    if is_read {
        take_read_mask(request, names);
    }
    Ok(())
}

/// A mask that cannot be read stays a parameter, so that the read proves nothing.
fn take_read_mask(request: &mut Request, names: CamelCase<'_>) {
    let fields = request.parameters.get("fields").and_then(Value::as_str);
    if let Some(mask) = fields.and_then(|fields| read_mask(fields, names)) {
        request.parameters.remove("fields");
        let is_everything = mask.is_empty() || mask.iter().any(|path| path.is_root());
        request.mask = (!is_everything).then_some(mask);
    }
}

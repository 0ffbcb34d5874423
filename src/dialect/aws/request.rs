//! Finds the protocol and the operation of a request, and parses it.

use std::borrow::Cow;
use std::sync::Arc;

use http::Method;
use http::request::Parts;
use serde_json::{Map, Value};
use smol_str::format_smolstr;

use super::signature::is_signing_parameter;
use super::{Style, reshape};
use crate::catalog::{Operation, Service, Variables};
use crate::codec::DecodeError::{Malformed, UnexpectedShape, UnknownOperation};
use crate::codec::xml::Collections;
use crate::codec::{Result, cbor, form, json, xml};
use crate::dialect::request::{add_parameter, header_text};
use crate::dialect::{Incoming, Request, headers, query_parameters};
use crate::model::Kind;

/// After `x-amz-` or `x-amzn-`: the headers that are no member of any request.
const TRANSPORT_HEADERS: [&str; 7] = [
    "api-version",
    "decoded-content-length",
    "query-mode",
    "region-set",
    "sdk-checksum-algorithm",
    "te",
    "trailer",
];

pub struct Routed {
    pub style: Style,
    pub operation: Option<Arc<Operation>>,
    /// For an operation that is newer than the catalog.
    pub kind: Kind,
    pub variables: Variables,
    pub request: Result<Request>,
}

impl Routed {
    fn unknown(style: Style, is_read: bool) -> Self {
        let kind = if is_read { Kind::Read } else { Kind::Unknown };
        Self { style, operation: None, kind, variables: Vec::new(), request: Err(UnknownOperation) }
    }

    /// One host may serve several APIs. The operations of all but the main one have a prefix,
    /// which also keeps their reads out of the proofs of another's writes.
    fn named(style: Style, service: Option<&Service>, api: &str, name: &str) -> Self {
        let is_read = ["Describe", "Get", "List"].iter().any(|verb| name.starts_with(verb));
        let mut decoded = Self::unknown(style, is_read);
        let Some(service) = service else { return decoded };
        decoded.operation = match service.wire.apis.get(api) {
            Some(prefix) => {
                decoded.variables.push(("version".into(), prefix.clone()));
                service.operations.get(&format_smolstr!("{prefix}:{name}")).cloned()
            }
            None => service.operations.get(name).cloned(),
        };
        decoded
    }

    /// Nothing in a data call is needed, so it is not decoded.
    fn with(mut self, decode: impl FnOnce() -> Result<Request>) -> Self {
        let is_data = self.operation.as_ref().is_some_and(|operation| operation.data);
        self.request = if is_data { Ok(Request::default()) } else { decode() };
        self
    }
}

pub fn decode(incoming: &Incoming<'_>, bucket: Option<&str>, service: Option<&Service>) -> Routed {
    let usual = service.map(|service| service.wire.protocol).unwrap_or_default();
    // The query protocols take writes by GET too.
    let is_get = usual.is_rest() && matches!(incoming.head.method, Method::GET | Method::HEAD);
    rpc(incoming, service)
        .or_else(|| rest(incoming, bucket, service?, usual))
        .or_else(|| action(incoming, service, usual))
        .unwrap_or_else(|| Routed::unknown(usual, is_get))
}

fn rpc(incoming: &Incoming<'_>, service: Option<&Service>) -> Option<Routed> {
    let head = incoming.head;
    let (style, called) = match head.headers.get("x-amz-target") {
        Some(target) => (Style::Json, target.to_str().ok().and_then(|text| text.rsplit_once('.'))),
        None if head.headers.contains_key("smithy-protocol") => {
            let rest = head.uri.path().rsplit_once("/service/").map(|(_, rest)| rest);
            (Style::Cbor, rest.and_then(|rest| rest.split_once("/operation/")))
        }
        None => return None,
    };
    let (api, name) = called.unwrap_or_default();
    let parse = if style == Style::Cbor { cbor::parse } else { json::parse_body };
    let request = || Ok(Request::new(parse(incoming.body()?)?, query(head)?));
    Some(Routed::named(style, service, api, name).with(request))
}

fn action(incoming: &Incoming<'_>, service: Option<&Service>, usual: Style) -> Option<Routed> {
    let uri = &incoming.head.uri;
    let body = std::str::from_utf8(incoming.body?).ok()?;
    let pairs = || form::pairs(uri.query().unwrap_or_default()).chain(form::pairs(body));
    let value = |wanted| pairs().flatten().find(|(name, _)| name == wanted).map(|(_, value)| value);
    let (name, version) = (value("Action")?, value("Version").unwrap_or_default());
    let style = if usual == Style::Ec2 { Style::Ec2 } else { Style::Query };
    let request = || {
        let service = service.ok_or(UnknownOperation)?;
        let unsigned =
            pairs().filter(|pair| !pair.as_ref().is_ok_and(|p| is_signing_parameter(&p.0)));
        let mut members = form::parse(unsigned, collections(service))?;
        members.retain(|name, _| name != "Action" && name != "Version");
        reshape::form(service, style, uri.path(), &mut members).ok_or(UnexpectedShape)?;
        Ok(Request { body: members.into(), ..Request::default() })
    };
    Some(Routed::named(style, service, &version, &name).with(request))
}

fn rest(
    incoming: &Incoming<'_>,
    bucket: Option<&str>,
    service: &Service,
    usual: Style,
) -> Option<Routed> {
    let head = incoming.head;
    let path = match bucket {
        Some(bucket) => Cow::Owned(["/", bucket, head.uri.path()].concat()),
        None => Cow::Borrowed(head.uri.path()),
    };
    let mut conditions = Cow::Borrowed(head.uri.query().unwrap_or_default());
    // Only this header tells a copy from an upload, so a route may ask for it like a parameter.
    if usual == Style::S3 && head.headers.contains_key("x-amz-copy-source") {
        conditions += "&x-amz-copy-source";
    }
    let (operation, mut variables) =
        service.router.find(head.method.as_str(), &path, &conditions)?;
    if let Some(api) = operation.wire.api.clone() {
        variables.push(("version".into(), api));
    }
    let style = if usual.is_rest() { usual } else { Style::RestJson };
    let request = || {
        let body = incoming.body()?;
        let body = match &operation.wire.payload {
            _ if body.is_empty() => Map::new().into(),
            Some(member) => raw_member(member, body)?,
            None if style.is_xml() => xml_body(body, service, operation)?,
            None => json::parse_body(body)?,
        };
        let mut parameters = query(head)?;
        lift_headers(head, operation, &mut parameters)?;
        Ok(Request::new(body, parameters))
    };
    let operation = Some(Arc::clone(operation));
    Some(Routed { operation, variables, ..Routed::unknown(style, false) }.with(request))
}

/// A body that is one member's text, such as a bucket's policy.
pub fn raw_member(name: &str, body: &[u8]) -> Result<Value> {
    let text = std::str::from_utf8(body).or(Err(Malformed))?;
    Ok(Map::from_iter([(name.to_owned(), text.into())]).into())
}

/// The members of the root element. A batch may come as its bare items.
fn xml_body(body: &[u8], service: &Service, operation: &Operation) -> Result<Value> {
    let roots = xml::parse(body, collections(service))?;
    if operation.each.is_some() {
        return Ok(roots.into());
    }
    let mut roots = roots.into_values();
    match (roots.next(), roots.next()) {
        (Some(Value::String(text)), None) if text.trim().is_empty() => Ok(Map::new().into()),
        (Some(members), None) => Ok(members),
        _ => Err(Malformed),
    }
}

pub fn collections(service: &Service) -> Collections<'_> {
    Collections(&service.wire.collections)
}

fn query(head: &Parts) -> Result<Map<String, Value>> {
    let mut parameters = query_parameters(head.uri.query())?;
    // Some SDKs name the operation in `x-id`, which the route has told already.
    parameters.retain(|name, _| name != "x-id" && !is_signing_parameter(name));
    Ok(parameters)
}

fn lift_headers(
    head: &Parts,
    operation: &Operation,
    parameters: &mut Map<String, Value>,
) -> Result<()> {
    let modelled = &operation.wire.headers;
    for (name, value) in headers::significant(&head.headers) {
        let name = name.as_str();
        let lifted = match name.strip_prefix("x-amz-").or_else(|| name.strip_prefix("x-amzn-")) {
            Some(rest) => !TRANSPORT_HEADERS.contains(&rest),
            None => name.starts_with("if-") || modelled.iter().any(|header| header == name),
        };
        if lifted {
            add_parameter(parameters, name, header_text(value)?)?;
        }
    }
    Ok(())
}

//! From a request to its protocol, its operation and one tree.

use std::borrow::Cow;
use std::sync::Arc;

use http::request::Parts;
use serde_json::{Map, Value};
use smol_str::format_smolstr;

use super::signature::is_signing_parameter;
use super::{Style, reshape};
use crate::catalog::{Operation, Service, Variables};
use crate::codec::xml::Collections;
use crate::codec::{cbor, form, json, xml};
use crate::dialect::{Incoming, Request, query_parameters};

/// After `x-amz-` or `x-amzn-`: headers that sign, check or trace a request. All others are lifted.
const TRANSPORT_HEADERS: [&str; 12] = [
    "api-version",
    "content-sha256",
    "date",
    "decoded-content-length",
    "query-mode",
    "region-set",
    "sdk-checksum-algorithm",
    "security-token",
    "te",
    "trace-id",
    "trailer",
    "user-agent",
];

pub struct Decoded {
    pub style: Style,
    pub operation: Option<Arc<Operation>>,
    pub variables: Variables,
    pub request: Option<Request>,
}

pub fn decode(incoming: &Incoming<'_>, bucket: Option<&str>, service: Option<&Service>) -> Decoded {
    let head = incoming.head;
    let usual = Style::usual(service);
    let rpc = match head.headers.get("x-amz-target") {
        Some(target) => Some((Style::Json, target.to_str().ok().and_then(|t| t.rsplit_once('.')))),
        None if head.headers.contains_key("smithy-protocol") => {
            let name = head.uri.path().rsplit_once("/service/").map(|(_, name)| name);
            Some((Style::Cbor, name.and_then(|name| name.split_once("/operation/"))))
        }
        None => None,
    };
    let unknown = |style| Decoded { style, operation: None, variables: Vec::new(), request: None };
    match (service, rpc) {
        (Some(service), Some((style, Some((api, name))))) => {
            let (operation, variables) = named(service, api, name);
            let parse = if style == Style::Cbor { cbor::parse } else { json::parse_body };
            let body = incoming.body.filter(|_| operation.as_ref().is_some_and(|op| !op.data));
            let request = body
                .and_then(|body| parse(body))
                .and_then(|body| Some(Request { body, parameters: query(head)?, mask: None }));
            Decoded { style, operation, variables, request }
        }
        (_, Some((style, _))) => unknown(style),
        (Some(service), None) => {
            let routed = || rest(incoming, bucket, service, usual);
            routed().or_else(|| action(incoming, service, usual)).unwrap_or_else(|| unknown(usual))
        }
        (None, None) => unknown(usual),
    }
}

/// One host may serve several APIs. The operations of all but the main one have a prefix, which
/// also keeps their reads from licensing another's writes.
fn named(service: &Service, api: &str, name: &str) -> (Option<Arc<Operation>>, Variables) {
    match service.wire["apis"][api].as_str() {
        Some(prefix) => {
            let operation = service.operations.get(&format_smolstr!("{prefix}:{name}"));
            (operation.cloned(), vec![("version".into(), prefix.into())])
        }
        None => (service.operations.get(name).cloned(), Vec::new()),
    }
}

fn action(incoming: &Incoming<'_>, service: &Service, usual: Style) -> Option<Decoded> {
    let query = incoming.head.uri.query().unwrap_or_default();
    let body = std::str::from_utf8(incoming.body?).ok()?;
    let pairs = || form::pairs(query).chain(form::pairs(body));
    let (_, name) = pairs().flatten().find(|(name, _)| name == "Action")?;
    let is_data = service.operations.get(name.as_ref()).is_some_and(|operation| operation.data);
    let members = pairs().filter(|pair| !pair.as_ref().is_some_and(|p| is_signing_parameter(&p.0)));
    let mut members = (!is_data).then(|| form::parse(members, collections(service))).flatten();

    let version = members.as_mut().and_then(|members| {
        members.remove("Action");
        members.remove("Version")
    });
    let api = version.as_ref().and_then(Value::as_str).unwrap_or_default();
    let (operation, variables) = named(service, api, &name);
    let style = if usual == Style::Ec2 { Style::Ec2 } else { Style::Query };
    let request = members.and_then(|mut members| {
        reshape::form(service, style, incoming.head.uri.path(), &mut members)?;
        Some(Request { body: members.into(), ..Request::default() })
    });
    Some(Decoded { style, operation, variables, request })
}

fn rest(
    incoming: &Incoming<'_>,
    bucket: Option<&str>,
    service: &Service,
    usual: Style,
) -> Option<Decoded> {
    let head = incoming.head;
    let path = match bucket {
        Some(bucket) => Cow::Owned(["/", bucket, head.uri.path()].concat()),
        None => Cow::Borrowed(head.uri.path()),
    };
    let (operation, mut variables) =
        service.router.find(head.method.as_str(), &path, head.uri.query().unwrap_or_default())?;
    if let Some(api) = operation.wire["api"].as_str() {
        variables.push(("version".into(), api.into()));
    }
    let style = if usual.is_rest() { usual } else { Style::RestJson };
    let request = incoming.body.filter(|_| !operation.data).and_then(|body| {
        let body = match operation.wire["payload"].as_str() {
            _ if body.is_empty() => Map::new().into(),
            Some(member) => raw_member(member, body)?,
            None if style.is_xml() => xml_body(body, service, operation)?,
            None => json::parse_body(body)?,
        };
        let mut parameters = query(head)?;
        lift_headers(head, operation, &mut parameters)?;
        Some(Request { body, parameters, mask: None })
    });
    Some(Decoded { style, operation: Some(Arc::clone(operation)), variables, request })
}

/// A body that is one member's text, such as a bucket's policy.
pub fn raw_member(name: &str, body: &[u8]) -> Option<Value> {
    Some(Map::from_iter([(name.to_owned(), std::str::from_utf8(body).ok()?.into())]).into())
}

/// The members of the root element. A batch may come as its bare items.
fn xml_body(body: &[u8], service: &Service, operation: &Operation) -> Option<Value> {
    let roots = xml::parse(body, collections(service))?;
    if operation.each.is_some() {
        return Some(roots.into());
    }
    let mut roots = roots.into_iter();
    match (roots.next()?.1, roots.next()) {
        (Value::String(text), None) if text.trim().is_empty() => Some(Map::new().into()),
        (members, None) => Some(members),
        _ => None,
    }
}

pub fn collections(service: &Service) -> Collections<'_> {
    Collections(&service.wire["collections"])
}

fn query(head: &Parts) -> Option<Map<String, Value>> {
    let mut parameters = query_parameters(head.uri.query())?;
    // Some SDKs name the operation in `x-id`, which the route has told already.
    parameters.retain(|name, _| name != "x-id" && !is_signing_parameter(name));
    Some(parameters)
}

/// `None` if one of them is repeated or is not text.
fn lift_headers(
    head: &Parts,
    operation: &Operation,
    parameters: &mut Map<String, Value>,
) -> Option<()> {
    let modelled = operation.wire["headers"].as_array().map_or(&[][..], Vec::as_slice);
    for (name, value) in &head.headers {
        let name = name.as_str();
        let lifted = match name.strip_prefix("x-amz-").or_else(|| name.strip_prefix("x-amzn-")) {
            Some(rest) => !TRANSPORT_HEADERS.contains(&rest) && !rest.starts_with("checksum-"),
            None => name.starts_with("if-") || modelled.iter().any(|header| header == name),
        };
        if lifted {
            parameters.insert(name.into(), value.to_str().ok()?.into()).is_none().then_some(())?;
        }
    }
    Some(())
}

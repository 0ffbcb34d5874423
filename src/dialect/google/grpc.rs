//! A unary gRPC call, as the REST call that means the same. Both then share ids and entries.

use std::sync::Arc;

use http::request::Parts;
use http::uri::PathAndQuery;
use serde_json::{Map, Value};

use super::RestCall;
use super::names::CamelCase;
use super::rpc::{Binding, Method, Methods};
use crate::catalog::Service;
use crate::codec::{DecodeError, protobuf};
use crate::dialect::{Incoming, Request};

/// How the names of methods that change no resource begin.
const READS: [&str; 7] = ["Get", "List", "BatchGet", "Search", "Watch", "TestIam", "StreamingPull"];

pub fn is_grpc(head: &Parts) -> bool {
    head.headers
        .get("content-type")
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

pub(super) fn method(head: &Parts, service: &Service) -> Option<Arc<Method>> {
    let kind = head.headers.get("content-type")?;
    let is_protobuf = kind == "application/grpc" || kind == "application/grpc+proto";
    Methods::of(service).by_grpc_path(head.uri.path()).filter(|_| is_protobuf).cloned()
}

/// Whether a method carries messages or other data, which is not worth decoding.
pub(super) fn carries_data(method: &Method, service: &Service) -> bool {
    let route = |binding: &Binding| service.router.find(&binding.method, &binding.pattern, "");
    method.bindings.iter().filter_map(route).any(|(operation, _)| operation.data)
}

pub(super) fn transcode<'a>(incoming: &Incoming<'_>, method: Option<&'a Method>) -> RestCall<'a> {
    let head = incoming.head;
    let of_method = |method: &'a Method| {
        let encoding = head.headers.get("grpc-encoding").map(|name| name.as_bytes());
        let bytes = incoming.body().and_then(|body| protobuf::unframe(body, encoding));
        let message = bytes.and_then(|bytes| protobuf::decode(bytes, &method.input));
        let value_of = |field: &str| match &message {
            Ok(message) => Some(
                CamelCase::default().path(field.split('.')).find(&message.tree)?.as_str()?.into(),
            ),
            Err(_) => routing(head).find(|(name, _)| name == field).map(|(_, value)| value),
        };
        let (binding, path) = method.bindings.iter().find_map(|b| Some((b, b.path(value_of)?)))?;
        let message = message
            .and_then(|message| request(message, binding).ok_or(DecodeError::UnexpectedShape));
        Some(RestCall { method: &binding.method, path: path.try_into().ok()?, message })
    };
    method.and_then(of_method).unwrap_or_else(|| {
        let name = head.uri.path().rsplit('/').next().unwrap_or_default();
        let is_read = READS.iter().any(|start| name.starts_with(start));
        // No route has this path, but it tells the account.
        let resource = routing(head).next().map(|(_, value)| value).unwrap_or_default();
        let path =
            format!("/grpc/v0/{resource}").try_into().unwrap_or(PathAndQuery::from_static("/"));
        RestCall {
            method: if is_read { "GET" } else { "POST" },
            path,
            message: Err(DecodeError::UnknownOperation),
        }
    })
}

/// Google's clients repeat the fields that name a call's resource in a header.
fn routing(head: &Parts) -> impl Iterator<Item = (String, String)> {
    let header =
        head.headers.get("x-goog-request-params").map_or(&[][..], |value| value.as_bytes());
    form_urlencoded::parse(header).into_owned()
}

fn request(message: protobuf::MessageTree, binding: &Binding) -> Option<Request> {
    let (mut tree, names) = (message.tree, CamelCase::default());
    for path in binding.fields().map(|field| names.path(field.split('.'))) {
        let (name, parents) = path.steps().split_last()?;
        let parent = parents.iter().try_fold(&mut tree, |value, step| value.get_mut(&**step))?;
        parent.as_object_mut()?.remove(&**name);
    }
    let body = match binding.body.as_str() {
        "*" => tree.take(),
        field => {
            tree.as_object_mut()?.remove(&*names.member(field)).unwrap_or_else(|| Map::new().into())
        }
    };
    let mut parameters = Map::new();
    for (name, value) in tree.as_object().into_iter().flatten() {
        flatten(name, value, &mut parameters);
    }
    // No entry lists this parameter, so the call is forwarded.
    if message.has_unknown_fields {
        parameters.insert("unknownFields".into(), true.into());
    }
    Some(Request::new(body, parameters))
}

/// Gives each value the dotted name that it has in a query.
fn flatten(name: &str, value: &Value, parameters: &mut Map<String, Value>) {
    match value {
        Value::Object(members) => {
            members
                .iter()
                .for_each(|(inner, value)| flatten(&format!("{name}.{inner}"), value, parameters));
        }
        other => drop(parameters.insert(name.into(), other.clone())),
    }
}

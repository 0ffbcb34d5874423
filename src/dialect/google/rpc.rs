//! The unary gRPC methods that the catalog describes, each with its REST forms.

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use foldhash::HashMap;
use prost_reflect::{DescriptorPool, MessageDescriptor};
use serde::Deserialize;
use smol_str::SmolStr;

use crate::catalog::{Catalog, Service};

/// A service's methods by their gRPC path. Most services have none.
#[derive(Default)]
pub(super) struct Methods(HashMap<String, Arc<Method>>);

pub(super) struct Method {
    pub input: MessageDescriptor,
    pub output: MessageDescriptor,
    pub bindings: Vec<Binding>,
}

/// One REST form: `PUT /v1/{name=projects/*/topics/*}`.
#[derive(Deserialize)]
#[serde(from = "HttpRule")]
pub(super) struct Binding {
    pub method: String,
    pieces: Vec<Piece>,
    /// The path with `*` for each name.
    pub pattern: String,
    /// The field that is the body: `*` for all that the path leaves, and empty for none.
    pub body: String,
}

enum Piece {
    Text(String),
    /// A field of the request in snake case, and how many segments it must have, if that is fixed.
    Field(String, Option<usize>),
}

#[derive(Deserialize)]
struct HttpRule {
    method: String,
    uri: String,
    #[serde(default)]
    body: String,
}

#[derive(Deserialize)]
struct Described {
    input: String,
    output: String,
    http: Vec<Binding>,
}

impl Methods {
    /// Loaded when first asked for.
    pub fn of(service: &Service) -> Arc<Methods> {
        static LOADED: LazyLock<DashMap<SmolStr, Arc<Methods>>> = LazyLock::new(DashMap::new);
        if let Some(methods) = LOADED.get(&service.service) {
            return methods.clone();
        }
        let load = || Arc::new(Self::load(&service.service).unwrap_or_default());
        LOADED.entry(service.service.clone()).or_insert_with(load).clone()
    }

    fn load(service: &str) -> Option<Methods> {
        let file = |part| Catalog::file(&format!("generated/{service}.{part}.gz"));
        let pool = DescriptorPool::decode(&file("descriptors")?[..]).ok()?;
        let described: HashMap<String, Described> =
            serde_json::from_slice(&file("methods")?).ok()?;
        let resolve = |(path, Described { input, output, http })| {
            let (input, output) =
                (pool.get_message_by_name(&input)?, pool.get_message_by_name(&output)?);
            Some((path, Arc::new(Method { input, output, bindings: http })))
        };
        described.into_iter().map(resolve).collect::<Option<_>>().map(Methods)
    }

    pub fn by_grpc_path(&self, path: &str) -> Option<&Arc<Method>> {
        self.0.get(path)
    }

    /// The types of a REST call's body, if it has one, and of its answer.
    pub fn types_of(
        &self,
        method: &str,
        path: &str,
    ) -> Option<(Option<MessageDescriptor>, MessageDescriptor)> {
        self.0.values().find_map(|rpc| {
            let binding = rpc.bindings.iter().find(|binding| binding.matches(method, path))?;
            let body = match binding.body.as_str() {
                "*" => Some(rpc.input.clone()),
                field => {
                    rpc.input.get_field_by_name(field).and_then(|f| f.kind().as_message().cloned())
                }
            };
            Some((body, rpc.output.clone()))
        })
    }
}

impl From<HttpRule> for Binding {
    fn from(HttpRule { method, uri, body }: HttpRule) -> Self {
        let (mut pieces, mut pattern) = (Vec::new(), String::new());
        for (index, piece) in uri.split(['{', '}']).enumerate() {
            if index % 2 == 0 {
                pieces.push(Piece::Text(piece.into()));
                pattern += piece;
            } else {
                let (field, shape) = piece.split_once('=').unwrap_or((piece, "*"));
                let segments = (!shape.contains("**")).then(|| shape.split('/').count());
                pieces.push(Piece::Field(field.into(), segments));
                pattern += shape;
            }
        }
        Binding { method: method.to_ascii_uppercase(), pieces, pattern, body }
    }
}

impl Binding {
    fn matches(&self, method: &str, path: &str) -> bool {
        let mut segments = path.split(['/', ':']);
        let is_next =
            |wanted| segments.next().is_some_and(|segment| wanted == "*" || wanted == segment);
        self.method == method
            && self.pattern.split(['/', ':']).all(is_next)
            && segments.next().is_none()
    }

    /// The fields that the path is made of.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Field(field, _) => Some(field.as_str()),
        })
    }

    /// The path, if each of its fields has a value that fits.
    pub fn path(&self, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => Some(text.clone()),
            Piece::Field(field, segments) => value_of(field)
                .filter(|value| segments.is_none_or(|count| value.split('/').count() == count))
                .filter(|value| !value.is_empty() && !value.contains(['?', '#']))
                .map(|value| value.replace('%', "%25")),
        };
        self.pieces.iter().map(text).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_descriptors_load() {
        for service in ["gcp/container", "gcp/orgpolicy", "gcp/pubsub"] {
            assert!(Methods::load(service).is_some_and(|methods| methods.0.len() > 5), "{service}");
        }
    }
}

//! Puts a logged write through the proxy's own decoder.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;
use smol_str::SmolStr;

use crate::catalog::Catalog;
use crate::dialect::{self, Decoded, HostKind, Incoming, Parsed};
use crate::model::{Digest, Hazard, Key, Shape};

/// A write, less who sent it and when.
pub(super) struct Judged {
    pub provider: &'static str,
    pub service: SmolStr,
    pub operation: SmolStr,
    pub resource: String,
    pub fingerprint: Digest,
    pub fields: Vec<String>,
    pub standing: Standing,
}

#[derive(Clone, PartialEq)]
pub(super) enum Standing {
    Declarative,
    /// Declarative, on a host that is tunnelled by default.
    Private,
    Blocked(Hazard, Option<String>),
    /// The log does not hold the request.
    Unlogged,
}

pub(super) struct Judge {
    pub catalog: Catalog,
    key: Key,
    known: quick_cache::sync::Cache<u128, Option<Arc<Judged>>>,
}

/// A logged write as the request that it once was.
pub(super) struct Rebuilt {
    head: http::request::Parts,
    body: Bytes,
}

impl Rebuilt {
    pub fn new(request: http::request::Builder, body: impl Into<Bytes>) -> Option<Self> {
        Some(Self { head: request.body(()).ok()?.into_parts().0, body: body.into() })
    }
}

impl Judge {
    pub fn new(catalog: Catalog) -> Self {
        // Nothing is kept, and a key that stays the same makes reports comparable.
        Self {
            catalog,
            key: Key::derive(b"audit logs"),
            known: quick_cache::sync::Cache::new(20_000),
        }
    }

    /// Judges each distinct content once. `None` is for what turns out to be no write.
    pub fn once(
        &self,
        content: &[&str],
        judge: impl FnOnce() -> Option<Judged>,
    ) -> Option<Arc<Judged>> {
        let hash = super::tally::hash(content);
        self.known.get(&hash).unwrap_or_else(|| {
            let judged = judge().map(Arc::new);
            self.known.insert(hash, judged.clone());
            judged
        })
    }

    /// What can be said without the catalog.
    pub fn literally(
        &self,
        provider: &'static str,
        service: &str,
        operation: &str,
        resource: String,
        request: &Value,
    ) -> Judged {
        let mut form = Vec::new();
        Shape::unknown().root().push_canonical(request, &mut form);
        Judged {
            provider,
            service: service.into(),
            operation: operation.into(),
            resource,
            fingerprint: self.key.digest(&form),
            fields: Vec::new(),
            standing: if request.is_null() {
                Standing::Unlogged
            } else {
                Standing::Blocked(Hazard::NotDeclarative, None)
            },
        }
    }

    /// Improves on `literal` if the catalog knows the request. `None` if it changes no resource.
    pub fn decoded(
        &self,
        literal: Judged,
        rebuilt: Option<Rebuilt>,
        adjust: impl FnOnce(&mut Parsed),
    ) -> Option<Judged> {
        let Some(Rebuilt { head, body }) = rebuilt else { return Some(literal) };
        let host = head.uri.host().unwrap_or_default();
        let (dialect, kind) = dialect::of_host(host, &self.catalog);
        let incoming = Incoming { host, head: &head, body: Some(&body) };
        let mut parsed = dialect.parse(&incoming, &self.catalog);
        if parsed.operation.is_none() {
            return Some(literal);
        }
        adjust(&mut parsed);
        let decoded = Decoded::from_parsed(parsed, &incoming, &self.key);
        let write = decoded.write()?;
        let first = write.intents.first()?;
        let standing = match write.intents.iter().find_map(|intent| intent.obstacle.as_ref()) {
            Some(obstacle) if obstacle.hazard == Hazard::Undecoded => return Some(literal),
            _ if literal.standing == Standing::Unlogged => Standing::Unlogged,
            Some(obstacle) => {
                Standing::Blocked(obstacle.hazard, obstacle.field.as_ref().map(ToString::to_string))
            }
            None if kind == HostKind::ControlPlane => Standing::Declarative,
            None => Standing::Private,
        };
        let fields =
            first.sets.iter().map(|set| set.field.to_string()).filter(|field| !field.is_empty());
        let is_named = !first.target.is_whole_service() || literal.resource.is_empty();
        Some(Judged {
            resource: if is_named { first.target.id.to_string() } else { literal.resource },
            fingerprint: write.fingerprint,
            fields: fields.take(8).collect(),
            standing,
            ..literal
        })
    }
}

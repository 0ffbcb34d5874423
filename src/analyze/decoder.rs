//! Puts a logged write through the proxy's own decoder.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;
use smol_str::SmolStr;

use crate::catalog::Catalog;
use crate::dialect::{self, Decoded, Incoming, Parsed};
use crate::model::{Digest, FieldPath, Hazard, Intent, Key, Kind, Obstacle, Shape};

const MOST_RESOURCES: usize = 100;
const MOST_FIELDS: usize = 8;

/// A write, without who sent it and when.
pub(super) struct LoggedWrite {
    pub provider: &'static str,
    pub service: SmolStr,
    pub operation: SmolStr,
    /// The first resources that it names, in alphabetical order.
    pub resources: Vec<String>,
    pub resource_count: usize,
    pub fields: Vec<String>,
    pub fingerprint: Digest,
    pub unknown: Option<Unknown>,
    pub effect: Effect,
    pub is_delete: bool,
    /// The catalog knows which resource the write changes.
    pub has_known_target: bool,
    /// What a policy must add to `hosts.intercept` before the proxy sees this write.
    pub intercept: Option<SmolStr>,
}

/// Why the log cannot show whether two requests were the same.
pub(super) enum Unknown {
    Missing,
    Masked(FieldPath),
}

pub(super) enum Effect {
    Declarative,
    Blocked(Obstacle),
    /// The catalog lacks the operation, or the log spells the request in a way of its own.
    Unrecognised,
}

impl LoggedWrite {
    fn set_resources(&mut self, mut resources: Vec<String>) {
        resources.sort_unstable();
        resources.dedup();
        self.resource_count = resources.len();
        resources.truncate(MOST_RESOURCES);
        resources.shrink_to_fit();
        self.resources = resources;
    }

    /// A delete needs no request, since the resource's name says it all.
    pub fn mark_as_delete(&mut self) {
        self.is_delete = true;
        if self.resource_count > 0 {
            self.unknown = None;
        }
    }
}

/// A logged write as the request that it once was.
pub(super) struct RebuiltRequest {
    head: http::request::Parts,
    body: Bytes,
}

impl RebuiltRequest {
    pub fn new(request: http::request::Builder, body: impl Into<Bytes>) -> Option<Self> {
        Some(Self { head: request.body(()).ok()?.into_parts().0, body: body.into() })
    }
}

pub(super) struct Decoder {
    pub catalog: Catalog,
    key: Key,
    cache: quick_cache::sync::Cache<u128, Option<Arc<LoggedWrite>>>,
}

impl Decoder {
    pub fn new(catalog: Catalog) -> Self {
        // Nothing is stored, and a key that stays the same makes reports comparable.
        let key = Key::derive(b"audit logs");
        Self { catalog, key, cache: quick_cache::sync::Cache::new(20_000) }
    }

    /// Decodes each distinct content once.
    pub fn cached(
        &self,
        content: &[&str],
        decode: impl FnOnce() -> Option<LoggedWrite>,
    ) -> Option<Arc<LoggedWrite>> {
        let hash = super::hash(content);
        self.cache.get(&hash).unwrap_or_else(|| {
            let write = decode().map(Arc::new);
            self.cache.insert(hash, write.clone());
            write
        })
    }

    /// Says what can be said without the catalog.
    pub fn as_logged(
        &self,
        provider: &'static str,
        service: &str,
        operation: &str,
        resources: Vec<String>,
        request: &Value,
    ) -> LoggedWrite {
        let mut form = Vec::new();
        Shape::unknown().root().push_canonical(request, &mut form);
        let is_empty = request.as_object().is_none_or(serde_json::Map::is_empty);
        let mut write = LoggedWrite {
            provider,
            service: service.into(),
            operation: operation.into(),
            resources: Vec::new(),
            resource_count: 0,
            fields: Vec::new(),
            fingerprint: self.key.digest(&form),
            unknown: match is_empty {
                true => Some(Unknown::Missing),
                false => find_masked(request).map(Unknown::Masked),
            },
            effect: Effect::Unrecognised,
            is_delete: false,
            has_known_target: false,
            intercept: None,
        };
        write.set_resources(resources);
        write
    }

    /// Adds what the catalog knows of the request. Returns `None` for a data call, a lease or a
    /// heartbeat, which are meant to repeat.
    pub fn with_catalog(
        &self,
        mut logged: LoggedWrite,
        rebuilt: Option<RebuiltRequest>,
        adjust: impl FnOnce(&mut Parsed),
    ) -> Option<LoggedWrite> {
        let Some(RebuiltRequest { head, body }) = rebuilt else { return Some(logged) };
        let host = head.uri.host().unwrap_or_default();
        let (dialect, _) = dialect::of_host(host, &self.catalog);
        logged.intercept = dialect::intercept_entry_for_host(host, &self.catalog);
        let incoming = Incoming { host, head: &head, body: Some(&body) };
        let mut parsed = dialect.parse(&incoming, &self.catalog);
        adjust(&mut parsed);
        let decoded = Decoded::from_parsed(parsed, &incoming, &self.key);
        let write = decoded.write().filter(|write| !write.intents.iter().any(|it| it.renews))?;
        logged.is_delete |= decoded.kind == Kind::Delete;
        if decoded.error.is_some() {
            return Some(logged);
        }
        let targets = write.intents.iter().map(|intent| &intent.target);
        logged.has_known_target = targets.clone().any(|target| !target.is_whole_service());
        if logged.has_known_target || logged.resource_count == 0 {
            logged.set_resources(targets.map(|target| target.id.to_string()).collect());
        }
        logged.fingerprint = write.fingerprint;
        logged.fields = field_names(&write.intents);
        logged.effect = match write.intents.iter().find_map(|intent| intent.obstacle.as_ref()) {
            None => Effect::Declarative,
            // Logs add members of their own, so this one may never have been sent.
            Some(obstacle) if obstacle.hazard == Hazard::UnknownField => Effect::Unrecognised,
            Some(obstacle) => Effect::Blocked(obstacle.clone()),
        };
        Some(logged)
    }
}

fn field_names(intents: &[Intent]) -> Vec<String> {
    let sets = intents.iter().flat_map(|intent| &intent.sets);
    let mut fields: Vec<_> = sets.map(|set| &set.field).filter(|field| !field.is_root()).collect();
    fields.sort_unstable();
    fields.dedup();
    fields.into_iter().take(MOST_FIELDS).map(ToString::to_string).collect()
}

/// Finds the first member whose value the log has replaced.
fn find_masked(value: &Value) -> Option<FieldPath> {
    const MASKS: [&str; 3] = ["HIDDEN_DUE_TO_SECURITY_REASONS", "sensitiveDataRemoved", "redacted"];
    match value {
        Value::Object(members) => members.iter().find_map(|(name, member)| {
            let below = find_masked(member)?;
            Some(FieldPath(vec![name.into()]).join(below.steps()))
        }),
        Value::Array(items) => items.iter().find_map(find_masked),
        Value::String(text) => {
            let word = text.trim_matches(['<', '>', '[', ']', '*', ' ']);
            let is_masked = (word.is_empty() && text.contains("***"))
                || MASKS.iter().any(|mask| word.eq_ignore_ascii_case(mask));
            is_masked.then(FieldPath::default)
        }
        _ => None,
    }
}

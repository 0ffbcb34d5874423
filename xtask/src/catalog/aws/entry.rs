//! One service's entry, with what all of its operations have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::keys::{self, DEFAULTS, Key};
use super::model::{Api, Operation};
use super::names::Kind;
use super::{pattern, wire};

/// Their resources are the same in every region.
const GLOBAL: [&str; 5] = ["cloudfront", "iam", "organizations", "route53", "s3"];

pub struct Entry<'a> {
    name: &'a str,
    main: &'a Api,
    pub resources: BTreeMap<String, Value>,
    pub operations: BTreeMap<String, Value>,
    /// The prefix of each further API, by what its requests call it.
    apis: BTreeMap<String, String>,
    collections: BTreeMap<String, BTreeSet<String>>,
    defaults: BTreeMap<&'static str, &'static str>,
    /// The method and path of each route so far.
    routes: BTreeSet<String>,
}

impl<'a> Entry<'a> {
    pub fn new(name: &'a str, apis: &'a [Api]) -> Self {
        Self {
            name,
            main: &apis[0],
            resources: BTreeMap::new(),
            operations: BTreeMap::new(),
            apis: BTreeMap::new(),
            collections: BTreeMap::new(),
            defaults: BTreeMap::new(),
            routes: BTreeSet::new(),
        }
    }

    fn root(&self) -> &'static str {
        if GLOBAL.contains(&self.name) { "{account}" } else { "{account}/{region}" }
    }

    /// Notes how requests tell an API from the main one. False if they cannot: DocumentDB and
    /// Neptune are subsets of RDS.
    pub fn admit(&mut self, api: &Api) -> bool {
        let called = |api: &Api| match api.metadata.target_prefix.as_str() {
            "" => api.metadata.api_version.clone(),
            prefix => prefix.to_owned(),
        };
        if self.is_main(api) || api.is_rest() {
            return true;
        }
        let is_distinct = called(api) != called(self.main);
        self.apis.extend(is_distinct.then(|| (called(api), api.name.clone())));
        is_distinct
    }

    fn is_main(&self, api: &Api) -> bool {
        api.name == self.main.name
    }

    /// The key of one of an API's resources or operations.
    pub fn key(&self, api: &Api, name: &str) -> String {
        if self.is_main(api) { name.to_owned() } else { format!("{}:{name}", api.name) }
    }

    pub fn whole_id(&self, id: &str) -> String {
        format!("aws/{}/{}/{}", self.name, self.root(), id.trim_start_matches('/'))
    }

    /// The resource that has this id, or else a new one with a name like `wanted`.
    pub fn resource_with_id(&mut self, wanted: &str, id: &str) -> String {
        let resources = &self.resources;
        if let Some((name, _)) = resources.iter().find(|(_, resource)| resource["id"] == id) {
            return name.clone();
        }
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
        let name = names.find(|name| !resources.contains_key(name)).unwrap_or_default();
        self.resources.insert(name.clone(), json!({"id": id}));
        name
    }

    /// Adds what every operation has to `details`.
    pub fn add_operation(
        &mut self,
        api: &Api,
        operation: &Operation,
        keys: &[Key<'_>],
        details: Value,
    ) {
        let kind = Kind::of(api, operation);
        let mut entry = json!({"kind": kind.name(), "data": kind == Kind::Data});
        let is_decoded = details.get("shows").is_some()
            || !matches!(kind, Kind::Read | Kind::Token | Kind::Data);
        if is_decoded {
            let input = api.input(operation);
            let noise = input
                .iter()
                .filter(|field| keys::is_noise(field) && !field.name.contains("Checksum"))
                .map(|f| f.request_name(false));
            let noise: Vec<_> = noise.chain(wire::route_parameters(operation)).collect();
            let outside = keys.iter().filter(|key| key.field.member.location != "uri");
            let paths: Map<_, _> = outside
                .map(|key| (key.variable.clone(), key.field.request_name(false).into()))
                .collect();
            merge(
                &mut entry,
                json!({"noise": noise, "keys": paths, "wire": wire::of_write(api, operation)}),
            );
            let defaults = DEFAULTS
                .iter()
                .filter(|d| keys.iter().any(|key| key.has_default() && key.variable == d.0));
            self.defaults.extend(defaults.copied());
        }
        if api.speaks_xml() {
            let fields = [
                api.input(operation),
                if kind == Kind::Read { api.output(operation) } else { Vec::new() },
            ];
            wire::collect_collections(fields.concat(), &mut BTreeSet::new(), &mut self.collections);
        }
        if !self.is_main(api) {
            merge(
                &mut entry,
                json!({"name": operation.name, "wire": {"api": api.is_rest().then_some(&api.name)}}),
            );
        }
        if api.is_rest() {
            // An older API of the same host may have the very same route.
            let shape = pattern!(r"\{[^}]*\}")
                .replace_all(&wire::route(api, operation, &[]), "{}")
                .into_owned();
            if self.routes.insert(shape) {
                entry["routes"] = json!([wire::route(api, operation, keys)]);
            }
        }
        merge(&mut entry, details);
        self.operations.insert(self.key(api, &operation.name), entry);
    }

    pub fn finish(self) -> Value {
        let protocol = if self.name == "s3" { "s3" } else { &self.main.metadata.protocol };
        let mut entry = json!({
            "root": self.root(), "resources": self.resources, "operations": self.operations,
            "wire": {"protocol": protocol, "apis": self.apis, "defaults": self.defaults},
        });
        prune(&mut entry);
        if !self.collections.is_empty() {
            entry["wire"]["collections"] = json!(self.collections);
        }
        entry
    }
}

/// Maps merge and lists are joined.
pub fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (_, Value::Null) => {}
        (Value::Object(into), Value::Object(from)) => {
            from.into_iter()
                .for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(from)) => into.extend(from),
        (into, from) => *into = from,
    }
}

/// Drops each setting that has its default value.
fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(members) => members.retain(|key, member| {
            if key != "sets" && key != "default" {
                prune(member);
            }
            let is_empty = member.as_array().is_some_and(Vec::is_empty)
                || member.as_object().is_some_and(Map::is_empty);
            !(member.is_null() || *member == false || (is_empty && key != "default"))
        }),
        _ => {}
    }
}

//! The versions of a service that share a major number, and so share their resources.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::discovery::Schema;
use super::endpoint::{Endpoint, is_variable, variable_name};
use super::fields::{Fields, health};
use super::kinds::{is_data, kind};
use super::marks::mark;
use super::updates::{Pairing, operation_style};

pub struct Family<'d> {
    /// The stable version's come first.
    pub endpoints: Vec<Endpoint<'d>>,
    /// Tells its resources' keys from those of the service's other families.
    suffix: String,
    /// The endpoints at each path.
    by_path: BTreeMap<Vec<String>, Vec<usize>>,
    /// By the index of the update.
    pairings: BTreeMap<usize, Pairing<'d>>,
    paired_paths: BTreeSet<Vec<String>>,
}

impl<'d> Family<'d> {
    pub fn new(endpoints: Vec<Endpoint<'d>>, suffix: String) -> Self {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (index, endpoint) in endpoints.iter().enumerate() {
            by_path.entry(endpoint.tail.clone()).or_default().push(index);
        }
        let (pairings, paired_paths) = Default::default();
        let mut family = Family { endpoints, suffix, by_path, pairings, paired_paths };
        let updates = family.endpoints.iter().enumerate().filter(|(_, e)| kind(e) == "update");
        family.pairings = updates.filter_map(|(index, e)| Some((index, family.pair(e)?))).collect();
        family.paired_paths =
            family.pairings.values().map(|pairing| pairing.path.clone()).collect();
        family
    }

    fn at(&self, path: &[String]) -> impl Iterator<Item = &Endpoint<'d>> {
        let indices = self.by_path.get(path).into_iter().flatten();
        indices.map(|&index| &self.endpoints[index]).filter(|e| e.custom_verb.is_none())
    }

    /// The read of the one resource at a path.
    pub fn get(&self, beside: &Endpoint<'_>, path: &[String]) -> Option<&Endpoint<'d>> {
        let is_get = |e: &&Endpoint<'_>| e.is("GET") && e.method.verb().starts_with("get");
        self.at(path).filter(|e| e.is_beside(beside) && !path.is_empty()).find(is_get)
    }

    /// The read of one member of a collection.
    pub fn member_of(&self, beside: &Endpoint<'_>, collection: &[String]) -> Option<&Endpoint<'d>> {
        self.get(beside, self.member_path(collection)?)
    }

    fn member_path(&self, collection: &[String]) -> Option<&[String]> {
        let below = self.by_path.range(collection.to_vec()..).map(|(path, _)| &path[..]);
        below
            .take_while(|path| path.starts_with(collection))
            .find(|path| matches!(&path[collection.len()..], [one] if is_variable(one)))
    }

    /// The key of the resource at a path, if some update of it is paired.
    pub fn paired(&self, path: &[String]) -> Option<String> {
        self.paired_paths.contains(path).then(|| self.key(path))
    }

    /// `zones.instances`. A singleton has its article, so that `config` is not `config/{config}`.
    fn key(&self, path: &[String]) -> String {
        let mut words = Vec::new();
        for (index, segment) in path.iter().enumerate() {
            let follows_variable = index == 0 || is_variable(&path[index - 1]);
            match is_variable(segment) {
                false => words.push(segment.as_str()),
                true if segment.contains('+') => words.push("path"),
                true if follows_variable => words.push(variable_name(segment)),
                true => {}
            }
        }
        let is_ambiguous =
            self.member_path(path).is_some() && path.last().is_some_and(|s| !is_variable(s));
        format!("{}{}{}", if is_ambiguous { "the." } else { "" }, words.join("."), self.suffix)
    }

    /// The entry of each endpoint, without its route, and the resources that those name.
    pub fn entries(&self) -> (Vec<Value>, Map<String, Value>) {
        let mut resources = Map::new();
        let mut entry = |(index, endpoint): (usize, &Endpoint<'d>)| {
            let kind = kind(endpoint);
            let (path, mut entry) = match (kind, self.pairings.get(&index)) {
                (_, Some(pairing)) => (Some(&pairing.path[..]), self.update(pairing)),
                ("read", _) => (None, self.read(endpoint).unwrap_or_default()),
                ("poll" | "token", _) => (None, Value::Null),
                _ if is_data(endpoint) => (None, json!({"data": true})),
                ("create", _) => {
                    self.create(endpoint).unwrap_or((self.holder(endpoint), Value::Null))
                }
                _ => (self.holder(endpoint), Value::Null),
            };
            entry["kind"] = kind.into();
            if let Some(path) = path {
                entry["resource"] = self.key(path).into();
                resources.entry(self.key(path)).or_insert_with(|| self.resource(path));
            }
            let style = endpoint.response().and_then(|r| operation_style(endpoint.document, r));
            if let Some(style) = style.filter(|_| kind != "read") {
                entry["wire"]["answer"] = "operation".into();
                entry["wire"]["operations"] = style.into();
            }
            entry
        };
        (self.endpoints.iter().enumerate().map(&mut entry).collect(), resources)
    }

    fn pairings_at(&self, path: &[String]) -> impl Iterator<Item = (&Endpoint<'d>, &Pairing<'d>)> {
        let here = self.pairings.iter().filter(move |(_, pairing)| pairing.path == path);
        here.map(|(&index, pairing)| (&self.endpoints[index], pairing))
    }

    /// Some APIs let a mask name an output-only field, or a word that is no field. No fingerprint
    /// or read covers those, so the entry lists the others.
    fn update(&self, pairing: &Pairing<'d>) -> Value {
        let mut entry = pairing.entry.clone();
        if entry["wire"].get("mask").is_some() {
            let mut fields = BTreeSet::new();
            for (update, Pairing { state, .. }) in self.pairings_at(&pairing.path) {
                let is_maskable = |(name, field): &(&String, &'d Schema)| {
                    matches!(mark(update.document, name, field).ignore, None | Some("token"))
                };
                fields.extend(state.properties.iter().filter(is_maskable).map(|(name, _)| name));
            }
            entry["wire"]["maskable"] = json!(fields);
        }
        entry
    }

    /// The innermost resource that a write's path passes through.
    fn holder<'e>(&self, write: &'e Endpoint<'d>) -> Option<&'e [String]> {
        let is_resource = |path: &&[String]| match path
            .last()
            .map(|last| (is_variable(last), variable_name(last)))
        {
            Some((true, "location" | "region" | "zone")) => self.paired_paths.contains(*path),
            Some((true, _)) => true,
            _ => self.paired_paths.contains(*path),
        };
        (1..=write.tail.len()).rev().map(|length| &write.tail[..length]).find(is_resource)
    }

    fn create<'e>(&'e self, create: &'e Endpoint<'d>) -> Option<(Option<&'e [String]>, Value)> {
        let names_itself = create.tail.last().is_some_and(|last| is_variable(last));
        let path = if names_itself { &create.tail } else { self.member_path(&create.tail)? };
        let state = self.get(create, path)?.response().filter(|_| create.custom_verb.is_none())?;
        let request = create.request()?;
        let holder = if request.id == state.id { "" } else { request.member_of_type(state)? };
        let variable = variable_name(path.last()?);
        let mut entry = json!({});
        if !names_itself {
            let id = format!("{variable}Id");
            let places = [
                create.method.query(&id).map(|_| format!("?{id}")),
                (!holder.is_empty() && request.has(&id)).then(|| id.clone()),
                state.has("name").then(|| format!("{holder}.name").trim_start_matches('.').into()),
            ];
            entry["keys"] = json!({variable: places.into_iter().flatten().collect::<Vec<_>>()});
        }
        if self.paired_paths.contains(path) {
            entry["sets"] = json!({holder: ""});
        }
        Some((Some(path), entry))
    }

    fn resource(&self, path: &[String]) -> Value {
        let mut entry = json!({"id": path.join("/")});
        // A state gives its name, and in Compute its zone, as a path.
        let named = path.iter().enumerate().filter(|(index, segment)| {
            is_variable(segment)
                && !segment.contains('+')
                && (index + 1 == path.len() || ["{zone}", "{region}"].contains(&segment.as_str()))
        });
        named.for_each(|(_, segment)| {
            entry["spelling"][variable_name(segment)] = json!(["after_slash"])
        });

        let pairings: Vec<_> = self.pairings_at(path).collect();
        let mut fields = Fields::default();
        let mut added = BTreeSet::new();
        for (update, pairing) in &pairings {
            let document = update.document;
            if added.insert((&document.version, &pairing.state.id)) {
                fields.add(document, pairing.state);
            }
            if let Some(health) =
                health(document, pairing.state).filter(|_| entry["health"].is_null())
            {
                entry["health"] = health;
            }
            if pairing.state.has("labels") {
                entry["tags"] = "labels".into();
            }
            let wire = &pairing.entry["wire"];
            if wire["answer"] == "state" || !wire["result"].is_null() {
                entry["keep"] = true.into();
            }
        }
        for (from, sets) in
            pairings.iter().filter_map(|(_, p)| p.entry["sets"].as_object()).flatten()
        {
            fields.make_settable(sets["to"].as_str().unwrap_or(from));
        }
        if let Some((update, pairing)) = pairings.first() {
            if update.method.path.contains("{+name}") && has_path_for_name(pairing.state) {
                fields.bind_name_to_path();
            }
            let is_policy = pairing.state.has("bindings") && pairing.state.has("etag");
            entry["fields"] = if is_policy { policy_fields() } else { fields.entry() };
        }
        entry
    }
}

/// Another `name` is the user's, and an update may change it.
fn has_path_for_name(resource: &Schema) -> bool {
    let description = resource.properties.get("name").map(|name| name.description.to_lowercase());
    description
        .is_some_and(|text| ["resource name", "identifier.", "/"].iter().any(|w| text.contains(w)))
}

/// Every service has the same IAM policy, in which no order matters.
fn policy_fields() -> Value {
    json!({
        "**": {"same": ["zero"]},
        "etag": {"ignore": "token"},
        "kind": {"ignore": "output"},
        "resourceId": {"ignore": "output"},
        "version": {"show": true, "default": 1},
        "bindings": {"same": ["set"], "key": ["role"]},
        "bindings.role": {"show": true},
        "bindings.members": {"same": ["set", "case"], "show": true},
        "auditConfigs": {"same": ["set"], "show": true},
        "auditConfigs.auditLogConfigs": {"same": ["set"]},
        "auditConfigs.auditLogConfigs.exemptedMembers": {"same": ["set"]},
    })
}

//! One service's entry, built up API by API.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::cloudformation::Marks;
use super::fields::{Rules, Sources};
use super::hazards::{self, Mark};
use super::keys::{self, DEFAULTS, Key, Vocabulary};
use super::model::{Api, Field, Operation};
use super::names::{self, Kind};
use super::pairing::{self, Pairing};
use super::reads::{self, Read};
use super::{tags, targets, wire};

/// Their resources are the same in every region.
const GLOBAL: [&str; 5] = ["cloudfront", "iam", "organizations", "route53", "s3"];

pub struct Entry<'a> {
    name: &'a str,
    main: &'a Api,
    resources: BTreeMap<String, Value>,
    operations: BTreeMap<String, Value>,
    /// The prefix of each further API, by what its requests call it.
    apis: BTreeMap<String, String>,
    collections: BTreeMap<String, BTreeSet<String>>,
    defaults: BTreeMap<&'static str, &'static str>,
    /// The method and path of each route so far.
    routes: BTreeSet<String>,
}

/// The work on one API.
struct Builder<'e, 'a> {
    entry: &'e mut Entry<'a>,
    words: &'e Vocabulary<'a>,
    /// Begins the keys of its resources and operations.
    prefix: String,
    /// Variables that take a name or an ARN.
    respelled: BTreeSet<String>,
    has_tags_by_arn: bool,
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

    pub fn add(&mut self, api: &'a Api, marks: &Marks) {
        let called = |api: &Api| match api.metadata.target_prefix.as_str() {
            "" => api.metadata.api_version.clone(),
            prefix => prefix.to_owned(),
        };
        let is_main = api.name == self.main.name;
        if !is_main && !api.is_rest() {
            // DocumentDB and Neptune are subsets of RDS.
            if called(api) == called(self.main) {
                return;
            }
            self.apis.insert(called(api), api.name.clone());
        }
        let words = Vocabulary::of(api);
        let prefix = if is_main { String::new() } else { format!("{}:", api.name) };
        let keys = api.operations.values().flat_map(|operation| words.keys(operation));
        let respelled = keys.filter(Key::takes_arn_too).map(|key| key.variable).collect();
        Builder { entry: self, words: &words, prefix, respelled, has_tags_by_arn: false }
            .run(marks);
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

impl<'a> Builder<'_, 'a> {
    fn run(mut self, marks: &Marks) {
        let (words, api) = (self.words, self.words.api);
        let of_kind = |kinds: &'static [Kind]| {
            api.operations.values().filter(move |op| kinds.contains(&Kind::of(api, op)))
        };
        let writes = || of_kind(&[Kind::Create, Kind::Update, Kind::Delete, Kind::Action]);
        let sources =
            Sources { marks, writable: member_names(writes().flat_map(|op| api.input(op))) };
        let reads = reads::find_all(words);
        let is_known = |key: &Key<'_>| {
            reads
                .iter()
                .any(|read| matches!(&read.keys[..], [only] if only.variable == key.variable))
        };
        let taggings = tags::find_all(words, is_known);
        self.has_tags_by_arn = taggings.iter().any(|tagging| tagging.name == "tags");
        let tagged: Vec<_> =
            taggings.iter().map(|tagging| tagging.operations[0].1.variable.clone()).collect();
        for tagging in taggings {
            self.add_tagging(tagging);
        }

        let updates: Vec<_> = of_kind(&[Kind::Update])
            .filter(|update| !self.has(update))
            .filter_map(|update| Some((update, pairing::find(words, &reads, update)?)))
            .collect();
        // EC2's tags are set by calls that name any type of resource.
        let is_shown = |read: &&Read<'_>| {
            updates.iter().any(|(_, pairing)| pairing.read.name == read.name)
                || (api.is_ec2() && read.is_main() && read.state.iter().any(tags::is_tags))
        };
        let shown: Vec<_> =
            reads.iter().filter(is_shown).filter(|read| !self.has(read.operation)).collect();
        for read in &shown {
            self.add_resource(&sources, read, &updates);
        }
        for (update, pairing) in &updates {
            self.add_update(marks, update, pairing, &updates);
        }
        let has_tags =
            |read: &&Read<'_>| matches!(&read.keys[..], [only] if tagged.contains(&only.variable));
        let provable: Vec<_> = shown.into_iter().chain(reads.iter().filter(has_tags)).collect();
        for write in writes() {
            if !self.has(write) {
                self.add_unpaired(&provable, write);
            }
        }
        for operation in api.operations.values() {
            if !self.has(operation) {
                self.add_operation(operation, &[], json!({}));
            }
        }
    }

    fn named(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn has(&self, operation: &Operation) -> bool {
        self.entry.operations.contains_key(&self.named(&operation.name))
    }

    fn whole_id(&self, id: &str) -> String {
        format!("aws/{}/{}/{}", self.entry.name, self.entry.root(), id.trim_start_matches('/'))
    }

    fn spelling<'k>(&self, keys: impl IntoIterator<Item = &'k Key<'k>>) -> Value {
        let respelled = keys.into_iter().filter(|key| self.respelled.contains(&key.variable));
        let spelling: Map<_, _> =
            respelled.map(|key| (key.variable.clone(), json!(["arn_name"]))).collect();
        json!({"spelling": spelling})
    }

    fn add_tagging(&mut self, mut tagging: tags::Tagging<'a>) {
        let name = self.named(&tagging.name);
        for (operation, key, mut entry) in tagging.operations {
            let is_read = entry.get("shows").is_some();
            *if is_read { &mut entry["shows"][0]["resource"] } else { &mut entry["resource"] } =
                json!(name);
            if !is_read {
                merge(
                    &mut entry,
                    json!({"wire": wire::of_success(self.words.api, operation, None)}),
                );
            }
            if key.variable == "tagged" {
                merge(&mut entry, json!({"wire": {"tail": "tagged"}}));
            }
            merge(&mut tagging.resource, self.spelling([&key]));
            self.add_operation(operation, &[key], entry);
        }
        self.entry.resources.insert(name, tagging.resource);
    }

    fn add_resource(
        &mut self,
        sources: &Sources<'_>,
        read: &Read<'a>,
        updates: &[(&Operation, Pairing<'_, 'a>)],
    ) {
        let mut rules = Rules::default();
        let own = updates.iter().filter(|(_, pairing)| pairing.read.name == read.name);
        for setter in own.flat_map(|(_, pairing)| &pairing.sets) {
            rules.add_written(sources, &setter.to, setter.both);
        }
        let mut resource = rules.finish(sources, read);
        merge(
            &mut resource,
            json!({"id": read.id.trim_start_matches('/'), "keys": read.own_keys()}),
        );
        merge(&mut resource, self.spelling(&read.keys));
        let name = self.named(&read.name);
        let mut entry = read.describe(self.words, &name);
        entry["wire"] = wire::of_read(self.words.api, read.operation);
        self.entry.resources.insert(name, resource);
        self.add_operation(read.operation, &read.keys, entry);
    }

    fn add_update(
        &mut self,
        marks: &Marks,
        update: &Operation,
        pairing: &Pairing<'_, 'a>,
        all: &[(&Operation, Pairing<'_, 'a>)],
    ) {
        let read = pairing.read;
        let never = match pairing.is_complete() {
            true => hazards::has_side_effect(update).then_some("side_effect"),
            false => Some("not_declarative"),
        };
        // Two reads of one thing may show one setting, which either's update then reaches.
        let leaves = |pairing: &Pairing<'_, 'a>| -> BTreeSet<_> {
            pairing
                .sets
                .iter()
                .map(|setter| {
                    (setter.both.sent.name.to_lowercase(), setter.both.sent.member.shape.as_str())
                })
                .collect()
        };
        let is_twin = |other: &&Pairing<'_, 'a>| {
            other.read.name != read.name
                && keys::id_of(&other.read.keys) == keys::id_of(&read.keys)
                && !leaves(other).is_disjoint(&leaves(pairing))
                && !leaves(other).iter().all(|(name, _)| name == "enabled" || name == "status")
        };
        let twins = all.iter().map(|(_, other)| other).filter(is_twin);
        let links: BTreeSet<_> = twins.map(|twin| self.whole_id(&twin.read.id)).collect();
        let mut entry = pairing.describe();
        merge(
            &mut entry,
            json!({
                "resource": self.named(&read.name), "never": never, "links": links,
                "resets": pairing.sets.iter().any(|setter| setter.optional),
                "hazards": marked(&pairing.unshown, |field| marks.is_write_only(&read.noun, field.name)),
                "wire": wire::of_success(self.words.api, update, pairing.token.as_ref()),
            }),
        );
        if pairing.unshown.iter().any(|field| field.required && tags::is_tags(field)) {
            self.link_tags(&mut entry, &pairing.keys);
        }
        self.add_operation(update, &pairing.keys, entry);
    }

    fn add_unpaired(&mut self, shown: &[&Read<'a>], write: &Operation) {
        let (api, kind) = (self.words.api, Kind::of(self.words.api, write));
        let mut entry = json!({"hazards": marked(&api.input(write), |_| false)});
        let Some(touched) = targets::find(self.words, shown, write, kind) else {
            return self.add_operation(write, &[], entry);
        };
        let links: Vec<_> =
            touched.others.iter().map(|keys| self.whole_id(&keys::id_of(keys))).collect();
        let keys: Vec<_> =
            touched.keys.iter().chain(touched.others.iter().flatten()).cloned().collect();
        let name = self.resource_with_id(&touched.name, touched.id.trim_start_matches('/'));
        let spelling = self.spelling(&keys);
        merge(self.entry.resources.entry(name.clone()).or_default(), spelling);
        merge(&mut entry, json!({"resource": name, "links": links}));
        if kind == Kind::Delete || api.input(write).iter().any(tags::is_tags) {
            self.link_tags(&mut entry, &touched.keys);
        }
        // What a create asked for is compared with the state, to find the cause of a later loop.
        let own = shown
            .iter()
            .find(|read| self.named(&read.name) == name && read.noun == names::noun(write));
        if let Some(pairing) = own
            .filter(|_| kind == Kind::Create)
            .and_then(|read| pairing::find(self.words, std::slice::from_ref(read), write))
        {
            merge(&mut entry, pairing.describe());
        }
        self.add_operation(write, &keys, entry);
    }

    fn link_tags(&self, entry: &mut Value, keys: &[Key<'_>]) {
        if let Some(key) = keys.last().filter(|_| self.has_tags_by_arn) {
            merge(
                entry,
                json!({"links": [self.whole_id(tags::BY_TAIL)], "wire": {"tail": key.variable}}),
            );
        }
    }

    fn resource_with_id(&mut self, wanted: &str, id: &str) -> String {
        let resources = &self.entry.resources;
        if let Some((name, _)) = resources.iter().find(|(_, resource)| resource["id"] == id) {
            return name.clone();
        }
        let numbered = (2..).map(|number| self.named(&format!("{wanted}-{number}")));
        let mut names = std::iter::once(self.named(wanted)).chain(numbered);
        let name = names.find(|name| !resources.contains_key(name)).unwrap_or_default();
        self.entry.resources.insert(name.clone(), json!({"id": id}));
        name
    }

    /// Adds what every operation has to `details`.
    fn add_operation(&mut self, operation: &Operation, keys: &[Key<'_>], details: Value) {
        let (api, kind) = (self.words.api, Kind::of(self.words.api, operation));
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
            self.entry.defaults.extend(defaults.copied());
        }
        if api.speaks_xml() {
            let fields = [
                api.input(operation),
                if kind == Kind::Read { api.output(operation) } else { Vec::new() },
            ];
            wire::collect_collections(
                fields.concat(),
                &mut BTreeSet::new(),
                &mut self.entry.collections,
            );
        }
        if !self.prefix.is_empty() {
            merge(
                &mut entry,
                json!({"name": operation.name, "wire": {"api": api.is_rest().then_some(&api.name)}}),
            );
        }
        if api.is_rest() {
            // An older API of the same host may have the very same route.
            let shape = super::pattern!(r"\{[^}]*\}")
                .replace_all(&wire::route(api, operation, &[]), "{}")
                .into_owned();
            if self.entry.routes.insert(shape) {
                entry["routes"] = json!([wire::route(api, operation, keys)]);
            }
        }
        merge(&mut entry, details);
        self.entry.operations.insert(self.named(&operation.name), entry);
    }
}

fn marked(fields: &[Field<'_>], is_write_only: impl Fn(&Field<'_>) -> bool) -> Map<String, Value> {
    let hazard = |field: &Field<'_>| match hazards::of_field(field) {
        Some(Mark::Never(hazard)) => Some(hazard),
        _ => (field.shape.sensitive && is_write_only(field)).then_some("secret"),
    };
    let outside =
        fields.iter().filter(|field| field.member.location != "uri" && !keys::is_noise(field));
    outside.filter_map(|field| Some((field.request_name(false), hazard(field)?.into()))).collect()
}

fn member_names<'a>(fields: impl Iterator<Item = Field<'a>>) -> BTreeSet<&'a str> {
    let (mut names, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut left: Vec<_> = fields.collect();
    while let Some(field) = left.pop() {
        names.insert(field.name);
        let innermost = field.inner().unwrap_or(field).item();
        if seen.insert(&innermost.member.shape) {
            left.extend(innermost.members());
        }
    }
    names
}

/// Maps merge and lists are joined.
fn merge(into: &mut Value, from: Value) {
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

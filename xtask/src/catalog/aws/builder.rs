//! Adds one API's resources and operations to its service's entry.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::cloudformation::Marks;
use super::entry::{Entry, merge};
use super::fields::{Rules, Sources};
use super::hazards::{self, Mark};
use super::keys::{self, Key, Vocabulary};
use super::model::{Api, Field, Operation};
use super::names::{self, Kind};
use super::pairing::{self, Pairing};
use super::reads::{self, Read};
use super::{caution, tags, targets, values, wire};

pub fn add<'a>(entry: &mut Entry<'a>, api: &'a Api, marks: &Marks) {
    let words = Vocabulary::of(api);
    let keys = api.operations.values().flat_map(|operation| words.keys(operation));
    let respelled = keys.filter(Key::takes_arn_too).map(|key| key.variable).collect();
    Builder { entry, words: &words, respelled, has_tags_by_arn: false }.run(marks);
}

struct Builder<'e, 'a> {
    entry: &'e mut Entry<'a>,
    words: &'e Vocabulary<'a>,
    /// Variables that take a name or an ARN.
    respelled: BTreeSet<String>,
    has_tags_by_arn: bool,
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
                self.entry.add_operation(self.words.api, operation, &[], json!({}));
            }
        }
    }

    fn named(&self, name: &str) -> String {
        self.entry.key(self.words.api, name)
    }

    fn has(&self, operation: &Operation) -> bool {
        self.entry.operations.contains_key(&self.named(&operation.name))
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
            self.entry.add_operation(self.words.api, operation, &[key], entry);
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
        self.entry.add_operation(self.words.api, read.operation, &read.keys, entry);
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
            true => hazards::has_side_effect(self.words.api, update, &read.state)
                .then_some("side_effect")
                .or_else(|| caution::of_update(self.words.api, marks, update, &read.state)),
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
        let shows_same_setting = |other: &&Pairing<'_, 'a>| {
            other.read.name != read.name
                && keys::id_of(&other.read.keys) == keys::id_of(&read.keys)
                && !leaves(other).is_disjoint(&leaves(pairing))
                && !leaves(other).iter().all(|(name, _)| name == "enabled" || name == "status")
        };
        let sharing = all.iter().map(|(_, other)| other).filter(shows_same_setting);
        let links: BTreeSet<_> = sharing.map(|other| self.entry.whole_id(&other.read.id)).collect();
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
        self.entry.add_operation(self.words.api, update, &pairing.keys, entry);
    }

    fn add_unpaired(&mut self, shown: &[&Read<'a>], write: &Operation) {
        let (api, kind) = (self.words.api, Kind::of(self.words.api, write));
        let mut entry = json!({"hazards": marked(&api.input(write), |_| false)});
        let Some(touched) = targets::find(self.words, shown, write, kind) else {
            if !matches!(kind, Kind::Data | Kind::Delete) {
                let member = values::naming_member(api.input(write));
                entry["named_by"] = json!(member.map(|field| field.request_name(false)));
            }
            return self.entry.add_operation(self.words.api, write, &[], entry);
        };
        let links: Vec<_> =
            touched.others.iter().map(|keys| self.entry.whole_id(&keys::id_of(keys))).collect();
        let keys: Vec<_> =
            touched.keys.iter().chain(touched.others.iter().flatten()).cloned().collect();
        let name = self
            .entry
            .resource_with_id(&self.named(&touched.name), touched.id.trim_start_matches('/'));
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
        self.entry.add_operation(self.words.api, write, &keys, entry);
    }

    fn link_tags(&self, entry: &mut Value, keys: &[Key<'_>]) {
        if let Some(key) = keys.last().filter(|_| self.has_tags_by_arn) {
            merge(
                entry,
                json!({"links": [self.entry.whole_id(tags::BY_TAIL)], "wire": {"tail": key.variable}}),
            );
        }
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

fn member_names<'a>(fields: impl Iterator<Item = Field<'a>>) -> BTreeSet<String> {
    let (mut names, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut left: Vec<_> = fields.collect();
    while let Some(field) = left.pop() {
        names.insert(field.name.to_lowercase());
        let innermost = field.inner().unwrap_or(field).item();
        if seen.insert(&innermost.member.shape) {
            left.extend(innermost.members());
        }
    }
    names
}

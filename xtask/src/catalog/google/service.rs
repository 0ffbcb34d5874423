//! One service's entry, from all versions of its discovery document.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::discovery::Document;
use super::endpoint::{Endpoint, VERSION};
use super::family::Family;
use super::fields::verbatim_names;
use super::reads::full_view;

/// Methods of one name that behave alike, whatever their version and kind of account.
struct Operation {
    entry: Value,
    /// The versions that have each route.
    routes: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default)]
struct Operations(BTreeMap<String, Vec<Operation>>);

pub fn entry(name: &str, documents: &mut [Document]) -> Value {
    documents.sort_by(|a, b| a.maturity().cmp(&b.maturity()));
    // Accounts are this service's resources.
    let is_rooted = name != "cloudresourcemanager";
    let mut majors = Vec::new();
    let mut maps = BTreeSet::new();
    for document in &*documents {
        verbatim_names(document, &mut maps);
        if !majors.contains(&document.major()) {
            majors.push(document.major());
        }
    }

    let mut entry = json!({"wire": {"maps": maps}, "noise": ["?clientOperationId"]});
    let (mut operations, mut resources) = (Operations::default(), Map::new());
    for &major in &majors {
        let endpoints =
            documents.iter().filter(|document| document.major() == major).flat_map(|d| {
                d.methods().into_iter().map(move |method| Endpoint::new(d, method, is_rooted))
            });
        let suffix = if major == majors[0] { String::new() } else { format!("@v{major}") };
        let family = Family::new(endpoints.collect(), suffix);
        if family.endpoints.iter().any(Endpoint::has_account) {
            entry["root"] = "{scope}/{project}".into();
        }
        let (entries, named) = family.entries();
        resources.extend(named);
        family
            .endpoints
            .iter()
            .zip(entries)
            .for_each(|(endpoint, one)| operations.add(endpoint, one));
    }
    entry["resources"] = resources.into();
    entry["operations"] = operations.entries().into();
    entry
}

impl Operations {
    fn add(&mut self, endpoint: &Endpoint<'_>, mut entry: Value) {
        prune(&mut entry);
        let mut route = endpoint.route();
        if let Some(view) =
            full_view(endpoint).filter(|view| !view.is_empty() && entry.get("shows").is_some())
        {
            self.insert(endpoint, route.clone(), json!({"kind": "read"}));
            route = format!("{route}?view={view}");
        }
        self.insert(endpoint, route, entry);
    }

    fn insert(&mut self, endpoint: &Endpoint<'_>, route: String, entry: Value) {
        let alike = self.0.entry(endpoint.name()).or_default();
        let index = alike.iter().position(|known| known.entry == entry).unwrap_or_else(|| {
            alike.push(Operation { entry, routes: BTreeMap::new() });
            alike.len() - 1
        });
        alike[index].routes.entry(route).or_default().insert(endpoint.version.clone());
    }

    /// Where one name has several entries, the later keys are numbered: `instances.get#2`.
    fn entries(self) -> Map<String, Value> {
        let mut entries = Map::new();
        for (name, alike) in self.0 {
            for (index, Operation { mut entry, routes }) in alike.into_iter().enumerate() {
                let with_versions = |(route, versions): (String, BTreeSet<String>)| {
                    route.replace(
                        VERSION,
                        &format!("{{version={}}}", Vec::from_iter(versions).join("|")),
                    )
                };
                entry["routes"] = routes.into_iter().map(with_versions).collect();
                let mut key = name.clone();
                if index > 0 {
                    entry["name"] = name.as_str().into();
                    key = format!("{name}#{}", index + 1);
                }
                entries.insert(key, entry);
            }
        }
        entries
    }
}

/// Drops the empty lists, which are the defaults.
fn prune(entry: &mut Value) {
    if let Value::Object(members) = entry {
        members.retain(|_, member| *member != json!([]));
        members.values_mut().for_each(prune);
    }
}

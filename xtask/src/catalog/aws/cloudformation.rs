//! What CloudFormation's resource schemas say of properties, by service and by name.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::model::Api;

pub struct Schemas(BTreeMap<String, Marks>);

/// Lowercase property names.
#[derive(Clone, Default)]
pub struct Marks {
    unordered: BTreeSet<String>,
    ordered: BTreeSet<String>,
    /// With the type's name.
    read_only: BTreeSet<(String, String)>,
    write_only: BTreeSet<(String, String)>,
    /// The operations that some type's update handler may call.
    updates: BTreeSet<String>,
}

impl Schemas {
    pub fn load(cfnlint: &Path) -> anyhow::Result<Self> {
        let folder = cfnlint.join("data/schemas");
        let files: BTreeMap<String, String> =
            serde_json::from_slice(&fs::read(folder.join("providers/us-east-1.json"))?)?;
        let mut services = BTreeMap::<String, Marks>::new();
        for (type_name, file) in files {
            let type_name = type_name.to_lowercase();
            let ["aws", service, name] = type_name.split("::").collect::<Vec<_>>()[..] else {
                continue;
            };
            let schema = fs::read(folder.join(format!("resources/{file}.json")))?;
            services
                .entry(service.into())
                .or_default()
                .add(name, &serde_json::from_slice(&schema)?);
        }
        Ok(Self(services))
    }

    pub fn of(&self, api: &Api) -> Marks {
        let names = [&api.metadata.service_id, &api.name, &api.metadata.signing_name];
        let plain = |name: &String| name.to_lowercase().replace([' ', '-'], "");
        names.into_iter().find_map(|name| self.0.get(&plain(name))).cloned().unwrap_or_default()
    }
}

impl Marks {
    fn add(&mut self, type_name: &str, schema: &Value) {
        let named = |list: &str| {
            let pointers = schema[list].as_array().into_iter().flatten();
            let names =
                pointers.filter_map(|pointer| pointer.as_str()?.strip_prefix("/properties/"));
            names.map(|name| (type_name.to_owned(), name.to_lowercase()))
        };
        self.read_only.extend(named("readOnlyProperties"));
        self.write_only.extend(named("writeOnlyProperties"));
        let actions = schema["handlers"]["update"]["permissions"].as_array().into_iter().flatten();
        let operations = actions.filter_map(|action| action.as_str()?.split_once(':'));
        self.updates.extend(operations.map(|(_, operation)| operation.to_lowercase()));
        self.add_orders("", schema);
    }

    fn add_orders(&mut self, name: &str, schema: &Value) {
        match schema["insertionOrder"].as_bool() {
            Some(false) => drop(self.unordered.insert(name.to_lowercase())),
            Some(true) => drop(self.ordered.insert(name.to_lowercase())),
            None => {}
        }
        for (name, member) in schema.as_object().into_iter().flatten() {
            self.add_orders(name, member);
        }
    }

    pub fn updates_with(&self, operation: &str) -> bool {
        self.updates.contains(&operation.to_lowercase())
    }

    pub fn is_unordered(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.unordered.contains(&name) && !self.ordered.contains(&name)
    }

    pub fn is_read_only(&self, noun: &str, name: &str) -> bool {
        self.read_only.contains(&(noun.replace('-', ""), name.to_lowercase()))
    }

    pub fn is_write_only(&self, noun: &str, name: &str) -> bool {
        self.write_only.contains(&(noun.replace('-', ""), name.to_lowercase()))
    }
}

//! What is known of each API. A service is parsed when its first call arrives.
//!
//! Under `policies/catalog/`, the service `gcp/container` is `generated/gcp/container.json.gz`,
//! overlaid in name order by each `reviewed/gcp/container.yaml` and `container.*.yaml`.

mod convention;
mod entry;
mod fact;
mod layers;
mod router;
mod template;
mod vcpus;
mod wire;

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, bail};
use foldhash::HashMap;
use serde_json::{Value, json};
use smol_str::SmolStr;
use wildmatch::WildMatch;

pub use entry::{
    HealthRule, How, Operation, Pages, Resource, Service, Sets, Shows, Spelling, derive_facts,
};
pub use fact::{Fact, find_tag};
pub use layers::overlay;
pub use router::{Route, Router};
pub use template::{IdSegment, IdTemplate, Variables};
pub use wire::{AnswerKind, AwsStyle, OperationStyle, OperationWire, Reshape, ServiceWire};

static CONTENTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/catalog_contents"));

/// By path below `policies/catalog/`, sorted.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/catalog_files.rs"));

/// What holds for a plain REST API, under whatever its own entry says.
pub const CONVENTION: &str = "rest/api";

/// The resource that stands for each path of a plain REST API that no other resource describes.
pub const ANY_RESOURCE: &str = "any";

/// The built-in services that are laid over [`CONVENTION`], each with the hosts that it is known by.
pub const PLAIN_SERVICES: [(&str, &[&str]); 4] = [
    ("cloudflare/api", &["api.cloudflare.com"]),
    ("github/api", &["api.github.com"]),
    ("grafana/api", &["*.grafana.net", "grafana", "grafana.*"]),
    ("keycloak/admin", &["keycloak", "keycloak.*"]),
];

pub struct Catalog {
    services: HashMap<SmolStr, Layers>,
    /// The hosts that users listed, each with its service.
    rest_hosts: Vec<(WildMatch, SmolStr)>,
}

#[derive(Default)]
struct Layers {
    built_in: Vec<(&'static str, &'static [u8])>,
    user: Vec<Value>,
    built: OnceLock<Option<Arc<Service>>>,
}

impl Catalog {
    /// The built-in catalog under a user's entries, which are checked now.
    pub fn new(user_entries: &[Value]) -> anyhow::Result<Self> {
        let mut catalog = Catalog { services: HashMap::default(), rest_hosts: Vec::new() };
        for &(path, bytes) in FILES {
            if let Some(name) = service_of(path) {
                catalog.services.entry(name.into()).or_default().built_in.push((path, bytes));
            }
        }
        let convention = catalog.services[CONVENTION].built_in.clone();
        for (name, _) in PLAIN_SERVICES {
            catalog.services.entry(name.into()).or_default().built_in.extend(&convention);
        }
        let mut edited = BTreeSet::new();
        for entry in user_entries {
            let Some(name) = entry["service"].as_str().filter(|name| name.contains('/')) else {
                bail!("each catalog entry needs a `service`, such as `acme/billing`");
            };
            let convention = || Layers { built_in: convention.clone(), ..Layers::default() };
            catalog.services.entry(name.into()).or_insert_with(convention).user.push(entry.clone());
            edited.insert(name);
        }
        for name in edited {
            let layers = &catalog.services[name];
            let service = layers.build(name).with_context(|| format!("catalog entry {name}"))?;
            let host = |host: &String| (WildMatch::new(&host.to_ascii_lowercase()), name.into());
            catalog.rest_hosts.extend(service.hosts.iter().map(host));
            layers.built.get_or_init(|| Some(Arc::new(service)));
        }
        Ok(catalog)
    }

    /// Whether the service exists, without loading it.
    pub fn knows(&self, name: &str) -> bool {
        self.services.contains_key(name)
    }

    pub fn service(&self, name: &str) -> Option<&Arc<Service>> {
        let layers = self.services.get(name)?;
        let build = || {
            let report = |error: &anyhow::Error| {
                tracing::error!(
                    service = name,
                    "catalog entry unusable, so its calls are only forwarded: {error:#}"
                );
            };
            layers.build(name).inspect_err(report).ok().map(Arc::new)
        };
        layers.built.get_or_init(build).as_ref()
    }

    /// The service as its layers add up, for people to read.
    pub fn source(&self, name: &str) -> anyhow::Result<Value> {
        self.services.get(name).with_context(|| format!("no service is named {name}"))?.merged(name)
    }

    /// Sorted.
    pub fn service_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.services.keys().map(SmolStr::as_str).collect();
        names.sort_unstable();
        names
    }

    /// The service whose entry lists this host.
    pub fn rest_service(&self, host: &str) -> Option<&Arc<Service>> {
        let (_, name) = self.rest_hosts.iter().find(|(pattern, _)| pattern.matches(host))?;
        self.service(name)
    }

    /// Names the built-in data. It changes whenever any entry does.
    pub fn version() -> String {
        let mut hasher = blake3::Hasher::new();
        for (path, bytes) in FILES {
            hasher.update(path.as_bytes()).update(bytes);
        }
        hasher.finalize().to_hex()[..12].to_owned()
    }

    /// Any built-in file, by its path below `policies/catalog/`, inflated if it ends in `.gz`.
    pub fn file(path: &str) -> Option<Vec<u8>> {
        let (_, bytes) = FILES[FILES.binary_search_by_key(&path, |file| file.0).ok()?];
        if !path.ends_with(".gz") {
            return Some(bytes.to_vec());
        }
        let mut inflated = Vec::new();
        flate2::read::GzDecoder::new(bytes).read_to_end(&mut inflated).ok()?;
        Some(inflated)
    }
}

fn service_of(path: &str) -> Option<&str> {
    let name = match path.strip_prefix("generated/") {
        Some(file) => file.strip_suffix(".json.gz")?,
        None => path.strip_prefix("reviewed/")?.strip_suffix(".yaml")?.split('.').next()?,
    };
    name.contains('/').then_some(name)
}

impl Layers {
    fn merged(&self, name: &str) -> anyhow::Result<Value> {
        let mut merged = json!({});
        let mut built_in = self.built_in.clone();
        // Without its ending, `container` sorts before `container.guards`.
        built_in.sort_by_key(|(path, _)| {
            (service_of(path) != Some(CONVENTION), path.trim_end_matches(".yaml"))
        });
        let mut add = |mut layer: Value, is_generated: bool| {
            match is_generated {
                true => layers::distrust_sets(&mut layer),
                false => layers::confirm_sets(&mut merged, &mut layer),
            }
            overlay(&mut merged, layer);
        };
        for (path, bytes) in built_in {
            if path.ends_with(".yaml") {
                add(serde_saphyr::from_slice(bytes).context(path)?, false);
            } else {
                let json = Catalog::file(path).context(path)?;
                add(serde_json::from_slice(&json).context(path)?, true);
            }
        }
        self.user.iter().for_each(|layer| add(layer.clone(), false));
        merged["service"] = name.into();
        convention::expand(&mut merged)?;
        Ok(merged)
    }

    fn build(&self, name: &str) -> anyhow::Result<Service> {
        layers::build(self.merged(name)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_service_loads() {
        let catalog = Catalog::new(&[]).unwrap();
        let failure = |(name, layers): (&SmolStr, &Layers)| {
            layers.build(name).err().map(|error| format!("{name}: {error:#}"))
        };
        assert_eq!(catalog.services.iter().filter_map(failure).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn a_mistake_in_a_users_entry_is_named() {
        let entry = json!({"service": "acme/dns", "operations": {"put": {"resource": "zone"}}});
        let error = Catalog::new(&[entry]).err().unwrap();
        assert_eq!(
            format!("{error:#}"),
            "catalog entry acme/dns: operation put: no resource is named zone"
        );
    }

    #[test]
    fn a_typo_in_a_wire_setting_is_named() {
        for (wire, typo) in [
            (json!({"anser": "last"}), "anser"),
            (json!({"reshape": "ec2_tag"}), "ec2_tag"),
            (json!({"instead": {"a": "putt"}}), "putt"),
        ] {
            let entry = json!({"service": "acme/dns", "operations": {"put": {"wire": wire}}});
            let error = format!("{:#}", Catalog::new(&[entry]).err().unwrap());
            assert!(error.contains(typo), "{error}");
        }
    }
}

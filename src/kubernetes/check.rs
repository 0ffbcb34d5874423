//! The webhook's rules, offline: judges the step from one set of manifests to another.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use smol_str::SmolStr;
use walkdir::WalkDir;

use super::manifest::{Manifest, ManifestKind};
use crate::guards::explain;
use crate::guards::rules::{Cluster, Directives, Guard, RuleContext, Sender, Stage};
use crate::model::{IncidentKind, Key};
use crate::policy::guards::GuardAction;
use crate::policy::{Mode, Policy};

/// Gardener deletes no Shoot without this annotation.
const CONFIRM_DELETION: &str = "confirmation.gardener.cloud/deletion";

/// The Shoots and MachineDeployments of a file or a folder, by kind, name and namespace.
#[derive(Default)]
pub struct Manifests(BTreeMap<(ManifestKind, SmolStr), BTreeMap<Option<SmolStr>, Manifest>>);

#[derive(Debug, Serialize)]
pub struct Objection {
    pub object: String,
    pub refused: bool,
    pub guard: Guard,
    pub message: String,
}

impl Manifests {
    /// A folder is searched for `.yaml`, `.yml` and `.json` files, outside hidden folders.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut manifests = Self::default();
        let visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(visible) {
            let entry = entry?;
            let ending = entry.path().extension().unwrap_or_default().to_ascii_lowercase();
            let wanted =
                entry.depth() == 0 || ["yaml", "yml", "json"].iter().any(|it| ending == *it);
            if wanted && !entry.file_type().is_dir() {
                let file = entry.path().display().to_string();
                let bytes = std::fs::read(entry.path()).with_context(|| file.clone())?;
                for document in documents(&file, &bytes)? {
                    manifests.add(document).with_context(|| file.clone())?;
                }
            }
        }
        Ok(manifests)
    }

    fn add(&mut self, mut document: Value) -> anyhow::Result<()> {
        let kind = document["kind"].as_str().unwrap_or_default().to_owned();
        if kind.ends_with("List") {
            let item_kind = &kind[..kind.len() - "List".len()];
            let version = document["apiVersion"].clone();
            let Value::Array(items) = document["items"].take() else { return Ok(()) };
            return items.into_iter().try_for_each(|mut item| {
                // The API leaves these out of the items of a typed list.
                if let Some(item) = item.as_object_mut() {
                    item.entry("kind").or_insert(item_kind.into());
                    item.entry("apiVersion").or_insert(version.clone());
                }
                self.add(item)
            });
        }
        if let Value::Array(items) = document {
            return items.into_iter().try_for_each(|item| self.add(item));
        }
        ensure!(
            document["apiVersion"].is_string() || !matches!(&*kind, "Shoot" | "MachineDeployment"),
            "a {kind} has no apiVersion"
        );
        let Some(manifest) = Manifest::new(document) else { return Ok(()) };
        if let Some(error) = manifest.validation_error() {
            bail!("a {kind} {error}");
        }
        let by_namespace = self.0.entry((manifest.kind, manifest.name())).or_default();
        let duplicate = by_namespace.insert(manifest.namespace(), manifest.clone());
        ensure!(
            duplicate.is_none_or(|duplicate| duplicate == manifest),
            "{} is there twice, and the two differ; render any overlays first",
            label(&manifest)
        );
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.0.values().map(BTreeMap::len).sum()
    }

    /// A manifest often leaves its namespace to `kubectl`, while an export always has one.
    fn counterpart(&self, old: &Manifest) -> Option<&Manifest> {
        let by_namespace = self.0.get(&(old.kind, old.name()))?;
        match old.namespace() {
            None if by_namespace.len() == 1 => by_namespace.values().next(),
            namespace => by_namespace.get(&namespace).or(by_namespace.get(&None)),
        }
    }

    /// Returns what the webhook would say if all of `new` were applied at once.
    pub fn objections(&self, new: &Manifests, policy: &Policy) -> Vec<Objection> {
        let key = Key::derive(b"");
        let rules = RuleContext {
            policy,
            directives: &Directives::default(),
            now: SystemTime::now().into(),
        };
        let mut clusters = BTreeMap::<String, Cluster>::new();
        let mut objections = Vec::new();
        for old in self.0.values().flat_map(BTreeMap::values) {
            let Some(new) = new.counterpart(old) else {
                objections.push(removal_objection(old, policy));
                continue;
            };
            let Some(proposal) = old.propose(Some(new), &key, Sender::default()) else { continue };
            let id = proposal.incident(&key, IncidentKind::HeldChange);
            let cluster = clusters.entry(proposal.cluster.id.clone()).or_default();
            let decision = cluster.submit(&id, &proposal, rules, Stage::Commit);
            objections.extend(decision.ruling.breaches.iter().map(|breach| Objection {
                object: label(old),
                refused: breach.holds && policy.mode == Mode::Enforce,
                guard: breach.guard,
                message: explain::warning(breach),
            }));
        }
        objections
    }
}

fn removal_objection(old: &Manifest, policy: &Policy) -> Objection {
    let mut message = "It is not among the new manifests, so all its nodes would go.".to_owned();
    let unconfirmed = old.kind == ManifestKind::Shoot && old.annotation(CONFIRM_DELETION) != "true";
    if unconfirmed {
        message +=
            &format!(" If you mean it, first annotate it with `{CONFIRM_DELETION}: \"true\"`.");
    }
    let holds = policy.mode == Mode::Enforce && policy.guards.admission.action == GuardAction::Hold;
    Objection {
        object: label(old),
        refused: unconfirmed && holds,
        guard: Guard::Admission,
        message,
    }
}

fn label(manifest: &Manifest) -> String {
    let namespace = manifest.namespace().map(|it| format!("{it}/")).unwrap_or_default();
    format!("{:?} {}", manifest.kind, format!("{namespace}{}", manifest.name()).escape_debug())
}

/// Parses YAML, and therefore JSON too.
fn documents(file: &str, mut bytes: &[u8]) -> anyhow::Result<Vec<Value>> {
    // A rendered chart with its CRDs is far past the parser's default budget.
    let options = serde_saphyr::options! {
        budget: None,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
    };
    let documents = serde_saphyr::read_with_options(&mut bytes, options).collect::<Result<_, _>>();
    // The lines around a mistake may belong to a Secret.
    documents.map_err(|error| anyhow!("{file} is not valid YAML: {}", error.without_snippet()))
}

//! The webhook's rules, offline: judges the step from one set of manifests to another.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{bail, ensure};
use serde::Serialize;
use serde_json::Value;
use smol_str::SmolStr;

use super::files;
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
    /// Reads a file, or the files in a folder.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut manifests = Self::default();
        files::read_each(path, |documents| {
            documents.into_iter().try_for_each(|it| manifests.add(it))
        })?;
        Ok(manifests)
    }

    fn add(&mut self, document: Value) -> anyhow::Result<()> {
        let kind = document["kind"].as_str().unwrap_or_default().to_owned();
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

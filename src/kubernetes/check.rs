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
use crate::guards::rules::{Change, Cluster, Directives, Edit, Guard, RuleContext, Siblings};
use crate::model::{IncidentKind, Key};
use crate::policy::guards::GuardAction;
use crate::policy::{Mode, Policy};

/// Gardener deletes no Shoot without this annotation.
const CONFIRM_DELETION: &str = "confirmation.gardener.cloud/deletion";

/// The objects of a file or a folder that the webhook judges, by kind, name and namespace.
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

    /// Returns what the webhook would say if all of `new` were applied at once, and what it lacks
    /// were deleted.
    pub fn objections(&self, new: &Manifests, policy: &Policy) -> Vec<Objection> {
        let (key, directives) = (Key::derive(b""), &Directives::default());
        let rules = RuleContext { policy, directives, now: SystemTime::now().into() };
        let rolling = self.rolling_deployments();
        let mut clusters = BTreeMap::<String, Cluster>::new();
        let mut objections = Vec::new();
        for old in self.all() {
            let new = new.counterpart(old).map(|new| old.after_applying(new));
            if new.is_none() {
                objections.extend(unconfirmed_shoot_delete(old, policy));
            }
            let Some((mut proposal, mode)) = old.propose(new.as_ref(), "", &key, policy) else {
                continue;
            };
            if let Change::Edit(Edit { turn: Some(turn), .. }) = &mut proposal.change {
                let siblings = rolling.get(&(old.namespace(), old.cluster_name()));
                turn.others = siblings.cloned().unwrap_or_default();
            }
            let id = proposal.incident(&key, IncidentKind::HeldChange);
            let cluster = clusters.entry(proposal.cluster.id.clone()).or_default();
            let submission = cluster.submit(&id, &proposal, rules, mode.into());
            objections.extend(submission.ruling.breaches.iter().map(|breach| Objection {
                object: label(old),
                refused: breach.holds && mode == Mode::Enforce,
                guard: breach.guard,
                message: explain::warning(breach),
            }));
        }
        objections
    }

    fn all(&self) -> impl Iterator<Item = &Manifest> {
        self.0.values().flat_map(BTreeMap::values)
    }

    /// Returns those that an export shows in mid-rollout, by namespace and cluster.
    fn rolling_deployments(&self) -> BTreeMap<(Option<SmolStr>, SmolStr), Siblings> {
        let mut rolling = BTreeMap::<_, Siblings>::new();
        for old in self.all().filter(|it| it.kind == ManifestKind::MachineDeployment) {
            let progress = old.progress();
            if !progress.is_idle() {
                let siblings = rolling.entry((old.namespace(), old.cluster_name())).or_default();
                siblings.insert(old.name(), progress);
            }
        }
        rolling
    }
}

/// In a cluster it is Gardener that refuses this, before the webhook is asked.
fn unconfirmed_shoot_delete(old: &Manifest, policy: &Policy) -> Option<Objection> {
    let confirmed = old.annotation(CONFIRM_DELETION).is_some_and(|it| it == "true");
    let holds = policy.mode == Mode::Enforce && policy.guards.admission.action == GuardAction::Hold;
    (old.kind == ManifestKind::Shoot && !confirmed).then(|| Objection {
        object: label(old),
        refused: holds,
        guard: Guard::Admission,
        message: format!(
            "It is not among the new manifests, so all its nodes would go. If you mean it, first \
             annotate it with `{CONFIRM_DELETION}: \"true\"`."
        ),
    })
}

fn label(manifest: &Manifest) -> String {
    let namespace = manifest.namespace().map(|it| format!("{it}/")).unwrap_or_default();
    format!("{:?} {}", manifest.kind, format!("{namespace}{}", manifest.name()).escape_debug())
}

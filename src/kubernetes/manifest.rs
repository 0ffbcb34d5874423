//! Shoots and MachineDeployments, and what an edit to one does to its cluster's nodes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use smol_str::SmolStr;

use super::json::{at, items, text};
use crate::guards::rules::{
    CONFIRM_REMOVAL, Change, ClusterRef, Deployment, Edit, Proposal, Sender, Subject, Turn,
    is_downgrade,
};
use crate::model::{Key, scalar_text};

/// A change to any of these replaces a Gardener worker group's nodes.
const WORKER_TEMPLATE: [&str; 10] = [
    "/machine/type",
    "/machine/image/name",
    "/machine/image/version",
    "/volume/type",
    "/volume/size",
    "/cri/name",
    "/providerConfig",
    "/kubernetes/kubelet/kubeReserved",
    "/kubernetes/kubelet/evictionHard",
    "/kubernetes/kubelet/cpuManagerPolicy",
];

/// A change to any of these replaces a MachineDeployment's machines. A reference's API version is
/// left out, because changing it replaces nothing and v1beta2 has none.
const MACHINE_TEMPLATE: [&str; 6] = [
    "/spec/template/spec/bootstrap/configRef/kind",
    "/spec/template/spec/bootstrap/configRef/name",
    "/spec/template/spec/bootstrap/dataSecretName",
    "/spec/template/spec/infrastructureRef/kind",
    "/spec/template/spec/infrastructureRef/name",
    "/spec/template/spec/failureDomain",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ManifestKind {
    Shoot,
    MachineDeployment,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub kind: ManifestKind,
    object: Value,
}

impl Manifest {
    /// Returns `None` for any other kind of object.
    pub fn new(object: Value) -> Option<Self> {
        let (group, version) = object["apiVersion"].as_str()?.split_once('/')?;
        // The version becomes part of a URL's path.
        version.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(())?;
        let kind = match (group, object["kind"].as_str()?) {
            ("core.gardener.cloud", "Shoot") => ManifestKind::Shoot,
            ("cluster.x-k8s.io", "MachineDeployment") => ManifestKind::MachineDeployment,
            _ => return None,
        };
        Some(Self { kind, object })
    }

    pub fn name(&self) -> SmolStr {
        text(&self.object, "/metadata/name").unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<SmolStr> {
        text(&self.object, "/metadata/namespace")
    }

    /// Returns the empty string if the annotation is missing.
    pub fn annotation(&self, name: &str) -> Cow<'_, str> {
        at(&self.object, "/metadata/annotations").get(name).map(scalar_text).unwrap_or_default()
    }

    pub fn api_version(&self) -> SmolStr {
        text(&self.object, "/apiVersion").unwrap_or_default()
    }

    pub fn cluster_name(&self) -> SmolStr {
        text(&self.object, "/spec/clusterName")
            .or_else(|| text(&self.object, "/metadata/labels/cluster.x-k8s.io~1cluster-name"))
            .unwrap_or_else(|| self.name())
    }

    /// Says why the API server would refuse this manifest, if it would.
    pub fn validation_error(&self) -> Option<&'static str> {
        let workers = at(&self.object, "/spec/provider/workers");
        let named = |worker| text(worker, "/name").is_some();
        if self.name().is_empty() {
            Some("has no metadata.name")
        } else if !(workers.is_null() || workers.as_array().is_some_and(|it| it.iter().all(named)))
        {
            Some("needs a list in spec.provider.workers, with a name in each item")
        } else {
            None
        }
    }

    /// A MachineDeployment that is paused or being deleted replaces no machines.
    pub fn progress(&self) -> Deployment {
        let status = self.status();
        match self.is_paused() || !at(&self.object, "/metadata/deletionTimestamp").is_null() {
            true => Deployment { generation: status.generation, ..Deployment::default() },
            false => status,
        }
    }

    /// Reads the rollout's state from the generation and the replica counts.
    fn status(&self) -> Deployment {
        let count = |paths: &[&str]| paths.iter().find_map(|path| at(&self.object, path).as_i64());
        let generation = count(&["/metadata/generation"]).unwrap_or(0);
        let machines = count(&["/status/replicas"]).unwrap_or(0);
        let current = count(&["/status/upToDateReplicas", "/status/updatedReplicas"]);
        let available = count(&["/status/availableReplicas", "/status/readyReplicas"]);
        let unavailable = count(&["/status/unavailableReplicas"]).unwrap_or(0);
        let wanted = count(&["/spec/replicas"]).unwrap_or(machines);
        let available = available.unwrap_or(machines.saturating_sub(unavailable));
        let outdated = current.map_or(machines > wanted, |current| current < machines);
        let short = available < wanted && machines > 0;
        Deployment {
            generation,
            // A new one has no machines to replace, observed or not.
            unobserved: generation > count(&["/status/observedGeneration"]).unwrap_or(1),
            outdated,
            short,
            broken: short && (outdated || available <= wanted / 2),
        }
    }

    fn is_paused(&self) -> bool {
        *at(&self.object, "/spec/paused") == true
            || !at(&self.object, "/metadata/annotations/cluster.x-k8s.io~1paused").is_null()
    }

    /// Describes the update to `new`, or the delete. Returns `None` if no node is affected.
    pub fn propose(&self, new: Option<&Manifest>, key: &Key, sender: Sender) -> Option<Proposal> {
        let (edit, target) = match (self.kind, new) {
            (ManifestKind::Shoot, Some(new)) => self.edit_workers(new),
            // Gardener asks for a confirmation of its own.
            (ManifestKind::Shoot, None) => return None,
            (ManifestKind::MachineDeployment, Some(new)) => self.edit_deployment(new),
            (ManifestKind::MachineDeployment, None) => {
                (Edit { removed: vec![self.name()], ..Edit::default() }, Value::Null)
            }
        };
        let namespace = self.namespace().or_else(|| new?.namespace()).unwrap_or("default".into());
        let (name, cluster) = (self.name(), self.cluster_name());
        let effect = json!([target, edit.removed, edit.emptied]).to_string();
        (edit != Edit::default()).then(|| Proposal {
            cluster: ClusterRef { id: format!("kubernetes/{namespace}/{cluster}"), name: cluster },
            subjects: vec![Subject {
                id: format!("kubernetes/{:?}/{namespace}/{name}", self.kind),
                name,
            }],
            change: Change::Edit(edit),
            fingerprint: key.digest(effect.as_bytes()),
            sender,
            owner: None,
        })
    }

    /// Also returns the new machine templates, which tell one edit from another.
    fn edit_workers(&self, new: &Manifest) -> (Edit, Value) {
        let confirmed = new.annotation(CONFIRM_REMOVAL);
        let (mut edit, mut targets) = (Edit::default(), Vec::new());
        let new_workers = new.workers();
        for (name, before) in self.workers() {
            let Some(after) = new_workers.get(&name) else {
                if !confirmed.split([',', ' ', '\n']).any(|listed| listed == name) {
                    edit.unconfirmed.push(name.clone());
                }
                edit.removed.push(name);
                continue;
            };
            let (from, to) = (self.worker_version(before), new.worker_version(after));
            let minor = |version: &str| version.split('.').take(2).collect::<Vec<_>>().join(".");
            // Gardener fills in what a manifest leaves out from the Shoot as it was.
            let differs =
                |path: &&str| !at(after, path).is_null() && at(after, path) != at(before, path);
            if WORKER_TEMPLATE.iter().any(differs)
                || from.zip(to).is_some_and(|(a, b)| minor(a) != minor(b))
            {
                edit.rolled.push(name.clone());
                targets.push(json!([name, to, WORKER_TEMPLATE.map(|path| at(after, path))]));
            }
            if from.zip(to).is_some_and(|(from, to)| is_downgrade(from, to)) {
                edit.downgraded.push(name.clone());
            }
            if after["maximum"] == 0 && before["maximum"] != 0 {
                edit.emptied.push(name);
            }
        }
        (edit, targets.into())
    }

    fn workers(&self) -> BTreeMap<SmolStr, &Value> {
        let workers = items(&self.object, "/spec/provider/workers");
        workers.filter_map(|worker| Some((text(worker, "/name")?, worker))).collect()
    }

    fn worker_version<'m>(&'m self, worker: &'m Value) -> Option<&'m str> {
        let own = at(worker, "/kubernetes/version").as_str();
        own.or(at(&self.object, "/spec/kubernetes/version").as_str())
    }

    fn edit_deployment(&self, new: &Manifest) -> (Edit, Value) {
        let mut edit = Edit::default();
        let restarts = new.restart_time().is_some() && new.restart_time() != self.restart_time();
        // What was changed during a pause rolls when the pause ends.
        let resumes = self.is_paused() && (self.status().outdated || self.status().unobserved);
        let replicas = |it: &Manifest| at(&it.object, "/spec/replicas").as_i64();
        let has_nodes = replicas(self) != Some(0);
        let changes = new.template() != self.template() || restarts || resumes;
        if changes && has_nodes && !new.is_paused() {
            edit.rolled.push(self.name());
            edit.turn = Some(Turn { own: self.progress(), ..Turn::default() });
        }
        if self.version().zip(new.version()).is_some_and(|(from, to)| is_downgrade(from, to)) {
            edit.downgraded.push(self.name());
        }
        if has_nodes && replicas(new) == Some(0) {
            edit.emptied.push(self.name());
        }
        (edit, json!([new.template(), new.restart_time()]))
    }

    fn version(&self) -> Option<&str> {
        Some(at(&self.object, "/spec/template/spec/version").as_str()?.trim_start_matches('v'))
    }

    fn template(&self) -> (Option<&str>, [Option<SmolStr>; MACHINE_TEMPLATE.len()]) {
        (self.version(), MACHINE_TEMPLATE.map(|path| text(&self.object, path)))
    }

    fn restart_time(&self) -> Option<SmolStr> {
        text(&self.object, "/spec/rollout/after").or(text(&self.object, "/spec/rolloutAfter"))
    }
}

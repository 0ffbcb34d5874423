//! When Cluster API replaces or removes a MachineDeployment's machines.

use serde_json::{Value, json};
use smol_str::SmolStr;

use super::Manifest;
use crate::guards::rules::{Deployment, Edit, Turn, is_downgrade};
use crate::kubernetes::json::{at, text};

/// A change to any of these replaces the machines. A reference's API version is left out, because
/// changing it replaces nothing and v1beta2 has none.
const MACHINE_TEMPLATE: [&str; 6] = [
    "/spec/template/spec/bootstrap/configRef/kind",
    "/spec/template/spec/bootstrap/configRef/name",
    "/spec/template/spec/bootstrap/dataSecretName",
    "/spec/template/spec/infrastructureRef/kind",
    "/spec/template/spec/infrastructureRef/name",
    "/spec/template/spec/failureDomain",
];

const AUTOSCALER_MIN_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
const OWNED_BY_CLUSTER_CLASS: &str = "/metadata/labels/topology.cluster.x-k8s.io~1owned";

/// Also returns what tells this edit from another, and stays the same when it is retried.
pub(super) fn edit(old: &Manifest, new: &Manifest) -> (Edit, Value) {
    let mut edit = Edit::default();
    let status = old.status();
    let restarts = new.restart_time().is_some() && new.restart_time() != old.restart_time();
    // What was changed during a pause, or under `OnDelete`, rolls when that ends.
    let resumes = !old.rolls_by_itself() && (status.outdated || status.unobserved);
    let changes = new.template() != old.template() || restarts || resumes;
    let (has_nodes, keeps_nodes) = (old.replicas() != Some(0), new.replicas() != Some(0));
    if changes && has_nodes && keeps_nodes && new.rolls_by_itself() {
        edit.rolled.push(old.name());
        edit.turn = Some(Turn { own: old.progress(), ..Turn::default() });
    }
    if old.version().zip(new.version()).is_some_and(|(from, to)| is_downgrade(from, to)) {
        edit.downgraded.push(old.name());
    }
    let may_be_empty = old.annotation(AUTOSCALER_MIN_SIZE).is_some_and(|size| size == "0");
    if has_nodes && !keeps_nodes && !may_be_empty {
        edit.emptied.push(old.name());
    }

    let (version, mut template) = new.template();
    if !at(&old.object, OWNED_BY_CLUSTER_CLASS).is_null() {
        // Each attempt refers to fresh copies of the templates, under random names.
        for (path, field) in MACHINE_TEMPLATE.iter().zip(&mut template) {
            let before = text(&old.object, path);
            if path.ends_with("/name") && *field != before {
                *field = Some(format!("after {}", before.unwrap_or_default()).into());
            }
        }
    }
    (edit, json!([(version, template), new.restart_time()]))
}

pub(super) fn delete(old: &Manifest) -> Edit {
    let machines = at(&old.object, "/status/replicas").as_i64();
    // One that was scaled to zero is being drained already.
    if old.replicas() == Some(0) || machines == Some(0) {
        return Edit::default();
    }
    let name = old.name();
    let unconfirmed = Vec::from_iter((!old.confirms_removal_of(&name)).then(|| name.clone()));
    Edit { removed: vec![name], unconfirmed, is_delete: true, ..Edit::default() }
}

impl Manifest {
    /// Says how far a MachineDeployment's rollout has come.
    pub fn progress(&self) -> Deployment {
        let status = self.status();
        let idle = Deployment { generation: status.generation, ..Deployment::default() };
        if self.is_paused() || self.is_being_deleted() {
            idle
        } else if self.is_on_delete() {
            // Its old machines may stay for ever, so it rolls only while one is being replaced.
            Deployment { short: status.short && status.outdated, broken: status.broken, ..idle }
        } else {
            status
        }
    }

    pub fn with_replicas(mut self, replicas: i64) -> Self {
        if let Some(spec) = self.object["spec"].as_object_mut() {
            spec.insert("replicas".into(), replicas.into());
        }
        self
    }

    /// Reads the rollout's state from the generation and the replica counts.
    fn status(&self) -> Deployment {
        let count = |paths: &[&str]| paths.iter().find_map(|path| at(&self.object, path).as_i64());
        let generation = count(&["/metadata/generation"]).unwrap_or(0);
        let machines = count(&["/status/replicas"]).unwrap_or(0);
        let current = count(&["/status/upToDateReplicas", "/status/updatedReplicas"]);
        let available = count(&["/status/availableReplicas", "/status/readyReplicas"]);
        let unavailable = count(&["/status/unavailableReplicas"]).unwrap_or(0);
        let wanted = self.replicas().unwrap_or(machines);
        let available = available.unwrap_or(machines.saturating_sub(unavailable));
        let outdated = current.map_or(machines > wanted, |current| current < machines);
        let short = available < wanted && machines > 0;
        Deployment {
            generation,
            // A new one has no machines to replace, observed or not.
            unobserved: generation > count(&["/status/observedGeneration"]).unwrap_or(1),
            outdated,
            short,
            broken: short && ((outdated && !self.is_on_delete()) || available <= wanted / 2),
        }
    }

    fn replicas(&self) -> Option<i64> {
        at(&self.object, "/spec/replicas").as_i64()
    }

    fn rolls_by_itself(&self) -> bool {
        !self.is_paused() && !self.is_on_delete()
    }

    fn is_paused(&self) -> bool {
        *at(&self.object, "/spec/paused") == true
            || self.annotation("cluster.x-k8s.io/paused").is_some()
    }

    fn is_on_delete(&self) -> bool {
        let strategy = text(&self.object, "/spec/rollout/strategy/type");
        strategy.or(text(&self.object, "/spec/strategy/type")).is_some_and(|it| it == "OnDelete")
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

//! When Gardener replaces or removes the nodes of a Shoot's worker groups.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use smol_str::SmolStr;

use super::Manifest;
use super::quantity::thousandths;
use crate::guards::rules::{Edit, RolloutTrigger, is_downgrade};
use crate::kubernetes::json::{at, items, text};

/// Gardener's operator puts this account in `kube-system`, and its Helm chart in `garden`. A
/// project's members could make one of the same name in their own namespace.
const CONTROLLER_MANAGER: [&str; 2] = [
    "system:serviceaccount:kube-system:gardener-controller-manager",
    "system:serviceaccount:garden:gardener-controller-manager",
];

/// The operations in the first annotation start at once, and those in the second at the next
/// maintenance.
const OPERATIONS: [&str; 2] = ["gardener.cloud/operation", "maintenance.gardener.cloud/operation"];

const MACHINE: [&str; 4] = ["/machine/type", "/volume/type", "/volume/size", "/providerConfig"];
/// Gardener keeps these as they were if an update leaves them out.
const KEPT_IF_OMITTED: [&str; 3] = ["/machine/image/name", "/machine/image/version", "/cri/name"];
const RESERVED_RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeralStorage", "pid"];

/// From this version on, node-local DNS is switched without a rollout, except in IPVS mode.
const SWITCHES_DNS_IN_PLACE: &str = "1.34";

/// Also returns what tells this edit from another, and stays the same when it is retried.
pub(super) fn edit(old: &Manifest, new: &Manifest, user: &str) -> (Edit, Value) {
    let (mut edit, mut targets) = (Edit::default(), Vec::new());
    // A hibernated Shoot has no nodes.
    if wants_hibernation(old) && *at(&old.object, "/status/hibernated") != false {
        return (edit, Value::Null);
    }
    let by_gardener = CONTROLLER_MANAGER.contains(&user);
    // Gardener hibernates a Shoot only on the schedule that its owner set.
    let hibernates = wants_hibernation(new) && !wants_hibernation(old) && !by_gardener;
    let (operations, new_workers) = (added_operations(old, new), workers(new));
    for (name, before) in workers(old).into_iter().filter(|(_, worker)| worker.may_have_nodes()) {
        let Some(after) = new_workers.get(&name) else {
            if !new.confirms_removal_of(&name) {
                edit.unconfirmed.push(name.clone());
            }
            edit.removed.push(name);
            continue;
        };
        if hibernates || !after.may_have_nodes() {
            edit.emptied.push(name);
            continue;
        }
        let asked_for = operations.iter().filter_map(|it| operation_trigger(it, &name));
        let trigger = asked_for.chain(before.trigger(after)).max();
        if let Some(trigger) = trigger.filter(|_| after.rolls_by_itself()) {
            edit.rolled.push(name.clone());
            edit.trigger = edit.trigger.max(trigger);
            targets.push(json!([name, after.target(), trigger]));
        }
        if before.version().zip(after.version()).is_some_and(|(a, b)| is_downgrade(&a, &b)) {
            edit.downgraded.push(name);
        }
    }
    if by_gardener {
        edit.trigger = RolloutTrigger::Maintenance;
    }
    (edit, targets.into())
}

fn wants_hibernation(shoot: &Manifest) -> bool {
    *at(&shoot.object, "/spec/hibernation/enabled") == true
}

fn added_operations(old: &Manifest, new: &Manifest) -> Vec<String> {
    let listed = |shoot: &Manifest, annotation| -> BTreeSet<_> {
        let operations = shoot.annotation(annotation).unwrap_or_default();
        operations.split(';').map(|operation| operation.trim().to_owned()).collect()
    };
    OPERATIONS.iter().flat_map(|it| &listed(new, it) - &listed(old, it)).collect()
}

/// Says why an operation rolls this worker group, if it does.
fn operation_trigger(operation: &str, group: &str) -> Option<RolloutTrigger> {
    match operation.split_once('=').unwrap_or((operation, "")) {
        ("rotate-credentials-start" | "rotate-ca-start" | "rotate-serviceaccount-key-start", _) => {
            Some(RolloutTrigger::CredentialRotation)
        }
        ("rollout-workers" | "rotate-rollout-workers", groups) => {
            let is_named = groups.split(',').any(|it| it == group || it == "*");
            is_named.then_some(RolloutTrigger::ManualRollout)
        }
        _ => None,
    }
}

fn workers(shoot: &Manifest) -> BTreeMap<SmolStr, Worker<'_>> {
    let (shoot, listed) = (&shoot.object, items(&shoot.object, "/spec/provider/workers"));
    listed.filter_map(|own| Some((text(own, "/name")?, Worker { shoot, own }))).collect()
}

/// A worker group, with the Shoot that it inherits from.
struct Worker<'m> {
    shoot: &'m Value,
    own: &'m Value,
}

impl Worker<'_> {
    fn may_have_nodes(&self) -> bool {
        self.own["maximum"] != 0
    }

    fn rolls_by_itself(&self) -> bool {
        self.own["updateStrategy"] != "ManualInPlaceUpdate"
    }

    /// Says why the step to `after` replaces the nodes, if it does.
    fn trigger(&self, after: &Self) -> Option<RolloutTrigger> {
        let setting = |name| match after.own["kubernetes"][name].is_null() {
            true => RolloutTrigger::InheritedSetting,
            false => RolloutTrigger::WorkerSetting,
        };
        let differs = |path| after.machine_field(path) != self.machine_field(path);
        let is_set = |path| !at(after.own, path).is_null();
        let new_machine = MACHINE.into_iter().any(differs)
            || KEPT_IF_OMITTED.into_iter().any(|path| is_set(path) && differs(path));
        let new_minor = self.minor().zip(after.minor()).is_some_and(|(from, to)| from != to);
        let switches_dns = self.has_dns_in_template() != after.has_dns_in_template();
        let triggers = [
            new_machine.then_some(RolloutTrigger::WorkerSetting),
            new_minor.then(|| setting("version")),
            (self.kubelet() != after.kubelet()).then(|| setting("kubelet")),
            (switches_dns && !new_minor).then_some(RolloutTrigger::NodeLocalDns),
        ];
        triggers.into_iter().flatten().max()
    }

    fn target(&self) -> Value {
        let machine = MACHINE.iter().chain(&KEPT_IF_OMITTED).map(|path| self.machine_field(path));
        json!([Vec::from_iter(machine), self.version(), self.kubelet(), self.has_dns_in_template()])
    }

    fn machine_field(&self, path: &str) -> Value {
        match at(self.own, path) {
            Value::Null if path == "/cri/name" => "containerd".into(),
            value => value.clone(),
        }
    }

    fn version(&self) -> Option<SmolStr> {
        text(self.own, "/kubernetes/version").or(text(self.shoot, "/spec/kubernetes/version"))
    }

    fn minor(&self) -> Option<String> {
        Some(self.version()?.split('.').take(2).collect::<Vec<_>>().join("."))
    }

    /// Returns the kubelet settings that a node cannot change while it runs.
    fn kubelet(&self) -> Value {
        // A group's own settings replace all of the Shoot's, and are not merged with them.
        let kubelet = match at(self.own, "/kubernetes/kubelet") {
            Value::Null => at(self.shoot, "/spec/kubernetes/kubelet"),
            own => own,
        };
        // Only the sum counts, so that a reservation can move from the one to the other.
        let reserved = RESERVED_RESOURCES.map(|resource| {
            let parts = ["kubeReserved", "systemReserved"].into_iter();
            let parts = parts.filter_map(|it| text(kubelet, &format!("/{it}/{resource}")));
            parts.filter_map(|it| thousandths(&it)).fold(0, i64::saturating_add)
        });
        json!([reserved, kubelet["evictionHard"], kubelet["cpuManagerPolicy"]])
    }

    /// Whether node-local DNS is on, and is a part of what Gardener makes the nodes from.
    fn has_dns_in_template(&self) -> bool {
        let proxy = at(self.shoot, "/spec/kubernetes/kubeProxy");
        let uses_ipvs = proxy["mode"] == "IPVS" && proxy["enabled"] != false;
        let is_older = self.version().is_none_or(|it| is_downgrade(SWITCHES_DNS_IN_PLACE, &it));
        *at(self.shoot, "/spec/systemComponents/nodeLocalDNS/enabled") == true
            && (is_older || uses_ipvs)
    }
}

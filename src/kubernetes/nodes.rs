//! The node watch: flags nodes that stay unreachable, and tells the guards which machines are idle.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use serde_json::Value;
use smol_str::SmolStr;

use super::PROVIDER;
use super::api::{KubeApi, METADATA_ONLY};
use super::json::{at, text};
use crate::gate::Gate;
use crate::guards::rules::{DeadMachine, Sender, Subject, Symptom, UNREACHABLE_TAINT};
use crate::guards::{MachineAlias, explain};
use crate::model::{IncidentKind, Time};

const TICK: Duration = Duration::from_secs(1);
/// How often the pods of a cordoned node are listed, until it is drained.
const DRAIN_CHECKS: Duration = Duration::from_secs(10);

/// Set on a node whose machine is being taken away, or has been shut down.
const LEAVING_TAINTS: [&str; 5] = [
    "aws-node-termination-handler/spot-itn",
    "cloud.google.com/impending-node-termination",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.kubernetes.io/out-of-service",
    "ToBeDeletedByClusterAutoscaler",
];

/// The schemes of `spec.providerID`, with the provider of each.
const SCHEMES: [(&str, &str); 4] =
    [("aws", "aws"), ("gce", "gcp"), ("digitalocean", "digitalocean"), ("hcloud", "hetzner")];

/// A node that is unreachable, cordoned or leaving. Nothing is kept of the others.
struct UnhealthyNode {
    machine: MachineAlias,
    dead: Option<DeadMachine>,
    leaving: bool,
    drained: bool,
}

struct Watch {
    gate: Arc<Gate>,
    api: KubeApi,
    unhealthy: HashMap<String, UnhealthyNode>,
    /// The nodes of a new listing, until it is complete.
    listing: HashMap<String, UnhealthyNode>,
    /// By subject id.
    flagged: HashMap<String, Symptom>,
}

pub(super) async fn watch(gate: Arc<Gate>, api: KubeApi) {
    let node = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Node"));
    let nodes = Api::<DynamicObject>::all_with(api.0.clone(), &node);
    let mut events = pin!(watcher::watcher(nodes, watcher::Config::default()).default_backoff());
    let (unhealthy, listing, flagged) = Default::default();
    let mut watch = Watch { gate, api, unhealthy, listing, flagged };
    let (mut ticks, mut drain_checks) = (every(TICK), every(DRAIN_CHECKS));
    loop {
        tokio::select! {
            Some(event) = events.next() => match event {
                Ok(event) => watch.take(event),
                Err(error) => tracing::warn!(%error, "cannot watch nodes"),
            },
            _ = ticks.tick() => {}
            _ = drain_checks.tick() => watch.check_drains().await,
        }
        watch.report();
    }
}

fn every(period: Duration) -> tokio::time::Interval {
    let mut interval = tokio::time::interval(period);
    interval.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    interval
}

impl Watch {
    fn take(&mut self, event: Event<DynamicObject>) {
        let now = self.gate.services.clock.now();
        let name = |node: &DynamicObject| node.metadata.name.clone().unwrap_or_default();
        match event {
            Event::Init => self.listing.clear(),
            Event::InitApply(node) => {
                let name = name(&node);
                let unhealthy = examine(&name, &node.data, self.unhealthy.get(&name), now);
                self.listing.extend(unhealthy.map(|unhealthy| (name, unhealthy)));
            }
            Event::InitDone => {
                self.unhealthy = std::mem::take(&mut self.listing);
                self.resolve_earlier_incidents();
            }
            Event::Apply(node) => {
                let name = name(&node);
                let unhealthy =
                    examine(&name, &node.data, self.unhealthy.remove(&name).as_ref(), now);
                self.unhealthy.extend(unhealthy.map(|unhealthy| (name, unhealthy)));
            }
            Event::Delete(node) => drop(self.unhealthy.remove(&name(&node))),
        }
    }

    fn dead_machines(&self) -> impl Iterator<Item = &DeadMachine> {
        self.unhealthy.values().filter_map(|node| node.dead.as_ref())
    }

    /// Nodes may have come back while noopgate was down.
    fn resolve_earlier_incidents(&self) {
        let reporter = &self.gate.services.reporter;
        let dead: HashSet<_> = self.dead_machines().map(|it| &it.subject.id).collect();
        for incident in reporter.incidents() {
            let finding = &incident.finding;
            let is_ours =
                finding.kind == IncidentKind::StalledRepair && finding.provider == PROVIDER;
            if is_ours && !dead.contains(&finding.resource) {
                reporter.resolve(&finding.id);
            }
        }
    }

    /// Without permission to list pods, no node counts as drained.
    async fn check_drains(&mut self) {
        let cordoned = |node: &UnhealthyNode| node.dead.is_none() && !node.leaving && !node.drained;
        for (name, node) in self.unhealthy.iter_mut().filter(|(_, node)| cordoned(node)) {
            let running =
                format!("spec.nodeName={name},status.phase!=Succeeded,status.phase!=Failed");
            let evictable = |pod: Value| {
                let owner = text(&pod, "/metadata/ownerReferences/0/kind");
                (!matches!(owner.as_deref(), Some("DaemonSet" | "Node"))).then_some(())
            };
            let pods = self.api.list("/api/v1/pods", &running, METADATA_ONLY, evictable);
            match tokio::time::timeout(DRAIN_CHECKS, pods).await {
                Ok(Ok(pods)) => node.drained = pods.is_empty(),
                _ => return,
            }
        }
    }

    fn report(&mut self) {
        let (services, policy) = (&self.gate.services, self.gate.policy());
        let idle =
            self.unhealthy.values().filter(|it| it.dead.is_some() || it.leaving || it.drained);
        self.gate.guards.set_idle_machines(idle.map(|node| node.machine.clone()).collect());

        let now = services.clock.now();
        let mut flagged = HashMap::new();
        for dead in
            self.dead_machines().filter(|it| it.is_stalled(&policy.guards.stalled_repair, now))
        {
            if self.flagged.get(&dead.subject.id) != Some(&dead.symptom) {
                services.reporter.open(explain::stalled_repair(dead, &services.key));
            }
            flagged.insert(dead.subject.id.clone(), dead.symptom);
        }
        for id in self.flagged.keys().filter(|id| !flagged.contains_key(*id)) {
            services.reporter.resolve(&DeadMachine::incident(&services.key, id));
        }
        self.flagged = flagged;
    }
}

fn examine(
    name: &str,
    node: &Value,
    before: Option<&UnhealthyNode>,
    now: Time,
) -> Option<UnhealthyNode> {
    let items = |pointer| at(node, pointer).as_array().into_iter().flatten();
    let ready = items("/status/conditions").find(|condition| condition["type"] == "Ready");
    let dead = ready.filter(|ready| ready["status"] == "Unknown").map(|ready| {
        let changed = ready["lastTransitionTime"].as_str().and_then(|it| it.parse().ok());
        let since =
            changed.and_then(|at: jiff::Timestamp| at.as_nanosecond().try_into().ok()).map(Time);
        let since = since.or_else(|| Some(before?.dead.as_ref()?.since)).unwrap_or(now);
        let evicts =
            |taint: &Value| taint["key"] == UNREACHABLE_TAINT && taint["effect"] == "NoExecute";
        DeadMachine {
            subject: Subject { id: format!("{PROVIDER}/Node/{name}"), name: name.into() },
            symptom: Symptom::Unreachable { tainted: items("/spec/taints").any(evicts) },
            since,
            seen_by: Sender {
                client: "node-watch".into(),
                provider: PROVIDER.into(),
                service: "nodes".into(),
                operation: "watch".into(),
                ..Sender::default()
            },
        }
    });
    let leaving =
        items("/spec/taints").any(|taint| LEAVING_TAINTS.iter().any(|key| taint["key"] == *key));
    let cordoned = *at(node, "/spec/unschedulable") == true;
    (dead.is_some() || leaving || cordoned).then(|| UnhealthyNode {
        machine: machine_of(name, text(node, "/spec/providerID")),
        dead,
        leaving,
        drained: cordoned && before.is_some_and(|before| before.drained),
    })
}

/// Without a cloud's own controller, as under RKE2, only the name ties a node to its machine.
fn machine_of(node: &str, provider_id: Option<SmolStr>) -> MachineAlias {
    let by_id = provider_id.and_then(|id| {
        let (scheme, path) = id.split_once("://")?;
        let (_, provider) = SCHEMES.iter().find(|(known, _)| *known == scheme)?;
        Some(MachineAlias::Id((*provider).into(), path.rsplit('/').next()?.into()))
    });
    by_id.unwrap_or_else(|| MachineAlias::Name(node.into()))
}

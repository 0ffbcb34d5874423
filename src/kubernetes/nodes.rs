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
use crate::guards::MachineAlias;
use crate::guards::rules::{Casualty, Sender, Subject, Symptom, UNREACHABLE_TAINT};
use crate::model::{IncidentKind, Time};

const TICK: Duration = Duration::from_secs(1);
/// How often the pods of a cordoned node are listed, until it is drained.
const DRAIN_CHECKS: Duration = Duration::from_secs(10);

/// Set on a node whose machine is being taken away, or has been shut down.
const PARTING_TAINTS: [&str; 5] = [
    "aws-node-termination-handler/spot-itn",
    "cloud.google.com/impending-node-termination",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.kubernetes.io/out-of-service",
    "ToBeDeletedByClusterAutoscaler",
];

/// The schemes of `spec.providerID`, with the provider of each.
const SCHEMES: [(&str, &str); 4] =
    [("aws", "aws"), ("gce", "gcp"), ("digitalocean", "digitalocean"), ("hcloud", "hetzner")];

/// A node that is unreachable, cordoned or parting. Nothing is kept of the others.
struct Ailing {
    machine: MachineAlias,
    casualty: Option<Casualty>,
    parting: bool,
    drained: bool,
}

struct Watch {
    gate: Arc<Gate>,
    api: KubeApi,
    ailing: HashMap<String, Ailing>,
    /// The nodes of a new listing, until it is complete.
    listing: HashMap<String, Ailing>,
    /// By subject id.
    flagged: HashMap<String, Symptom>,
}

pub(super) async fn watch(gate: Arc<Gate>, api: KubeApi) {
    let node = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Node"));
    let nodes = Api::<DynamicObject>::all_with(api.0.clone(), &node);
    let mut events = pin!(watcher::watcher(nodes, watcher::Config::default()).default_backoff());
    let (ailing, listing, flagged) = Default::default();
    let mut watch = Watch { gate, api, ailing, listing, flagged };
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
                let ailing = examine(&name, &node.data, self.ailing.get(&name), now);
                self.listing.extend(ailing.map(|ailing| (name, ailing)));
            }
            Event::InitDone => {
                self.ailing = std::mem::take(&mut self.listing);
                self.resolve_earlier_incidents();
            }
            Event::Apply(node) => {
                let name = name(&node);
                let ailing = examine(&name, &node.data, self.ailing.remove(&name).as_ref(), now);
                self.ailing.extend(ailing.map(|ailing| (name, ailing)));
            }
            Event::Delete(node) => drop(self.ailing.remove(&name(&node))),
        }
    }

    fn casualties(&self) -> impl Iterator<Item = &Casualty> {
        self.ailing.values().filter_map(|node| node.casualty.as_ref())
    }

    /// Nodes may have come back while noopgate was down.
    fn resolve_earlier_incidents(&self) {
        let reporter = &self.gate.services.reporter;
        let dead: HashSet<_> = self.casualties().map(|casualty| &casualty.subject.id).collect();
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
        let cordoned = |node: &Ailing| node.casualty.is_none() && !node.parting && !node.drained;
        for (name, node) in self.ailing.iter_mut().filter(|(_, node)| cordoned(node)) {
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
            self.ailing.values().filter(|it| it.casualty.is_some() || it.parting || it.drained);
        self.gate.guards.set_idle_machines(idle.map(|node| node.machine.clone()).collect());

        let now = services.clock.now();
        let mut flagged = HashMap::new();
        for casualty in
            self.casualties().filter(|it| it.is_stalled(&policy.guards.stalled_repair, now))
        {
            if self.flagged.get(&casualty.subject.id) != Some(&casualty.symptom) {
                services.reporter.open(casualty.finding(&services.key));
            }
            flagged.insert(casualty.subject.id.clone(), casualty.symptom);
        }
        for id in self.flagged.keys().filter(|id| !flagged.contains_key(*id)) {
            services.reporter.resolve(&Casualty::incident(&services.key, id));
        }
        self.flagged = flagged;
    }
}

fn examine(name: &str, node: &Value, before: Option<&Ailing>, now: Time) -> Option<Ailing> {
    let items = |pointer| at(node, pointer).as_array().into_iter().flatten();
    let ready = items("/status/conditions").find(|condition| condition["type"] == "Ready");
    let casualty = ready.filter(|ready| ready["status"] == "Unknown").map(|ready| {
        let changed = ready["lastTransitionTime"].as_str().and_then(|it| it.parse().ok());
        let since =
            changed.and_then(|at: jiff::Timestamp| at.as_nanosecond().try_into().ok()).map(Time);
        let since = since.or_else(|| Some(before?.casualty.as_ref()?.since)).unwrap_or(now);
        let evicts =
            |taint: &Value| taint["key"] == UNREACHABLE_TAINT && taint["effect"] == "NoExecute";
        Casualty {
            subject: Subject { id: format!("{PROVIDER}/Node/{name}"), name: name.into() },
            symptom: Symptom::Unreachable { tainted: items("/spec/taints").any(evicts) },
            since,
            witness: Sender {
                client: "node-watch".into(),
                provider: PROVIDER.into(),
                service: "nodes".into(),
                operation: "watch".into(),
                ..Sender::default()
            },
        }
    });
    let parting =
        items("/spec/taints").any(|taint| PARTING_TAINTS.iter().any(|key| taint["key"] == *key));
    let cordoned = *at(node, "/spec/unschedulable") == true;
    (casualty.is_some() || parting || cordoned).then(|| Ailing {
        machine: machine_of(name, text(node, "/spec/providerID")),
        casualty,
        parting,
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

//! From a delete of machines to one proposal for each cluster that loses some.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use smol_str::SmolStr;

use super::Guards;
use super::rules::{Change, ClusterRef, Description, Machine, MachineAlias, Proposal, Subject};
use crate::context::Context;
use crate::model::{Digest, Kind, ResourceId, Role, Write};
use crate::policy::Policy;

/// The machines that one write deletes.
#[derive(Default)]
pub(super) struct DeletedMachines {
    pub known: Vec<(ResourceId, Machine)>,
    unknown: BTreeSet<Subject>,
}

impl Guards {
    /// Replaces the set of machines whose nodes are dead or drained. No guard holds their deletes.
    pub fn set_idle_machines(&self, idle: HashSet<MachineAlias>) {
        self.idle.store(Arc::new(idle));
    }

    pub(super) fn may_serve(&self, id: &ResourceId, machine: Option<&Machine>) -> bool {
        let idle = self.idle.load();
        let provider = id.as_str().split('/').next().unwrap_or_default();
        !idle.contains(&MachineAlias::Id(provider.into(), id.name().into()))
            && machine.is_none_or(|machine| {
                machine.may_serve() && !idle.contains(&MachineAlias::Name(machine.name.clone()))
            })
    }

    pub(super) async fn machine_proposals(
        &self,
        cx: &Context<'_>,
        write: &Write,
        DeletedMachines { known, unknown }: DeletedMachines,
    ) -> Vec<Proposal> {
        let propose = |cluster, subjects: BTreeSet<Subject>, change| Proposal {
            cluster,
            subjects: subjects.into_iter().collect(),
            change,
            fingerprint: write.fingerprint,
            sender: cx.call.into(),
            owner: None,
        };
        let mut by_cluster = BTreeMap::<ClusterRef, BTreeSet<Subject>>::new();
        for (id, machine) in known.into_iter().filter(|(id, it)| self.may_serve(id, Some(it))) {
            if let Some(cluster) = machine.cluster(cx.policy) {
                let subject = Subject { id: id.to_string(), name: machine.name };
                by_cluster.entry(cluster).or_default().insert(subject);
            }
        }
        let proposals = by_cluster.into_iter();
        let mut proposals: Vec<_> =
            proposals.map(|(cluster, all)| propose(cluster, all, Change::DeleteMachines)).collect();
        if !unknown.is_empty() {
            let already_held = self.held_with(write.fingerprint).await;
            if already_held.is_empty() {
                let account = &write.intents[0].target.root;
                let cluster = self.likely_cluster(account, &unknown, cx.policy).await;
                proposals.push(propose(cluster, unknown, Change::DeleteUnknown));
            }
            proposals.retain(|new| already_held.iter().all(|held| held.cluster != new.cluster));
            proposals.extend(already_held);
        }
        proposals
    }

    pub(super) async fn deleted_machines(&self, kind: Kind, write: &Write) -> DeletedMachines {
        let mut deleted = DeletedMachines::default();
        for intent in &write.intents {
            let target = &intent.target;
            let marked = Description::flag(&intent.facts, "deletes_machines");
            let named = match target.role {
                Some(Role::Machine) if marked || kind == Kind::Delete => {
                    std::slice::from_ref(&target.id)
                }
                Some(Role::Pool | Role::Machine) => continue,
                _ if marked => &intent.links[..],
                _ => continue,
            };
            for id in named {
                match self.load::<Machine>(id.as_str()) {
                    Some(machine) => deleted.known.push((id.clone(), machine)),
                    None => deleted.unknown.extend(self.may_serve(id, None).then(|| id.into())),
                }
            }
            if named.is_empty() {
                let tag = Description::text(&intent.facts, "tag");
                let mut tagged = self.machines_of(&target.root).await;
                let is_meant = |it: &SmolStr| tag.iter().any(|tag| it.eq_ignore_ascii_case(tag));
                tagged.retain(|(_, machine)| machine.tags.iter().any(is_meant));
                if tagged.is_empty() {
                    let name = tag.unwrap_or_else(|| "unnamed machines".into());
                    deleted.unknown.insert(Subject { id: target.id.to_string(), name });
                }
                deleted.known.extend(tagged);
            }
        }
        deleted
    }

    async fn machines_of(&self, account: &ResourceId) -> Vec<(ResourceId, Machine)> {
        let machines = self.services.store.list::<Machine>(&format!("{account}/")).await;
        let machines = machines.unwrap_or_default().into_iter();
        machines.map(|(id, machine)| (id.as_str().into(), machine)).collect()
    }

    /// What reads showed of machines can be lost. A hold that rests on it is not.
    async fn held_with(&self, fingerprint: Digest) -> Vec<Proposal> {
        let proposals = self.holds().await.into_iter().map(|(_, hold)| hold.proposal);
        proposals
            .filter(|it| it.fingerprint == fingerprint && it.change == Change::DeleteMachines)
            .collect()
    }

    /// Machines that no read has shown may belong to any protected cluster of their account.
    async fn likely_cluster(
        &self,
        account: &ResourceId,
        unknown: &BTreeSet<Subject>,
        policy: &Policy,
    ) -> ClusterRef {
        let by_name = |it: &Subject| Machine { name: it.name.clone(), ..Machine::default() };
        let mut cluster = unknown.iter().find_map(|subject| by_name(subject).cluster(policy));
        if cluster.is_none() && policy.protects_any() {
            let machines = self.machines_of(account).await;
            let mut clusters = machines.iter().filter_map(|(_, machine)| machine.cluster(policy));
            cluster = clusters.find(|cluster| policy.protects(&cluster.name));
        }
        cluster.unwrap_or_else(|| ClusterRef { id: account.to_string(), name: "unknown".into() })
    }
}

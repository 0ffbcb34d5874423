//! From a delete of machines to one proposal for each cluster that loses some.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::Guards;
use super::proposals::propose;
use super::rules::{Change, ClusterRef, Machine, Proposal, Subject, group_key};
use crate::context::Context;
use crate::model::{Description, Digest, Intent, Kind, ResourceId, Role, Write};

/// The machines that one write deletes.
#[derive(Default)]
pub(super) struct DeletedMachines {
    pub known: Vec<(ResourceId, Machine)>,
    unknown: BTreeSet<Subject>,
}

impl Guards {
    pub(super) async fn machine_proposals(
        &self,
        cx: &Context<'_>,
        write: &Write,
        DeletedMachines { known, unknown }: DeletedMachines,
    ) -> Vec<Proposal> {
        let propose = |cluster, subjects: BTreeSet<Subject>, change| {
            propose(cx, cluster, subjects.into_iter().collect(), change, write.fingerprint)
        };
        let mut by_cluster = BTreeMap::<ClusterRef, BTreeSet<Subject>>::new();
        for (id, machine) in known.into_iter().filter(|(id, it)| self.may_serve(id, Some(it))) {
            if let Some(cluster) = machine.cluster(cx.policy) {
                let name = if machine.by_group { id.name().into() } else { machine.name };
                by_cluster.entry(cluster).or_default().insert(Subject { id: id.to_string(), name });
            }
        }
        let proposals = by_cluster.into_iter();
        let mut proposals: Vec<_> =
            proposals.map(|(cluster, all)| propose(cluster, all, Change::DeleteMachines)).collect();
        if !unknown.is_empty() {
            let already_held = self.held_with(write.fingerprint).await;
            if already_held.is_empty() {
                let cluster = self.likely_cluster(cx, &write.intents[0].target.root, &unknown);
                proposals.push(propose(cluster, unknown, Change::DeleteUnknown));
            }
            proposals.retain(|new| already_held.iter().all(|held| held.cluster != new.cluster));
            proposals.extend(already_held);
        }
        proposals
    }

    pub(super) async fn deleted_machines(&self, kind: Kind, write: &Write) -> DeletedMachines {
        let mut deleted = DeletedMachines::default();
        for Intent { target, facts, links, .. } in &write.intents {
            let marked = Description::flag(facts, "deletes_machines");
            let in_zone = |link: &SmolStr| {
                format!("{}/zones/{}", target.root, group_key(link)).as_str().into()
            };
            let named: Vec<ResourceId> = match target.role {
                Some(Role::Machine) if marked || kind == Kind::Delete => vec![target.id.clone()],
                Some(Role::Pool | Role::Machine) => continue,
                _ if !marked => continue,
                _ if facts.contains_key("machine_links") => {
                    Description::texts(facts, "machine_links").iter().map(in_zone).collect()
                }
                _ => links.clone(),
            };
            for id in &named {
                let known =
                    |id: ResourceId| self.load::<Machine>(id.as_str()).map(|machine| (id, machine));
                match known(id.clone()).or_else(|| known(self.usual_id(id))) {
                    Some(known) => deleted.known.push(known),
                    None => deleted.unknown.extend(self.may_serve(id, None).then(|| id.into())),
                }
            }
            if named.is_empty() {
                let tag = Description::text(facts, "tag");
                let tagged = self.machines_tagged(&target.root, tag.as_deref()).await;
                if tagged.is_empty() {
                    let name = tag.unwrap_or_else(|| "unnamed machines".into());
                    deleted.unknown.insert(Subject { id: target.id.to_string(), name });
                }
                deleted.known.extend(tagged);
            }
        }
        deleted
    }

    async fn machines_tagged(
        &self,
        root: &ResourceId,
        tag: Option<&str>,
    ) -> Vec<(ResourceId, Machine)> {
        let Some(tag) = tag else { return Vec::new() };
        let tagged = |it: &Machine| {
            it.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)).then(|| it.clone())
        };
        let found = self.services.store.pick(&format!("{root}/"), tagged).await;
        found.into_iter().flatten().map(|(id, machine)| (id.as_str().into(), machine)).collect()
    }

    /// What reads showed of machines can be lost. A hold that rests on it is not.
    async fn held_with(&self, fingerprint: Digest) -> Vec<Proposal> {
        let proposals = self.holds().await.into_iter().map(|(_, hold)| hold.proposal);
        proposals
            .filter(|it| it.fingerprint == fingerprint && it.change == Change::DeleteMachines)
            .collect()
    }

    /// Machines that no read has shown may belong to any protected cluster of their account.
    fn likely_cluster(
        &self,
        cx: &Context<'_>,
        root: &ResourceId,
        unknown: &BTreeSet<Subject>,
    ) -> ClusterRef {
        let by_name = |it: &Subject| Machine { name: it.name.clone(), ..Machine::default() };
        let named = unknown.iter().find_map(|subject| by_name(subject).cluster(cx.policy));
        let likely = named.or_else(|| self.protected_cluster_in(root.as_str(), cx.policy));
        likely.unwrap_or_else(|| ClusterRef { id: root.to_string(), name: "unknown".into() })
    }
}

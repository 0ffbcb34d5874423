//! From a write to one proposal for each cluster, or resource with data, that it concerns.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::Guards;
use super::records::Name;
use super::rules::{
    Change, ClusterRef, Description, Machine, PoolSettings, Proposal, Subject, cluster_id,
    group_key,
};
use crate::context::Context;
use crate::model::{Digest, Intent, Kind, ResourceId, Role, Write};

/// The machines that one write deletes.
#[derive(Default)]
pub(super) struct DeletedMachines {
    pub known: Vec<(ResourceId, Machine)>,
    unknown: BTreeSet<Subject>,
}

impl Guards {
    pub(super) async fn proposals(
        &self,
        cx: &Context<'_>,
        write: &Write,
        machines: DeletedMachines,
    ) -> Vec<Proposal> {
        let mut proposals = self.machine_proposals(cx, write, machines).await;
        for intent in &write.intents {
            let (target, facts) = (&intent.target, &intent.facts);
            let pool_in = |cluster: &ResourceId, name: SmolStr| {
                let collection = Description::text(facts, "pool_collection").unwrap_or_default();
                Subject { id: format!("{cluster}/{collection}/{name}"), name }
            };
            match target.role {
                Some(Role::Pool) => proposals.extend(self.pool_proposal(cx, intent)),
                Some(Role::Cluster | Role::Data)
                    if matches!(cx.call.kind, Kind::Create) || is_delete(cx, intent) =>
                {
                    proposals.extend(self.resource_proposal(cx, intent));
                }
                Some(Role::Cluster) => {
                    let listed = self
                        .peek_cluster(target.id.as_str(), |it| Change::of_listed_pools(facts, it));
                    for (name, change) in listed.into_iter().flatten() {
                        let (cluster, pool) =
                            (self.cluster_ref(&target.id), pool_in(&target.id, name));
                        proposals.push(propose(
                            cx,
                            cluster,
                            vec![pool],
                            change,
                            intent.fingerprint,
                        ));
                    }
                }
                // The cloud has yet to give the pool an id, so the target is its cluster.
                None if let Some(name) = Description::text(facts, "creates_pool") => {
                    let (cluster, pool) = (self.cluster_ref(&target.id), pool_in(&target.id, name));
                    let change = Change::CreatePool { may_update: false };
                    proposals.push(propose(cx, cluster, vec![pool], change, intent.fingerprint));
                }
                _ => {}
            }
        }
        proposals
    }

    pub(super) fn cluster_ref(&self, id: &ResourceId) -> ClusterRef {
        let name = self.peek_cluster(id.as_str(), |cluster| cluster.name().cloned()).flatten();
        ClusterRef { id: id.to_string(), name: name.unwrap_or_else(|| id.name().into()) }
    }

    fn pool_proposal(&self, cx: &Context<'_>, intent: &Intent) -> Option<Proposal> {
        let (change, target) = (self.pool_change(cx, intent)?, &intent.target);
        let cluster = self.cluster_meant_by(cluster_id(target));
        let below_cluster = target.id.as_str().strip_prefix(cluster_id(target).as_str())?;
        let name = self
            .peek_cluster(cluster.as_str(), |it| it.description(target.id.name())?.name.clone());
        let name = name.flatten().unwrap_or_else(|| target.id.name().into());
        let pool = Subject { id: format!("{cluster}{below_cluster}"), name };
        let subjects = change.subjects_in_pool(pool, &intent.facts);
        let owner = self.peek(target.id.as_str(), |it: &PoolSettings| it.owner.as_deref().cloned());
        Some(Proposal {
            owner,
            ..propose(cx, self.cluster_ref(&cluster), subjects, change, intent.fingerprint)
        })
    }

    pub(super) fn pool_change(&self, cx: &Context<'_>, intent: &Intent) -> Option<Change> {
        let is_kept = |settings: &PoolSettings| Some(settings.is_kept_by(intent));
        let keeps_settings = self.peek(intent.target.id.as_str(), is_kept) == Some(true);
        let change =
            |cluster: Option<&_>| Change::of_pool(cx.call.kind, intent, cluster, keeps_settings);
        let cluster = self.cluster_meant_by(cluster_id(&intent.target));
        self.peek_cluster(cluster.as_str(), |it| change(Some(it))).unwrap_or_else(|| change(None))
    }

    /// `None` where there is neither a record to change nor a rule that could object.
    fn resource_proposal(&self, cx: &Context<'_>, intent: &Intent) -> Option<Proposal> {
        let (id, deletes) = (self.usual_id(&intent.target.id), is_delete(cx, intent));
        let mut whole = self.cluster_ref(&id);
        if let Some(read) = self.load::<Name>(intent.target.id.as_str()) {
            whole.name = read.name.trim_end_matches('.').into();
        }
        let subject = Subject { id: id.to_string(), name: whole.name.clone() };
        let parent = intent
            .target
            .ancestors
            .last()
            .filter(|_| Description::flag(&intent.facts, "protected_with_parent"));
        let others = [Some(id.name()), parent.map(ResourceId::name)].into_iter().flatten();
        let protected =
            [subject.name.as_str()].into_iter().chain(others).find(|it| cx.policy.protects(it));
        whole.name = protected.or(parent.map(ResourceId::name)).map_or(whole.name, Into::into);
        let may_be_held =
            protected.is_some() || self.has_directives() || !self.services.store.is_loaded();
        let matters = (deletes && may_be_held) || self.peek_cluster(id.as_str(), |_| ()).is_some();
        let change = if deletes { Change::DeleteResource } else { Change::CreateResource };
        matters.then(|| propose(cx, whole, vec![subject], change, intent.fingerprint))
    }

    async fn machine_proposals(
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

fn is_delete(cx: &Context<'_>, intent: &Intent) -> bool {
    cx.call.kind == Kind::Delete || Description::flag(&intent.facts, "deletes")
}

fn propose(
    cx: &Context<'_>,
    cluster: ClusterRef,
    subjects: Vec<Subject>,
    change: Change,
    fingerprint: Digest,
) -> Proposal {
    Proposal { cluster, subjects, change, fingerprint, sender: cx.call.into(), owner: None }
}

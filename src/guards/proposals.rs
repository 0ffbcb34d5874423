//! From a write to one proposal for each cluster, or resource with data, that it concerns.

use smol_str::SmolStr;

use super::Guards;
use super::machine_deletes::DeletedMachines;
use super::records::Name;
use super::rules::{Change, ClusterRef, PoolSettings, Proposal, Subject, cluster_id};
use crate::context::Context;
use crate::model::{Description, Digest, Intent, Kind, ResourceId, Role, Write};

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
}

fn is_delete(cx: &Context<'_>, intent: &Intent) -> bool {
    cx.call.kind == Kind::Delete || Description::flag(&intent.facts, "deletes")
}

pub(super) fn propose(
    cx: &Context<'_>,
    cluster: ClusterRef,
    subjects: Vec<Subject>,
    change: Change,
    fingerprint: Digest,
) -> Proposal {
    Proposal { cluster, subjects, change, fingerprint, sender: cx.call.into(), owner: None }
}

//! What reads have shown of machines: whether each one serves, and in which cluster.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::Guards;
use super::records::{ProtectedAccount, RENEW_AFTER};
use super::rules::{Cluster, ClusterRef, Machine, MachineAlias};
use crate::context::Context;
use crate::model::{Description, Facts, Phase, ResourceId, Target, Time};
use crate::policy::Policy;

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

    pub(super) async fn see_machine(
        &self,
        cx: &Context<'_>,
        target: &Target,
        facts: &Facts,
        now: Time,
    ) {
        let see = |kept: &mut Machine| {
            let phase_before = kept.phase;
            *kept = kept.after_read(target, facts, now);
            (kept.clone(), phase_before)
        };
        let seen = self.services.store.update_here_at_least(target.id.as_str(), see).await;
        let Ok((machine, phase_before)) = seen else { return };
        self.note_account(&machine, cx.policy, now).await;
        let has_come_up = machine.phase == Some(Phase::Running)
            && matches!(phase_before, None | Some(Phase::Starting));
        let born =
            machine.born.filter(|born| now.since(*born) < cx.policy.guards.machine_deletes.per);
        if let Some((born, cluster)) = born.filter(|_| has_come_up).zip(machine.cluster(cx.policy))
            && self.services.store.contains::<Cluster>(&cluster.id)
        {
            Box::pin(self.revise(&cluster.id, |cluster| cluster.replace_machine(born))).await.ok();
        }
        match machine.dead_since {
            Some(_) => {
                self.see_dead_machine(cx, target, machine, Description::flag(facts, "always_on"))
            }
            None => self.close_repair(&target.id),
        }
    }

    /// An autoscaler reads only the group. A machine's own read says more, so that one stands.
    pub(super) async fn see_machine_group(
        &self,
        cx: &Context<'_>,
        group: &Target,
        facts: &Facts,
        now: Time,
    ) {
        for (id, machine) in Machine::listed_by(group, facts, now) {
            let is_current = |kept: &Machine| {
                let is_same = *kept == Machine { seen: kept.seen, ..machine.clone() };
                (!kept.by_group || (is_same && now.since(kept.seen) < RENEW_AFTER)).then_some(())
            };
            if self.peek(id.as_str(), is_current).is_none() {
                self.note_account(&machine, cx.policy, now).await;
                self.save(id.as_str(), machine).await;
            }
        }
    }

    pub(super) async fn forget_machine(&self, id: &ResourceId) {
        if self.services.store.contains::<Machine>(id.as_str()) {
            self.services.store.update_here_at_least(id.as_str(), Machine::leave).await.ok();
        }
        self.close_repair(id);
    }

    /// A machine that no read has shown may belong to this cluster.
    pub(super) fn protected_cluster_in(&self, root: &str, policy: &Policy) -> Option<ClusterRef> {
        let cluster = self.load::<ProtectedAccount>(&account_of(root))?.cluster;
        cluster.filter(|cluster| policy.protects(&cluster.name))
    }

    async fn note_account(&self, machine: &Machine, policy: &Policy, now: Time) {
        if let Some(cluster) = protected_cluster(machine, policy)
            && self.protected_cluster_in(&machine.account, policy).is_none()
        {
            let account = ProtectedAccount { cluster: Some(cluster), seen: now };
            self.save(&account_of(&machine.account), account).await;
        }
    }

    /// Reads note the accounts of new machines. This covers a new policy, and those read long ago.
    pub(super) async fn find_protected_accounts(&self, policy: &Policy) {
        if !policy.protects_any() {
            return;
        }
        let mut accounts = BTreeMap::new();
        let note = |machine: &Machine| {
            if !accounts.contains_key(&machine.account) {
                accounts.extend(
                    protected_cluster(machine, policy).map(|it| (machine.account.clone(), it)),
                );
            }
            None::<()>
        };
        self.services.store.pick("", note).await.ok();
        for (root, cluster) in accounts {
            let account =
                ProtectedAccount { cluster: Some(cluster), seen: self.services.clock.now() };
            self.save(&account_of(&root), account).await;
        }
    }
}

fn protected_cluster(machine: &Machine, policy: &Policy) -> Option<ClusterRef> {
    let cluster = policy.protects_any().then(|| machine.cluster(policy))??;
    policy.protects(&cluster.name).then_some(cluster)
}

/// A service's root without the service, since one service may delete the machines of another.
fn account_of(root: &str) -> String {
    let mut segments = root.splitn(3, '/');
    format!("{}/{}", segments.next().unwrap_or_default(), segments.nth(1).unwrap_or_default())
}

//! What is held or flagged for who sends it: a frozen client's writes, and deletes in bulk.

use super::Guards;
use super::directives::RECORD_ID;
use super::machine_deletes::DeletedMachines;
use super::rules::{Change, Directives, Proposal, RecentDeletes, Subject};
use crate::context::Context;
use crate::model::{Description, Intent, Kind, Role, Time, Write};
use crate::policy::guards::GuardAction;

impl Guards {
    pub(super) fn is_frozen(&self, client: &str) -> bool {
        let is_frozen =
            |all: &Directives| Some(all.freezes_client(client, self.services.clock.now()));
        self.peek(RECORD_ID, is_frozen) == Some(true)
    }

    pub(super) fn frozen_write(&self, cx: &Context<'_>, write: &Write) -> Option<Proposal> {
        self.is_frozen(&cx.call.client.name).then(|| {
            let subjects = write.intents.iter().map(|intent| Subject::describing(cx.call, intent));
            Proposal::about_client(cx.call, Change::FrozenWrite, subjects.collect())
        })
    }

    /// Counts the deletes as sent at `at`. It gives a proposal if they go past the client's budget.
    pub(super) async fn count_deletes(
        &self,
        cx: &Context<'_>,
        deletes: Vec<Subject>,
        at: Time,
    ) -> Option<Proposal> {
        let budget = &cx.policy.guards.mass_deletes;
        let count = |recent: &mut RecentDeletes| {
            let is_exceeded = recent.is_exceeded_by(&deletes, budget, at);
            recent.add(&deletes, budget, at);
            is_exceeded
        };
        let counted = self.services.store.update_here_at_least(&cx.call.client.name, count).await;
        counted.ok()?.then(|| Proposal::about_client(cx.call, Change::MassDelete, deletes))
    }

    pub(super) async fn uncount_deletes(&self, client: &str, at: Time) {
        let take_back = |recent: &mut RecentDeletes| recent.take_back(at);
        self.services.store.update_here_at_least(client, take_back).await.ok();
    }

    /// Whether the client has sent no delete, held or not, for as long as the budget lasts.
    pub(super) fn has_stopped_deleting(&self, client: &str) -> bool {
        !self.services.store.contains::<RecentDeletes>(client)
    }
}

pub(super) fn counts_deletes(cx: &Context<'_>) -> bool {
    cx.call.kind == Kind::Delete && cx.policy.guards.mass_deletes.action != GuardAction::Off
}

/// The resources that count towards `mass_deletes`.
pub(super) fn counted_deletes(
    cx: &Context<'_>,
    write: &Write,
    machines: &DeletedMachines,
) -> Vec<Subject> {
    // AWS removes a tag with a delete, and a resource keeps all else.
    let removes_tags = cx.call.operation.to_ascii_lowercase().contains("tag");
    let is_resource = |intent: &&Intent| {
        let is_machine = intent.target.role == Some(Role::Machine)
            || Description::flag(&intent.facts, "deletes_machines");
        !is_machine && !removes_tags && intent.sets.is_empty()
    };
    let subject = |intent: &Intent| match intent.target.is_whole_service() {
        true => Subject {
            id: format!("{}#{}", intent.target.id, intent.fingerprint.short()),
            name: cx.call.operation.clone(),
        },
        false => (&intent.target.id).into(),
    };
    // An autoscaler's machines belong to a cluster or a group, or have not been read.
    let is_via_group = write.intents.iter().any(|intent| !intent.links.is_empty());
    let alone = machines
        .known
        .iter()
        .filter(|(_, it)| it.cluster.is_none() && !it.by_group && !is_via_group);
    let resources = write.intents.iter().filter(is_resource).map(subject);
    resources.chain(alone.map(|(id, _)| id.into())).filter(|_| counts_deletes(cx)).collect()
}

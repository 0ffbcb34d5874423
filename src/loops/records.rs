//! The histories as records in the store, and which of them a write involves.

use std::time::Duration;

use super::Loops;
use crate::loops::rules::{
    ClientListing, IndirectWrites, Influence, KeptValues, ListHistory, Related, ResourceHistory,
    WATCH,
};
use crate::model::{AlternateName, Intent, Kind, ResourceId, Time, Write};
use crate::store::{Record, StoreError};

/// The history of a list, or of indirect writes, outlives every resource that relies on it.
const OUTLIVING: Duration = WATCH.saturating_add(Duration::from_secs(2 * 3600));

impl Record for ResourceHistory {
    const TABLE: &'static str = "ledger";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        ResourceHistory::weight(self)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(ResourceHistory::expires_at(self))
    }

    fn shed(&mut self) -> bool {
        ResourceHistory::shed(self)
    }
}

impl Record for KeptValues {
    const TABLE: &'static str = "values";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        KeptValues::weight(self)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires_at)
    }
}

impl Record for ListHistory {
    const TABLE: &'static str = "scopes";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        ListHistory::weight(self)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.renewed_at() + OUTLIVING)
    }
}

impl Record for IndirectWrites {
    const TABLE: &'static str = "marks";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        size_of::<Self>()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.latest() + OUTLIVING)
    }
}

/// Writes with no known target have a record each, or a service's would crowd each other out.
pub(super) fn record_of(intent: &Intent) -> ResourceId {
    match intent.target.is_whole_service() {
        true => format!("{}#{}", intent.target.id, intent.fingerprint).as_str().into(),
        false => intent.target.id.clone(),
    }
}

impl Loops {
    /// Updates a history by a step that reads or adds to its [`KeptValues`].
    pub(super) async fn update_with_values<T: Send>(
        &self,
        id: &str,
        mut step: impl FnMut(&mut ResourceHistory) -> T + Send,
    ) -> Result<T, StoreError> {
        if !self.store.is_shared() {
            return self.store.update(id, step).await;
        }
        let apart = async {
            let before = self.kept_values(id);
            let step = |history: &mut ResourceHistory| {
                history.restore_values(&before);
                (step(history), history.take_values())
            };
            let (result, after) = self.store.update(id, step).await?;
            if !after.is_same_as(&before) {
                self.store.update(id, |kept: &mut KeptValues| kept.clone_from(&after)).await?;
            }
            Ok(result)
        };
        Box::pin(apart).await
    }

    pub(super) fn kept_values(&self, id: &str) -> KeptValues {
        self.store
            .peek(id, |kept: Option<&KeptValues>| kept.cloned())
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    /// The resources that a write touches without being aimed at them, each once.
    pub(super) fn influenced_by(&self, write: &Write, kind: Kind) -> Vec<(ResourceId, Influence)> {
        let mut influenced = Vec::new();
        for Intent { target, links, alternate_names, reach, .. } in &write.intents {
            // The service hears of deletes, since a create often has no nearer target.
            let root = (kind == Kind::Delete).then_some(&target.root);
            let above = target.ancestors.iter().chain(root);
            influenced.extend(above.map(|id| (id.clone(), Influence::Below(*reach))));
            let unknown = target.is_whole_service().then_some(&target.root);
            influenced
                .extend(links.iter().chain(unknown).map(|id| (id.clone(), Influence::Linked)));
            let is_noted = |it: &&AlternateName| {
                it.is_rare || self.store.contains::<IndirectWrites>(it.other.as_str())
            };
            influenced.extend(
                alternate_names
                    .iter()
                    .filter(is_noted)
                    .map(|it| (it.own.clone(), Influence::Linked)),
            );
        }
        influenced.sort_unstable();
        influenced.dedup();
        influenced
    }

    /// The store must have been asked for the write's own record first, which brings it up to date.
    pub(super) fn related(
        &self,
        client: &str,
        write: &Write,
        intent: &Intent,
        now: Time,
    ) -> Result<Related, StoreError> {
        let (store, target) = (&self.store, &intent.target);
        let mut related = Related::default();
        let own = |indirect: Option<&IndirectWrites>| {
            indirect.map(|indirect| related.add_own_indirect(indirect, write, intent))
        };
        store.peek(target.id.as_str(), own)?;
        for id in &target.ancestors {
            let add =
                |history: Option<&_>| history.map(|it| related.add_ancestor(it, write, intent));
            store.peek(id.as_str(), add)?;
        }
        for id in &intent.links {
            let add = |history: Option<&_>| history.map(|it| related.add_linked(it, write, intent));
            store.peek(id.as_str(), add)?;
        }
        for id in target.ancestors.iter().chain([&target.root]) {
            let indirect = |indirect: Option<&_>| {
                indirect.map(|indirect| related.add_inherited_indirect(indirect, write))
            };
            store.peek(id.as_str(), indirect)?;
        }
        for alternate in &intent.alternate_names {
            self.add_alternate_name(alternate, write, now, &mut related)?;
        }
        for scope in &target.lists {
            let listed = |record: Option<&ListHistory>| ClientListing::new(scope, record, client);
            related.listed.push(store.peek(scope.as_str(), listed)?);
        }
        // Last, so that it covers a record that was evicted while the others were read.
        let relatives = target.ancestors.iter().chain(&intent.links);
        for id in relatives.chain([&target.id, &target.root]) {
            related.add_loss(store.forgotten_at(id.as_str()));
        }
        Ok(related)
    }

    fn add_alternate_name(
        &self,
        AlternateName { own, other, is_rare }: &AlternateName,
        write: &Write,
        now: Time,
        related: &mut Related,
    ) -> Result<(), StoreError> {
        let (store, own, other) = (&self.store, own.as_str(), other.as_str());
        store.peek(other, |indirect: Option<&_>| {
            indirect.map(|it| related.add_inherited_indirect(it, write))
        })?;
        if *is_rare {
            // Without its record, the writes under the usual name have gone unnoted.
            related.add_loss(if store.contains::<IndirectWrites>(own) {
                store.forgotten_at(own)
            } else {
                now
            });
        }
        related.add_loss(store.forgotten_at(other));
        Ok(())
    }

    /// Has the reads of the resource's ancestors inspected, since their changes end its proofs.
    pub(super) async fn watch_ancestors(&self, intent: &Intent, due: bool, now: Time) {
        for id in intent.target.ancestors.iter().filter(|_| intent.obstacle.is_none()) {
            if due || !self.store.contains::<ResourceHistory>(id.as_str()) {
                let watch = |history: &mut ResourceHistory| history.watch(now);
                self.store.update(id.as_str(), watch).await.ok();
            }
        }
    }

    /// Has the lists that could show the resource inspected. Each is told only now and then.
    pub(super) async fn watch_scopes(&self, intent: &Intent, due: bool, now: Time) {
        for scope in &intent.target.lists {
            if due || !self.store.contains::<ListHistory>(scope.as_str()) {
                self.store
                    .update(scope.as_str(), |scope: &mut ListHistory| scope.watch(now))
                    .await
                    .ok();
            }
        }
    }
}

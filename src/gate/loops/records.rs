//! The ledger's records in the store, and which of them a write involves.

use std::time::Duration;

use super::Loops;
use crate::ledger::{Ledger, Listed, Marks, Scope, Surroundings, Touch, WATCH};
use crate::model::{Intent, Kind, Namesake, ResourceId, Time, Write};
use crate::store::{Record, StoreError};

/// A scope or a mark outlives every resource that relies on it.
const OUTLIVING: Duration = WATCH.saturating_add(Duration::from_secs(2 * 3600));

impl Record for Ledger {
    const TABLE: &'static str = "ledger";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        Ledger::weight(self)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(Ledger::expires_at(self))
    }

    fn shed(&mut self) -> bool {
        Ledger::shed(self)
    }
}

impl Record for Scope {
    const TABLE: &'static str = "scopes";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        Scope::weight(self)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.renewed_at() + OUTLIVING)
    }
}

impl Record for Marks {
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
    /// The resources that a write touches without being aimed at them, each once.
    pub(super) fn touched_by(&self, write: &Write, kind: Kind) -> Vec<(ResourceId, Touch)> {
        let mut touched = Vec::new();
        for Intent { target, links, namesakes, reach, .. } in &write.intents {
            // The service hears of deletes, since a create often has no nearer target.
            let root = (kind == Kind::Delete).then_some(&target.root);
            let above = target.ancestors.iter().chain(root);
            touched.extend(above.map(|id| (id.clone(), Touch::Below(*reach))));
            let unknown = target.is_whole_service().then_some(&target.root);
            touched.extend(links.iter().chain(unknown).map(|id| (id.clone(), Touch::Linked)));
            let is_noted =
                |it: &&Namesake| it.is_rare || self.store.contains::<Marks>(it.other.as_str());
            touched.extend(
                namesakes.iter().filter(is_noted).map(|it| (it.own.clone(), Touch::Linked)),
            );
        }
        touched.sort_unstable();
        touched.dedup();
        touched
    }

    /// The store must have been asked for the write's own record first, which brings it up to date.
    pub(super) fn surroundings(
        &self,
        client: &str,
        write: &Write,
        intent: &Intent,
        now: Time,
    ) -> Result<Surroundings, StoreError> {
        let (store, target) = (&self.store, &intent.target);
        let mut near = Surroundings::default();
        let own =
            |marks: Option<&Marks>| marks.map(|marks| near.add_own_marks(marks, write, intent));
        store.peek(target.id.as_str(), own)?;
        for id in target.ancestors.iter().chain(&intent.links) {
            let writes =
                |ledger: Option<&_>| ledger.map(|all| near.add_ancestor(all, write, intent));
            store.peek(id.as_str(), writes)?;
        }
        for id in target.ancestors.iter().chain([&target.root]) {
            let marks =
                |marks: Option<&_>| marks.map(|marks| near.add_ancestor_marks(marks, write));
            store.peek(id.as_str(), marks)?;
        }
        for namesake in &intent.namesakes {
            self.add_namesake(namesake, write, now, &mut near)?;
        }
        for scope in &target.lists {
            let listed = |record: Option<&Scope>| Listed::new(scope, record, client);
            near.listed.push(store.peek(scope.as_str(), listed)?);
        }
        // Last, so that it covers a record that was evicted while the others were read.
        let relatives = target.ancestors.iter().chain(&intent.links);
        for id in relatives.chain([&target.id, &target.root]) {
            near.add_loss(store.forgotten_at(id.as_str()));
        }
        Ok(near)
    }

    fn add_namesake(
        &self,
        Namesake { own, other, is_rare }: &Namesake,
        write: &Write,
        now: Time,
        near: &mut Surroundings,
    ) -> Result<(), StoreError> {
        let (store, own, other) = (&self.store, own.as_str(), other.as_str());
        store
            .peek(other, |marks: Option<&_>| marks.map(|it| near.add_ancestor_marks(it, write)))?;
        if *is_rare {
            // Without its record, the writes under the usual name have gone unnoted.
            near.add_loss(if store.contains::<Marks>(own) { store.forgotten_at(own) } else { now });
        }
        near.add_loss(store.forgotten_at(other));
        Ok(())
    }

    /// Has the lists that could show the resource inspected. Each is told only now and then.
    pub(super) async fn watch_scopes(&self, intent: &Intent, due: bool, now: Time) {
        for scope in &intent.target.lists {
            if due || !self.store.contains::<Scope>(scope.as_str()) {
                self.store.update(scope.as_str(), |scope: &mut Scope| scope.watch(now)).await.ok();
            }
        }
    }
}

//! The records in memory. The journal saves them, or Valkey keeps them equal on each replica.

mod eviction;
mod packed;
mod packing;
mod rows;
mod slot;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dashmap::Entry;
use packing::Packing;
use parking_lot::Mutex;
pub use rows::Changes;
pub use slot::Address;
use slot::{Contents, Id, LockedSlot, Slot, Table};

use super::forgotten::Forgotten;
use super::record::NEVER;
use super::{Merger, Record, StoreError};
use crate::model::{Clock, Time};

const MAX_TABLES: usize = 64;

/// Every call reads the clock, so an expiry this long after the latest reading needs no other.
const FAR_OFF: Duration = Duration::from_hours(12);

pub(super) struct Memory {
    pub clock: Clock,
    pub forgotten: Forgotten,
    pub changes: Changes,
    pub mergers: &'static [Merger],
    tables: [OnceLock<Table>; MAX_TABLES],
    /// Every record, in the order in which it is next checked for expiry and eviction.
    queue: Mutex<VecDeque<Address>>,
    /// `None` for replicas: Valkey keeps every record whole, and the cap has to bound that too.
    packing: Option<Packing>,
    evictable_bytes: AtomicUsize,
    /// This counts durable records too.
    unpacked_bytes: AtomicUsize,
    evictions: AtomicU64,
    cap: usize,
}

impl Memory {
    pub fn new(clock: Clock, cap: usize, changes: Changes) -> Self {
        Self {
            clock,
            forgotten: Forgotten::default(),
            packing: (!matches!(changes, Changes::Unshared { .. })).then(Packing::default),
            changes,
            mergers: &[],
            tables: [const { OnceLock::new() }; MAX_TABLES],
            queue: Mutex::default(),
            evictable_bytes: AtomicUsize::new(0),
            unpacked_bytes: AtomicUsize::new(0),
            evictions: AtomicU64::new(0),
            cap,
        }
    }

    pub fn contains<R: Record>(&self, id: &str) -> bool {
        let slot = self.table_of::<R>().ok().and_then(|table| table.slots.get(id));
        slot.is_some_and(|slot| self.is_live(&slot))
    }

    pub fn count<R: Record>(&self) -> usize {
        self.table_of::<R>().map_or(0, |table| table.slots.len())
    }

    pub fn ids<R: Record>(&self, wanted: impl Fn(&str) -> bool) -> Vec<Id> {
        let slots = self.table_of::<R>().into_iter().flat_map(|table| &table.slots);
        slots.filter(|it| wanted(it.key()) && self.is_live(it)).map(|it| it.key().clone()).collect()
    }

    pub fn get<R: Record, T>(
        &self,
        id: &str,
        look: impl FnOnce(Option<&R>) -> T,
    ) -> Result<T, StoreError> {
        let table = self.table_of::<R>()?;
        if let Some(slot) = table.slots.get(id).filter(|slot| self.is_live(slot)) {
            slot.touch();
            if let Some(record) = slot.contents.record() {
                return Ok(look(Some(record)));
            }
            drop(slot);
            if let Some(mut slot) = table.slots.get_mut(id) {
                let found = look(self.decoded(table, &slot.key().clone(), &mut slot));
                drop(slot);
                self.make_room(None);
                return Ok(found);
            }
        }
        Ok(look(None))
    }

    pub fn update<R: Record, T>(
        &self,
        id: &str,
        step: impl FnOnce(&mut R) -> T,
    ) -> Result<T, StoreError> {
        let table = self.table_of::<R>()?;
        let (mut locked, created) = self.lock(table, id);
        let (id, slot) = locked.pair_mut();
        if self.decoded::<R>(table, id, slot).is_none() {
            self.fill(table, id, slot, Contents::Decoded(Box::new(R::default())), 0);
        }
        let record = slot.contents.record_mut::<R>().ok_or(StoreError::Tables)?;
        let result = step(record);
        let weight = record.weight();
        slot.expires_at = record.expires_at().unwrap_or(NEVER);
        slot.touch();
        self.weigh(table, id, slot, weight);
        self.changes.note(table, id, slot);
        drop(locked);
        self.make_room(created);
        Ok(result)
    }

    /// Makes the record expire now. It is dropped when it is next checked.
    pub fn remove<R: Record>(&self, id: &str) -> Result<(), StoreError> {
        let table = self.table_of::<R>()?;
        if let Some(mut slot) = table.slots.get_mut(id) {
            let (id, slot) = slot.pair_mut();
            slot.expires_at = Time(0);
            self.fill(table, id, slot, Contents::default(), 0);
            self.changes.note(table, id, slot);
        }
        Ok(())
    }

    pub fn pick<R: Record, T>(
        &self,
        prefix: &str,
        mut pick: impl FnMut(&R) -> Option<T>,
    ) -> Result<Vec<(String, T)>, StoreError> {
        let table = self.table_of::<R>()?;
        let mut picked = Vec::new();
        for mut entry in table.slots.iter_mut().filter(|entry| entry.key().starts_with(prefix)) {
            let (id, slot) = entry.pair_mut();
            // A walk through the table is no use of each record, so it unpacks none for good.
            let found = match slot.contents.is_packed() && self.is_live(slot) {
                true => self.decode(id, slot).and_then(|record| pick(&record)),
                false => self.decoded(table, id, slot).and_then(&mut pick),
            };
            picked.extend(found.map(|found| (id.to_string(), found)));
        }
        self.make_room(None);
        picked.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(picked)
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().map_while(OnceLock::get)
    }

    fn table_of<R: Record>(&self) -> Result<&Table, StoreError> {
        self.table(R::TABLE, R::DURABLE)
    }

    fn table(&self, name: &str, durable: bool) -> Result<&Table, StoreError> {
        let new = |index| Table { index, name: name.into(), durable, ..Table::default() };
        (0..MAX_TABLES)
            .map(|index| self.tables[index].get_or_init(|| new(index)))
            .find(|table| *table.name == *name)
            .ok_or(StoreError::Tables)
    }

    fn is_live(&self, slot: &Slot) -> bool {
        self.clock.latest() + FAR_OFF < slot.expires_at || self.clock.now() < slot.expires_at
    }

    /// The slot's record, unless it has expired.
    fn decoded<'a, R: Record>(&self, table: &Table, id: &Id, slot: &'a mut Slot) -> Option<&'a R> {
        if !self.is_live(slot) {
            return None;
        }
        if let Contents::Encoded(_) = slot.contents {
            let record: R = self.decode(id, slot)?;
            let weight = record.weight();
            self.fill(table, id, slot, Contents::Decoded(Box::new(record)), weight);
        }
        slot.contents.record()
    }

    /// A record that does not decode is forgotten.
    fn decode<R: Record>(&self, id: &str, slot: &mut Slot) -> Option<R> {
        let record =
            slot.contents.encode().ok().and_then(|bytes| ciborium::from_reader(&*bytes).ok());
        if record.is_none() {
            // The decoder's message is left out, since it may quote a value.
            tracing::warn!(table = R::TABLE, id, "dropped a saved record that does not decode");
            self.forgotten.mark(id, self.clock.now());
            slot.expires_at = Time(0);
        }
        record
    }

    /// Locks the slot of `id`, and gives its address if it had to be created.
    fn lock<'a>(&self, table: &'a Table, id: &str) -> (LockedSlot<'a>, Option<Address>) {
        if let Some(slot) = table.slots.get_mut(id) {
            return (slot, None);
        }
        // An id weighs as much as a packed record, and a pool has records in two tables. Replicas
        // need a new one: the queue tells by its address that another replica evicted the old record.
        let mut others = self.tables().filter(|_| self.packing.is_some());
        let known = others.find_map(|other| Some(Arc::clone(other.slots.get(id)?.key())));
        let new = Slot { shares_id: known.is_some(), ..Slot::default() };
        let entry = table.slots.entry(known.unwrap_or_else(|| id.into()));
        let created = matches!(entry, Entry::Vacant(_)).then(|| table.address(entry.key()));
        (entry.or_insert(new), created)
    }

    fn lock_at(&self, address: &Address) -> Option<(&Table, LockedSlot<'_>)> {
        let table = self.tables[address.table].get()?;
        Some((table, table.slots.get_mut(&address.id)?))
    }
}

//! The records in memory. The journal saves them, or Valkey keeps them equal on each replica.

mod eviction;
mod rows;
mod slot;

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;
use parking_lot::Mutex;
pub use rows::Changes;
pub use slot::Address;
use slot::{Held, Slot, Table};

use super::forgotten::Forgotten;
use super::record::NEVER;
use super::{Record, StoreError};
use crate::model::{Clock, Time};

const MAX_TABLES: usize = 64;

pub(super) struct Memory {
    pub clock: Clock,
    pub forgotten: Forgotten,
    pub changes: Changes,
    tables: [OnceLock<Table>; MAX_TABLES],
    /// Every record, in the order in which it is next checked for expiry and eviction.
    ring: Mutex<VecDeque<Address>>,
    evictable_bytes: AtomicUsize,
    evictions: AtomicU64,
    cap: usize,
}

impl Memory {
    pub fn new(clock: Clock, cap: usize, changes: Changes) -> Self {
        Self {
            clock,
            forgotten: Forgotten::default(),
            changes,
            tables: [const { OnceLock::new() }; MAX_TABLES],
            ring: Mutex::default(),
            evictable_bytes: AtomicUsize::new(0),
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

    pub fn get<R: Record, T>(
        &self,
        id: &str,
        look: impl FnOnce(Option<&R>) -> T,
    ) -> Result<T, StoreError> {
        let table = self.table_of::<R>()?;
        if let Some(slot) = table.slots.get(id).filter(|slot| self.is_live(slot)) {
            slot.used.store(true, Relaxed);
            if let Some(record) = slot.held.record() {
                return Ok(look(Some(record)));
            }
            drop(slot);
            if let Some(mut slot) = table.slots.get_mut(id) {
                return Ok(look(self.decoded(table, id, &mut slot)));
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
        let (mut slot, created) = table.lock(id);
        if self.decoded::<R>(table, id, &mut slot).is_none() {
            slot.held = Held::Decoded(Box::new(R::default()));
        }
        let record = slot.held.record_mut::<R>().ok_or(StoreError::Tables)?;
        let result = step(record);
        let weight = record.weight();
        slot.expires_at = record.expires_at().unwrap_or(NEVER);
        *slot.used.get_mut() = true;
        self.weigh(table, id, &mut slot, weight);
        self.changes.note(table, &mut slot);
        drop(slot);
        self.make_room(created);
        Ok(result)
    }

    /// Makes the record expire now. The ring drops it later.
    pub fn remove<R: Record>(&self, id: &str) -> Result<(), StoreError> {
        let table = self.table_of::<R>()?;
        if let Some(mut slot) = table.slots.get_mut(id) {
            (slot.held, slot.expires_at) = Default::default();
            self.weigh(table, id, &mut slot, 0);
            self.changes.note(table, &mut slot);
        }
        Ok(())
    }

    pub fn list<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>, StoreError> {
        let table = self.table_of::<R>()?;
        let mut records = Vec::new();
        for mut entry in table.slots.iter_mut().filter(|entry| entry.key().starts_with(prefix)) {
            let (id, slot) = entry.pair_mut();
            let record = self.decoded::<R>(table, id, slot);
            records.extend(record.map(|record| (id.to_string(), record.clone())));
        }
        records.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(records)
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().map_while(OnceLock::get)
    }

    fn table_of<R: Record>(&self) -> Result<&Table, StoreError> {
        self.table(R::TABLE, R::DURABLE)
    }

    fn table(&self, name: &str, durable: bool) -> Result<&Table, StoreError> {
        let new = |index| Table { index, name: name.into(), durable, slots: DashMap::default() };
        (0..MAX_TABLES)
            .map(|index| self.tables[index].get_or_init(|| new(index)))
            .find(|table| *table.name == *name)
            .ok_or(StoreError::Tables)
    }

    fn is_live(&self, slot: &Slot) -> bool {
        slot.expires_at == NEVER || self.clock.now() < slot.expires_at
    }

    /// The slot's record, unless it has expired. One that does not decode is forgotten.
    fn decoded<'a, R: Record>(&self, table: &Table, id: &str, slot: &'a mut Slot) -> Option<&'a R> {
        if !self.is_live(slot) {
            return None;
        }
        if let Held::Encoded(bytes) = &slot.held {
            // The decoder's message is left out, since it may quote a value.
            let Ok(record) = ciborium::from_reader::<R, _>(bytes.as_slice()) else {
                tracing::warn!(table = R::TABLE, id, "dropped a saved record that does not decode");
                self.forgotten.mark(id, self.clock.now());
                slot.expires_at = Time(0);
                return None;
            };
            self.weigh(table, id, slot, record.weight());
            slot.held = Held::Decoded(Box::new(record));
        }
        slot.held.record()
    }
}

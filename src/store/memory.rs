//! The records in memory, within a cap.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use dashmap::mapref::one::RefMut;
use parking_lot::Mutex;

use super::forgotten::Forgotten;
use super::record::Held;
use super::{Record, StoreError};
use crate::model::{Clock, Time};

const MAX_TABLES: usize = 64;

/// What a record costs beside its weight and id: its places in the map and the ring, with slack.
const OVERHEAD: usize = 200;

/// More than one, so that the ring sheds dead entries faster than it gains them.
const CHECKS_PER_INSERT: usize = 2;

const NEVER: Time = Time(u64::MAX);

pub(super) struct Memory {
    pub clock: Clock,
    pub forgotten: Forgotten,
    tables: [OnceLock<Table>; MAX_TABLES],
    /// Every record, in the order in which it is next checked for expiry and eviction.
    ring: Mutex<VecDeque<Address>>,
    evictable_bytes: AtomicUsize,
    cap: usize,
}

struct Table {
    index: usize,
    name: Box<str>,
    durable: bool,
    slots: DashMap<Arc<str>, Slot>,
}

#[derive(Clone)]
struct Address {
    table: usize,
    id: Arc<str>,
}

struct Slot {
    held: Held,
    expires_at: Time,
    bytes: usize,
    /// Used since the ring last came by, which spares it from eviction once.
    used: AtomicBool,
}

impl Memory {
    pub fn new(clock: Clock, cap: usize) -> Self {
        Self {
            clock,
            forgotten: Forgotten::default(),
            tables: [const { OnceLock::new() }; MAX_TABLES],
            ring: Mutex::default(),
            evictable_bytes: AtomicUsize::new(0),
            cap,
        }
    }

    pub fn contains<R: Record>(&self, id: &str) -> bool {
        let slot = self.table_of::<R>().ok().and_then(|table| table.slots.get(id));
        slot.is_some_and(|slot| self.is_live(&slot))
    }

    pub fn get<R: Record, T>(
        &self,
        id: &str,
        look: impl FnOnce(Option<&R>) -> T,
    ) -> Result<T, StoreError> {
        let table = self.table_of::<R>()?;
        if let Some(slot) = table.slots.get(id).filter(|slot| self.is_live(slot)) {
            slot.used.store(true, Relaxed);
            if let Some(record) = slot.held.decoded() {
                return Ok(look(Some(record)));
            }
            drop(slot);
            if let Some(mut slot) = table.slots.get_mut(id) {
                return Ok(look(Some(slot.held.decode_in_place()?)));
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
        let (mut slot, created) = table.slot(id, || Held::Decoded(Box::new(R::default())));
        if !self.is_live(&slot) {
            slot.held = Held::Decoded(Box::new(R::default()));
        }
        let record = slot.held.decode_in_place::<R>()?;
        let result = step(record);
        let (weight, expires_at) = (record.weight(), record.expires_at());
        slot.expires_at = expires_at.unwrap_or(NEVER);
        *slot.used.get_mut() = true;
        self.resize(table, &mut slot, weight + id.len() + OVERHEAD);
        let created = created.then(|| Address { table: table.index, id: slot.key().clone() });
        drop(slot);
        self.make_room(created);
        Ok(result)
    }

    pub fn remove<R: Record>(&self, id: &str) -> Result<(), StoreError> {
        self.remove_if(self.table_of::<R>()?, id, |_, _| true);
        Ok(())
    }

    pub fn list<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>, StoreError> {
        let mut records = Vec::new();
        for mut slot in self.table_of::<R>()?.slots.iter_mut() {
            if slot.key().starts_with(prefix) && self.is_live(&slot) {
                records.push((slot.key().to_string(), slot.held.decode_in_place::<R>()?.clone()));
            }
        }
        records.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(records)
    }

    pub fn evict_all(&self) {
        let addresses = self.ring.lock().clone();
        for Address { table, id } in addresses {
            if let Some(table) = self.tables[table].get().filter(|table| !table.durable) {
                self.forgotten.mark_everything(self.clock.now());
                self.remove_if(table, &id, |_, _| true);
            }
        }
    }

    fn table_of<R: Record>(&self) -> Result<&Table, StoreError> {
        self.table(R::TABLE, R::DURABLE)
    }

    fn table(&self, name: &str, durable: bool) -> Result<&Table, StoreError> {
        let new = |index| Table { index, name: name.into(), durable, slots: DashMap::new() };
        (0..MAX_TABLES)
            .map(|index| self.tables[index].get_or_init(|| new(index)))
            .find(|table| *table.name == *name)
            .ok_or(StoreError::TooManyTables)
    }

    fn is_live(&self, slot: &Slot) -> bool {
        slot.expires_at == NEVER || self.clock.now() < slot.expires_at
    }

    fn resize(&self, table: &Table, slot: &mut Slot, bytes: usize) {
        if !table.durable && slot.bytes != bytes {
            self.evictable_bytes.fetch_add(bytes.wrapping_sub(slot.bytes), Relaxed);
            slot.bytes = bytes;
        }
    }

    fn remove_if(&self, table: &Table, id: &str, test: impl FnOnce(&Arc<str>, &Slot) -> bool) {
        if let Some((_, mut slot)) = table.slots.remove_if(id, test) {
            self.resize(table, &mut slot, 0);
        }
    }

    fn is_over_cap(&self) -> bool {
        self.evictable_bytes.load(Relaxed) > self.cap
    }

    /// Turns the ring a little for a new record, and on for as long as memory is over the cap.
    fn make_room(&self, created: Option<Address>) {
        if created.is_none() && !self.is_over_cap() {
            return;
        }
        let now = self.clock.now();
        let mut ring = self.ring.lock();
        let least = if created.is_some() { CHECKS_PER_INSERT } else { 0 };
        // One lap takes away every record's reprieve, so two are enough.
        for turn in 0..2 * ring.len() {
            if turn >= least && !self.is_over_cap() {
                break;
            }
            let Some(address) = ring.pop_front() else { break };
            if self.survives(&address, now) {
                ring.push_back(address);
            }
        }
        ring.extend(created);
    }

    fn survives(&self, address: &Address, now: Time) -> bool {
        let Some(table) = self.tables[address.table].get() else { return false };
        let mut survives = false;
        self.remove_if(table, &address.id, |id, slot| {
            // A record made again after its removal has a newer place in the ring.
            if !Arc::ptr_eq(id, &address.id) {
                return false;
            }
            if slot.expires_at <= now {
                return true;
            }
            survives = slot.used.swap(false, Relaxed) || table.durable || !self.is_over_cap();
            if !survives {
                self.forgotten.mark(id, now);
            }
            !survives
        });
        survives
    }
}

impl Table {
    /// Locks the slot of `id`, and says whether it had to be created.
    fn slot(&self, id: &str, new: impl FnOnce() -> Held) -> (RefMut<'_, Arc<str>, Slot>, bool) {
        if let Some(slot) = self.slots.get_mut(id) {
            return (slot, false);
        }
        let mut created = false;
        let slot = self.slots.entry(id.into()).or_insert_with(|| {
            created = true;
            Slot { held: new(), expires_at: NEVER, bytes: 0, used: AtomicBool::new(false) }
        });
        (slot, created)
    }
}

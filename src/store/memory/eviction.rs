//! Expiry and the memory cap, by the second-chance algorithm: constant work for each new record.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Address, Changes, Contents, Id, Memory, Slot, Table};
use crate::model::Time;
use crate::store::Health;
use crate::store::record::REMOVAL_KEPT;

/// What a record costs beside its weight and id: its places in the map and the queue, with slack.
const OVERHEAD: usize = 136;
/// An id also takes its reference counts, and the allocator's rounding.
const BESIDE_AN_ID: usize = 24;

/// More than one, so that expired records are dropped faster than new ones come.
const CHECKS_PER_INSERT: usize = 2;

impl Memory {
    pub fn evict_all(&self) {
        self.forgotten.mark_everything(self.clock.now());
        for table in self.tables().filter(|table| !table.durable) {
            table.slots.retain(|id, slot| {
                self.release(table, id, slot, true);
                false
            });
        }
    }

    /// Drops a record that another replica has evicted.
    pub fn evict(&self, table: &str, id: &str) {
        self.forgotten.mark(id, self.clock.now());
        if let Some(table) = self.tables().find(|known| *known.name == *table)
            && let Some((id, slot)) = table.slots.remove(id)
        {
            self.release(table, &id, &slot, false);
        }
    }

    pub fn health(&self) -> Health {
        Health {
            available: true,
            in_doubt: false,
            records: self.tables().map(|table| table.slots.len()).sum(),
            bytes: self.evictable_bytes.load(Relaxed),
            evictions: self.evictions.load(Relaxed),
            set_aside: None,
        }
    }

    pub(super) fn weigh(&self, table: &Table, id: &str, slot: &mut Slot, weight: usize) {
        let id = if slot.shares_id { 0 } else { id.len() + BESIDE_AN_ID };
        let bytes = (weight + id + OVERHEAD).try_into().unwrap_or(u32::MAX);
        if slot.bytes != bytes {
            self.count_change(table, slot, bytes);
            slot.bytes = bytes;
        }
    }

    /// Gives a slot other contents, which may be packed or not.
    pub(super) fn fill(
        &self,
        table: &Table,
        id: &Id,
        slot: &mut Slot,
        new: Contents,
        bytes: usize,
    ) {
        let was_unpacked = slot.bytes > 0 && !slot.contents.is_packed();
        if let Some(packing) = self.packing.as_ref().filter(|_| !was_unpacked && !new.is_packed()) {
            packing.unpacked.lock().push_back(table.address(id));
        }
        self.count_change(table, slot, 0);
        (slot.contents, slot.bytes) = (new, 0);
        self.weigh(table, id, slot, bytes);
    }

    fn count_change(&self, table: &Table, slot: &Slot, bytes: u32) {
        let change = (bytes as usize).wrapping_sub(slot.bytes as usize);
        if !table.durable {
            self.evictable_bytes.fetch_add(change, Relaxed);
        }
        if !slot.contents.is_packed() {
            self.unpacked_bytes.fetch_add(change, Relaxed);
        }
    }

    /// Checks a few records for each new one, and more for as long as memory is over the cap.
    pub(super) fn make_room(&self, created: Option<Address>) {
        let least = if created.is_some() { CHECKS_PER_INSERT } else { 0 };
        self.pack_unused(least);
        if created.is_none() && !self.is_over_cap() {
            return;
        }
        let now = self.clock.now();
        let mut queue = self.queue.lock();
        // One pass clears every `used` flag, so two are enough.
        for turn in 0..2 * queue.len() {
            if turn >= least && !self.is_over_cap() {
                break;
            }
            let Some(address) = queue.pop_front() else { break };
            if self.survives(&address, now) {
                queue.push_back(address);
            }
        }
        queue.extend(created);
    }

    pub(super) fn is_over_cap(&self) -> bool {
        self.evictable_bytes.load(Relaxed) > self.cap
    }

    fn survives(&self, address: &Address, now: Time) -> bool {
        let Some(table) = self.tables[address.table].get() else { return false };
        let mut survives = false;
        table.slots.remove_if(&address.id, |id, slot| {
            // A record that was made again has a newer place in the queue.
            if !Arc::ptr_eq(id, &address.id) {
                return false;
            }
            let live = now < slot.expires_at;
            survives = match table.durable {
                true => live || self.remembers_removal(slot, now),
                false => live && (!self.is_over_cap() || slot.used.swap(false, Relaxed)),
            };
            if !survives {
                if live {
                    self.forgotten.mark(id, now);
                }
                self.release(table, id, slot, live);
            }
            !survives
        });
        survives
    }

    /// A replica's versions are times, in microseconds.
    fn remembers_removal(&self, slot: &Slot, now: Time) -> bool {
        matches!(self.changes, Changes::Unshared { .. })
            && (slot.dirty || now.since(Time(slot.version.saturating_mul(1000))) < REMOVAL_KEPT)
    }

    fn release(&self, table: &Table, id: &Id, slot: &Slot, evicted: bool) {
        self.count_change(table, slot, 0);
        self.evictions.fetch_add(evicted.into(), Relaxed);
        self.changes.note_dropped(table, id, slot, evicted);
    }
}

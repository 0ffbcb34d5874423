//! Expiry and the memory cap, by the second-chance algorithm: constant work for each new record.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Address, Held, Memory, Slot, Table};
use crate::model::Time;
use crate::store::Health;

/// What a record costs beside its weight and id: its places in the map and the ring, with slack.
const OVERHEAD: usize = 136;
/// Its reference counts, and the allocator's rounding.
const BESIDE_AN_ID: usize = 24;

/// More than one, so that the ring sheds expired records faster than it gains new ones.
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
    pub(super) fn hold(&self, table: &Table, id: &str, slot: &mut Slot, held: Held, weight: usize) {
        self.count_change(table, slot, 0);
        (slot.held, slot.bytes) = (held, 0);
        self.weigh(table, id, slot, weight);
    }

    fn count_change(&self, table: &Table, slot: &Slot, bytes: u32) {
        let change = (bytes as usize).wrapping_sub(slot.bytes as usize);
        if !table.durable {
            self.evictable_bytes.fetch_add(change, Relaxed);
        }
        if !slot.held.is_packed() {
            self.unpacked_bytes.fetch_add(change, Relaxed);
        }
    }

    /// Turns the ring a little for a new record, and on for as long as memory is over the cap.
    pub(super) fn make_room(&self, created: Option<Address>) {
        self.pack_resting();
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

    fn is_over_cap(&self) -> bool {
        self.evictable_bytes.load(Relaxed) > self.cap
    }

    fn survives(&self, address: &Address, now: Time) -> bool {
        let Some(table) = self.tables[address.table].get() else { return false };
        let mut survives = false;
        table.slots.remove_if(&address.id, |id, slot| {
            // A record that was made again has a newer place in the ring.
            if !Arc::ptr_eq(id, &address.id) {
                return false;
            }
            let live = now < slot.expires_at;
            survives =
                live && (table.durable || !self.is_over_cap() || slot.used.swap(false, Relaxed));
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

    fn release(&self, table: &Table, id: &Arc<str>, slot: &Slot, evicted: bool) {
        self.count_change(table, slot, 0);
        self.evictions.fetch_add(evicted.into(), Relaxed);
        self.changes.note_dropped(table, id, slot, evicted);
    }
}

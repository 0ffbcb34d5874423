//! Packs the records that are not in use, so that several times as many fit under the cap.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::packed::Packer;
use super::slot::{Contents, Id, Slot, Table};
use super::{Address, Memory};

/// This part of the cap stays unpacked, even if records have to be evicted for it.
const UNPACKED_PART: usize = 8;
/// Under the cap, no request checks more records than this, however many there are.
const MOST_CHECKS: usize = 64;

#[derive(Default)]
pub(super) struct Packing {
    /// The unpacked records, in the order in which they are next checked.
    pub unpacked: Mutex<VecDeque<Address>>,
    /// Each table has its own.
    packers: Mutex<Vec<Packer>>,
}

impl Memory {
    /// Checks `least` records in any case, which clears the queue of those that were dropped.
    pub(super) fn pack_unused(&self, least: usize) {
        let Some(packing) = &self.packing else { return };
        // Over the cap, what is not packed now would be evicted. Two passes check every record.
        let most = if self.is_over_cap() { 2 * packing.unpacked.lock().len() } else { MOST_CHECKS };
        for check in 0..most {
            // Room is left beside them, since the allocator is slow to reuse what packing frees.
            let free = self.cap.saturating_sub(self.evictable_bytes.load(Relaxed));
            let is_due = self.unpacked_bytes.load(Relaxed) > free.max(self.cap / UNPACKED_PART);
            if check >= least && !is_due {
                return;
            }
            let Some(address) = packing.unpacked.lock().pop_front() else { return };
            let Some((table, mut slot)) = self.lock_at(&address) else { continue };
            let (id, slot) = slot.pair_mut();
            if is_due && !slot.contents.is_packed() && !slot.warm.swap(false, Relaxed) {
                self.pack(table, id, slot, &mut packing.packers.lock());
            }
            if !slot.contents.is_packed() && Arc::ptr_eq(id, &address.id) {
                packing.unpacked.lock().push_back(address);
            }
        }
    }

    fn pack(&self, table: &Table, id: &Id, slot: &mut Slot, packers: &mut Vec<Packer>) {
        if slot.contents.shed() {
            self.changes.note(table, id, slot);
        }
        let Ok(plain) = slot.contents.encode() else { return };
        packers.resize_with(packers.len().max(table.index + 1), Packer::default);
        let packer = &mut packers[table.index];
        let samples = packer.weight();
        let packed = packer.pack(&plain);
        self.evictable_bytes.fetch_add(packer.weight().wrapping_sub(samples), Relaxed);
        let weight = packed.weight();
        self.fill(table, id, slot, Contents::Encoded(packed), weight);
    }
}

//! Packs the records that are not in use, so that several times as many fit under the cap.

use std::sync::atomic::Ordering::Relaxed;

use super::packed::Packer;
use super::slot::Held;
use super::{Address, Memory};

/// This part of the cap stays unpacked, even if records have to be evicted for it.
const UNPACKED_PART: usize = 8;

#[derive(Default)]
pub(super) struct Packing {
    /// The records that were not in use at the latest survey.
    resting: Vec<Address>,
    /// By table.
    packers: Vec<Packer>,
}

impl Memory {
    pub(super) fn pack_resting(&self) {
        let Some(packing) = &self.packing else { return };
        // Room is left beside them, since the allocator is slow to reuse what packing frees.
        let is_due = || {
            let free = self.cap.saturating_sub(self.evictable_bytes.load(Relaxed));
            self.unpacked_bytes.load(Relaxed) > free.max(self.cap / UNPACKED_PART)
        };
        if !is_due() {
            return;
        }
        let packing = &mut *packing.lock();
        // The first takes away every record's reprieve, and the next two give half of them each.
        let mut surveys = 0..3;
        while is_due() {
            match packing.resting.pop() {
                Some(address) => self.pack(&address, &mut packing.packers),
                None if surveys.next().is_some() => packing.resting = self.survey(),
                None => return,
            }
        }
    }

    fn survey(&self) -> Vec<Address> {
        let (mut resting, mut in_use) = (Vec::new(), 0);
        for table in self.tables() {
            for slot in table.slots.iter().filter(|slot| !slot.held.is_packed()) {
                match slot.warm.swap(false, Relaxed) {
                    true => in_use += 1,
                    false => resting.push(table.address(slot.key())),
                }
            }
        }
        // If all went, the next survey would find only new records, and could not tell them apart.
        resting.truncate((resting.len() + in_use).div_ceil(2));
        resting
    }

    fn pack(&self, address: &Address, packers: &mut Vec<Packer>) {
        let Some((table, mut slot)) = self.lock_at(address) else { return };
        if slot.warm.load(Relaxed) || slot.held.is_packed() {
            return;
        }
        if slot.held.shed() {
            self.changes.note(table, &mut slot);
        }
        let Ok(plain) = slot.held.encode() else { return };
        packers.resize_with(packers.len().max(table.index + 1), Packer::default);
        let packer = &mut packers[table.index];
        let samples = packer.weight();
        let packed = packer.pack(&plain);
        self.evictable_bytes.fetch_add(packer.weight().wrapping_sub(samples), Relaxed);
        let weight = packed.weight();
        self.hold(table, &address.id, &mut slot, Held::Encoded(packed), weight);
    }
}

//! Memory as a backend sees it: encoded rows, and which of them have changed.

use std::sync::Arc;

use parking_lot::Mutex;

use super::slot::LockedSlot;
use super::{Address, Held, Memory, Slot, Table};
use crate::store::StoreError;
use crate::store::record::Row;

/// The records that a backend has yet to hear of.
pub enum Changes {
    Ignored,
    /// For the journal: all that were changed or dropped.
    All {
        durable: Mutex<Vec<Address>>,
        others: Mutex<Vec<Address>>,
    },
}

impl Changes {
    pub fn take(&self, durable: bool) -> Vec<Address> {
        self.queue(durable).map(|queue| std::mem::take(&mut *queue.lock())).unwrap_or_default()
    }

    pub(super) fn note(&self, table: &Table, slot: &mut LockedSlot<'_>) {
        if !std::mem::replace(&mut slot.dirty, true) && matches!(self, Changes::All { .. }) {
            self.push(table, slot.key());
        }
    }

    pub(super) fn note_dropped(&self, table: &Table, id: &Arc<str>, slot: &Slot, evicted: bool) {
        let is_news = if matches!(self, Changes::All { .. }) { !slot.dirty } else { evicted };
        if is_news {
            self.push(table, id);
        }
    }

    fn push(&self, table: &Table, id: &Arc<str>) {
        if let Some(queue) = self.queue(table.durable) {
            queue.lock().push(table.address(id));
        }
    }

    fn queue(&self, is_durable: bool) -> Option<&Mutex<Vec<Address>>> {
        match self {
            Changes::Ignored => None,
            Changes::All { durable, others } => Some(if is_durable { durable } else { others }),
        }
    }
}

impl Memory {
    /// Puts a saved record into memory, unless a later version is there.
    pub fn restore(&self, row: Row) -> Result<(), StoreError> {
        let table = self.table(&row.table, row.durable)?;
        let (mut slot, created) = table.lock(&row.id);
        if row.version >= slot.version {
            self.weigh(table, &row.id, &mut slot, row.value.len());
            (slot.version, slot.expires_at, slot.dirty) = (row.version, row.expires_at, false);
            slot.held = Held::Encoded(row.value);
        }
        drop(slot);
        self.make_room(created);
        Ok(())
    }

    /// The table and id that an address stands for.
    pub fn name<'a>(&'a self, address: &'a Address) -> (&'a str, &'a str) {
        (self.tables[address.table].get().map_or("", |table| &table.name), &address.id)
    }

    /// The row at `address`, if there is one, which from now on counts as saved.
    pub fn check_out(&self, address: &Address) -> Result<Option<Row>, StoreError> {
        let Some((table, mut slot)) = self.lock_at(address) else { return Ok(None) };
        slot.dirty = false;
        self.is_live(&slot).then(|| row(table, &address.id, &slot)).transpose()
    }

    /// Queues a record again after a failed save. False if it is gone and not worth queueing.
    pub fn requeue(&self, address: &Address) -> bool {
        match (self.lock_at(address), self.tables[address.table].get()) {
            (Some((table, mut slot)), _) => {
                slot.dirty = true;
                self.changes.push(table, &address.id);
            }
            (None, Some(table)) if table.durable => self.changes.push(table, &address.id),
            (None, _) => return false,
        }
        true
    }

    pub fn durable_addresses(&self) -> Vec<Address> {
        let durable = self.tables().filter(|table| table.durable);
        durable.flat_map(|table| table.slots.iter().map(|slot| table.address(slot.key()))).collect()
    }

    fn lock_at(&self, address: &Address) -> Option<(&Table, LockedSlot<'_>)> {
        let table = self.tables[address.table].get()?;
        Some((table, table.slots.get_mut(&address.id)?))
    }
}

fn row(table: &Table, id: &str, slot: &Slot) -> Result<Row, StoreError> {
    Ok(Row {
        table: table.name.to_string(),
        id: id.into(),
        durable: table.durable,
        version: slot.version,
        expires_at: slot.expires_at,
        value: slot.held.encode()?,
    })
}

//! Memory as a backend sees it: encoded rows, and which of them have changed.

use parking_lot::Mutex;

use super::{Address, Contents, Id, Memory, Slot, Table};
use crate::store::merge::Merged;
use crate::store::record::Row;
use crate::store::{Record, StoreError};

/// The records that a backend has yet to hear of.
pub enum Changes {
    Ignored,
    /// For the journal: all that were changed or dropped.
    All {
        durable: Mutex<Vec<Address>>,
        others: Mutex<Vec<Address>>,
    },
    /// For replicas, whose updates reach Valkey before they reach memory.
    Unshared {
        /// The durable records of which Valkey lacks a change.
        durable: Mutex<Vec<Address>>,
        evicted: Mutex<Vec<Address>>,
    },
}

impl Changes {
    pub fn take(&self, durable: bool) -> Vec<Address> {
        self.queue(durable).map(|queue| std::mem::take(&mut *queue.lock())).unwrap_or_default()
    }

    pub(super) fn note(&self, table: &Table, id: &Id, slot: &mut Slot) {
        let is_followed = table.durable || matches!(self, Changes::All { .. });
        if !std::mem::replace(&mut slot.dirty, true) && is_followed {
            self.push(table, id);
        }
    }

    pub(super) fn note_dropped(&self, table: &Table, id: &Id, slot: &Slot, evicted: bool) {
        let is_news = if matches!(self, Changes::All { .. }) { !slot.dirty } else { evicted };
        if is_news {
            self.push(table, id);
        }
    }

    fn push(&self, table: &Table, id: &Id) {
        if let Some(queue) = self.queue(table.durable) {
            queue.lock().push(table.address(id));
        }
    }

    fn queue(&self, is_durable: bool) -> Option<&Mutex<Vec<Address>>> {
        match self {
            Changes::Ignored => None,
            Changes::All { durable, others } | Changes::Unshared { durable, evicted: others } => {
                Some(if is_durable { durable } else { others })
            }
        }
    }
}

impl Memory {
    /// Puts a saved record into memory, or merges it with the copy that is there.
    pub fn restore(&self, row: Row) -> Result<(), StoreError> {
        self.insert_row(row, None)
    }

    /// Keeps a record that this replica has just saved as `row`, unless a later one has come.
    pub fn keep_saved<R: Record>(&self, row: Row, record: R) -> Result<(), StoreError> {
        let weight = record.weight();
        self.insert_row(row, Some((Contents::Decoded(Box::new(record)), weight)))
    }

    fn insert_row(
        &self,
        mut row: Row,
        decoded: Option<(Contents, usize)>,
    ) -> Result<(), StoreError> {
        let table = self.table(&row.table, row.durable)?;
        let (mut locked, created) = self.lock(table, &row.id);
        let (id, slot) = locked.pair_mut();
        let is_later = created.is_some() || row.version > slot.version;
        // Valkey may publish a row before it answers the replica that saved it.
        let is_own_echo = decoded.is_some() && row.version == slot.version && !slot.dirty;
        let (mut decoded, mut is_taken, mut store_lacks_some) = (decoded, true, false);
        match self.merged(slot, &row) {
            None => is_taken = is_later || is_own_echo,
            Some(Merged::SameAsStored) => {}
            Some(Merged::SameAsOurs) => (is_taken, store_lacks_some) = (false, is_later),
            Some(Merged::New { value, expires_at }) => {
                (row.value, row.expires_at, decoded, store_lacks_some) =
                    (value, expires_at, None, true);
            }
        }
        slot.version = slot.version.max(row.version);
        if is_taken {
            if let (None, Some(received)) = (&decoded, &mut *table.received.lock()) {
                received.insert(id.clone());
            }
            let (weight, value) = (row.value.len(), row.value);
            let (contents, weight) =
                decoded.unwrap_or_else(|| (Contents::Encoded(value.into()), weight));
            self.fill(table, id, slot, contents, weight);
            (slot.expires_at, slot.dirty) = (row.expires_at, false);
            *slot.used.get_mut() = created.is_none();
        }
        if store_lacks_some {
            slot.dirty = true;
            self.changes.push(table, id);
        }
        drop(locked);
        self.make_room(created);
        Ok(())
    }

    /// `None` if the later of the two is to stand.
    fn merged(&self, slot: &Slot, row: &Row) -> Option<Merged> {
        let merger = self.mergers.iter().find(|merger| merger.table == row.table)?;
        let may_differ = self.is_live(slot) && (slot.dirty || slot.version != row.version);
        (merger.merge)(&may_differ.then(|| slot.contents.encode().ok())??, &row.value)
    }

    /// The ids are noted from the first call on.
    pub fn take_received<R: Record>(&self) -> Vec<Id> {
        let Ok(table) = self.table_of::<R>() else { return Vec::new() };
        table.received.lock().get_or_insert_default().drain().collect()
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

    /// The row at `address`, expired or not, and whether it has changed since it was restored.
    pub fn copy(&self, address: &Address) -> Result<Option<(Row, bool)>, StoreError> {
        let Some((table, slot)) = self.lock_at(address) else { return Ok(None) };
        Ok(Some((row(table, &address.id, &slot)?, slot.dirty)))
    }

    /// The record of `id` or a default one, and the version that it stands for.
    pub fn snapshot<R: Record>(&self, id: &str) -> Result<(R, u64), StoreError> {
        let table = self.table_of::<R>()?;
        let Some(mut slot) = table.slots.get_mut(id) else { return Ok((R::default(), 0)) };
        let (version, (id, slot)) = (slot.version, slot.pair_mut());
        Ok((self.decoded::<R>(table, id, slot).cloned().unwrap_or_default(), version))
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

    /// Takes the durable records of another store, as changes that have yet to be saved.
    pub fn import_durable(&self, other: &Memory) -> Result<usize, StoreError> {
        let addresses = other.durable_addresses();
        for address in &addresses {
            other.check_out(address)?.map(|row| self.restore(row)).transpose()?;
        }
        Ok(self.durable_addresses().iter().filter(|address| self.requeue(address)).count())
    }

    pub fn durable_addresses(&self) -> Vec<Address> {
        let durable = self.tables().filter(|table| table.durable);
        durable.flat_map(|table| table.slots.iter().map(|slot| table.address(slot.key()))).collect()
    }
}

fn row(table: &Table, id: &str, slot: &Slot) -> Result<Row, StoreError> {
    Ok(Row {
        table: table.name.to_string(),
        id: id.into(),
        durable: table.durable,
        version: slot.version,
        expires_at: slot.expires_at,
        value: slot.contents.encode()?,
    })
}

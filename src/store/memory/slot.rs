//! One record's place in memory.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dashmap::DashMap;
use dashmap::mapref::one::RefMut;
use parking_lot::Mutex;

use super::packed::Encoded;
use crate::model::Time;
use crate::store::record::AnyRecord;
use crate::store::{Record, StoreError};

pub type Id = Arc<str>;
pub(super) type LockedSlot<'a> = RefMut<'a, Id, Slot>;

#[derive(Default)]
pub(super) struct Table {
    pub index: usize,
    pub name: Box<str>,
    pub durable: bool,
    pub slots: DashMap<Id, Slot, foldhash::fast::RandomState>,
    /// The ids of the rows that came from other replicas. `None` until someone asks for them.
    pub received: Mutex<Option<HashSet<Id>>>,
}

#[derive(Clone)]
pub struct Address {
    pub(super) table: usize,
    pub(super) id: Id,
}

/// The default is an expired record, which is the same as none.
#[derive(Default)]
pub(super) struct Slot {
    pub contents: Contents,
    pub version: u64,
    pub expires_at: Time,
    pub bytes: u32,
    /// It was used since it was last checked for eviction, which spares it once.
    pub used: AtomicBool,
    /// It was used since it was last checked for packing, which spares it once.
    pub warm: AtomicBool,
    /// Its id is counted with another table's record.
    pub shares_id: bool,
    /// It has changed since it was last saved.
    pub dirty: bool,
}

/// A record that was loaded stays encoded until its first use, which keeps start-up short.
pub(super) enum Contents {
    Decoded(Box<dyn AnyRecord>),
    Encoded(Encoded),
}

impl Slot {
    pub fn touch(&self) {
        self.used.store(true, Relaxed);
        self.warm.store(true, Relaxed);
    }
}

impl Table {
    pub fn address(&self, id: &Id) -> Address {
        Address { table: self.index, id: id.clone() }
    }
}

impl Default for Contents {
    fn default() -> Self {
        Contents::Encoded(Encoded::default())
    }
}

impl Contents {
    pub fn record<R: Record>(&self) -> Option<&R> {
        let Contents::Decoded(record) = self else { return None };
        (&**record as &dyn Any).downcast_ref()
    }

    pub fn record_mut<R: Record>(&mut self) -> Option<&mut R> {
        let Contents::Decoded(record) = self else { return None };
        (&mut **record as &mut dyn Any).downcast_mut()
    }

    pub fn encode(&self) -> Result<Vec<u8>, StoreError> {
        match self {
            Contents::Decoded(record) => record.encode(),
            Contents::Encoded(encoded) => encoded.plain().ok_or(StoreError::Unpackable),
        }
    }

    pub fn is_packed(&self) -> bool {
        matches!(self, Contents::Encoded(encoded) if encoded.is_packed())
    }

    /// Says whether the record has changed.
    pub fn shed(&mut self) -> bool {
        match self {
            Contents::Decoded(record) => record.shed(),
            Contents::Encoded(_) => false,
        }
    }
}

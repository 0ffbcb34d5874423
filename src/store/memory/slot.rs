//! One record's place in memory.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dashmap::DashMap;
use dashmap::mapref::one::RefMut;

use super::packed::Encoded;
use crate::model::Time;
use crate::store::record::AnyRecord;
use crate::store::{Record, StoreError};

pub(super) type LockedSlot<'a> = RefMut<'a, Arc<str>, Slot>;

pub(super) struct Table {
    pub index: usize,
    pub name: Box<str>,
    pub durable: bool,
    pub slots: DashMap<Arc<str>, Slot, foldhash::fast::RandomState>,
}

#[derive(Clone)]
pub struct Address {
    pub(super) table: usize,
    pub(super) id: Arc<str>,
}

/// The default is an expired record, which is the same as none.
#[derive(Default)]
pub(super) struct Slot {
    pub held: Held,
    pub version: u64,
    pub expires_at: Time,
    pub bytes: u32,
    /// Used since the ring last came by, which spares it from eviction once.
    pub used: AtomicBool,
    /// Used since the latest survey, which spares it from packing once.
    pub warm: AtomicBool,
    /// Another table's record has paid for the id.
    pub shares_id: bool,
    /// Changed since it was last saved.
    pub dirty: bool,
}

/// A record that was loaded stays encoded until its first use, which keeps start-up short.
pub(super) enum Held {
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
    pub fn address(&self, id: &Arc<str>) -> Address {
        Address { table: self.index, id: id.clone() }
    }
}

impl Default for Held {
    fn default() -> Self {
        Held::Encoded(Encoded::default())
    }
}

impl Held {
    pub fn record<R: Record>(&self) -> Option<&R> {
        let Held::Decoded(record) = self else { return None };
        (&**record as &dyn Any).downcast_ref()
    }

    pub fn record_mut<R: Record>(&mut self) -> Option<&mut R> {
        let Held::Decoded(record) = self else { return None };
        (&mut **record as &mut dyn Any).downcast_mut()
    }

    pub fn encode(&self) -> Result<Vec<u8>, StoreError> {
        match self {
            Held::Decoded(record) => record.encode(),
            Held::Encoded(encoded) => encoded.plain().ok_or(StoreError::Unpackable),
        }
    }

    pub fn is_packed(&self) -> bool {
        matches!(self, Held::Encoded(encoded) if encoded.is_packed())
    }

    /// Says whether the record has changed.
    pub fn shed(&mut self) -> bool {
        match self {
            Held::Decoded(record) => record.shed(),
            Held::Encoded(_) => false,
        }
    }
}

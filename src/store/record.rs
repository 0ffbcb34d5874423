//! What the store keeps, and its encoding.

use std::any::Any;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;
use crate::model::Time;

/// The version of everything saved. It changes only when an older build would misread it.
pub(super) const FORMAT: i32 = 1;

/// Replicas remember a durable record's removal this long, so that no older copy brings it back.
pub(super) const REMOVAL_KEPT: Duration = Duration::from_hours(24);

/// Stands for "does not expire".
pub(super) const NEVER: Time = Time(u64::MAX);

/// A value kept under an id. It is saved as CBOR, so a field added later needs a serde default.
pub trait Record: Serialize + DeserializeOwned + Default + Clone + Send + Sync + 'static {
    /// Names the type in saved state. No two types share one.
    const TABLE: &'static str;

    /// Never evicted, and saved before [`Store::update`](super::Store::update) returns.
    const DURABLE: bool;

    /// The bytes that it takes in memory, itself and what it owns. Asked after each update.
    fn weight(&self) -> usize;

    /// When it stops mattering. From then on it is absent, and nothing counts as forgotten.
    fn expires_at(&self) -> Option<Time>;

    /// Memory is short and the record is not in use. Drops what its next use can do without, and
    /// says whether there was any.
    fn shed(&mut self) -> bool {
        false
    }
}

/// A record of any type.
pub(super) trait AnyRecord: Any + Send + Sync {
    fn encode(&self) -> Result<Vec<u8>, StoreError>;
    fn shed(&mut self) -> bool;
}

impl<R: Record> AnyRecord for R {
    fn encode(&self) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::with_capacity(self.weight());
        ciborium::into_writer(self, &mut bytes).map_err(|_| StoreError::Unencodable(R::TABLE))?;
        Ok(bytes)
    }

    fn shed(&mut self) -> bool {
        Record::shed(self)
    }
}

/// A record as it is saved and shared.
#[derive(Clone)]
pub(super) struct Row {
    pub table: String,
    pub id: String,
    pub durable: bool,
    /// Orders the copies that replicas have. Zero without replicas.
    pub version: u64,
    pub expires_at: Time,
    pub value: Vec<u8>,
}

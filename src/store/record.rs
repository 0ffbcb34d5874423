//! What the store keeps, and its encoding.

use std::any::Any;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;
use crate::model::Time;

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
}

/// A record of any type.
pub(super) trait AnyRecord: Any + Send + Sync {
    fn encode(&self) -> Result<Vec<u8>, StoreError>;
}

impl<R: Record> AnyRecord for R {
    fn encode(&self) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        ciborium::into_writer(self, &mut bytes)
            .map_err(|error| StoreError::Record { table: R::TABLE, cause: error.to_string() })?;
        Ok(bytes)
    }
}

pub(super) fn decode<R: Record>(bytes: &[u8]) -> Result<R, StoreError> {
    // The decoder's own message may quote a value.
    ciborium::from_reader(bytes)
        .map_err(|_| StoreError::Record { table: R::TABLE, cause: "it does not decode".into() })
}

/// A record as it is in memory. One that was loaded stays encoded until it is first used.
pub(super) enum Held {
    Decoded(Box<dyn AnyRecord>),
    Encoded(Box<[u8]>),
}

impl Held {
    pub fn decoded<R: Record>(&self) -> Option<&R> {
        match self {
            Held::Decoded(record) => (&**record as &dyn Any).downcast_ref(),
            Held::Encoded(_) => None,
        }
    }

    pub fn decode_in_place<R: Record>(&mut self) -> Result<&mut R, StoreError> {
        if let Held::Encoded(bytes) = self {
            *self = Held::Decoded(Box::new(decode::<R>(bytes)?));
        }
        let record = match self {
            Held::Decoded(record) => (&mut **record as &mut dyn Any).downcast_mut(),
            Held::Encoded(_) => None,
        };
        record.ok_or_else(|| StoreError::Record {
            table: R::TABLE,
            cause: "two types share the table".into(),
        })
    }

    pub fn encode(&self) -> Result<Vec<u8>, StoreError> {
        match self {
            Held::Decoded(record) => record.encode(),
            Held::Encoded(bytes) => Ok(bytes.to_vec()),
        }
    }
}

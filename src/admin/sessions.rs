//! The dashboard's sessions that were ended before their time.

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::store::{Record, Store, StoreError};

/// It is kept, under a digest of the cookie, for as long as that would have been good.
#[derive(Clone, Default, Serialize, Deserialize)]
struct EndedSession {
    until: Time,
}

impl Record for EndedSession {
    const TABLE: &'static str = "ended_sessions";
    const DURABLE: bool = true;

    fn weight(&self) -> usize {
        size_of::<Self>()
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.until)
    }
}

/// A cookie that a token in force has signed.
pub struct Session {
    pub caller: super::Caller,
    pub ends: Time,
    /// Unlike the cookie's text, this has one spelling.
    pub signature: blake3::Hash,
}

impl Session {
    pub fn has_ended(&self, store: &Store) -> bool {
        store.contains::<EndedSession>(&self.id())
    }

    pub async fn end(&self, store: &Store) -> Result<(), StoreError> {
        store.update(&self.id(), |ended: &mut EndedSession| ended.until = self.ends).await
    }

    fn id(&self) -> String {
        blake3::hash(self.signature.as_bytes()).to_string()
    }
}

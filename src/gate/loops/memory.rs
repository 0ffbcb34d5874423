//! What one process remembers of loops beside the store. Losing any of it leads to forwarding.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use smol_str::SmolStr;

use super::Flight;
use crate::diagnose::Treatment;
use crate::model::{Call, Digest, IncidentId, Write};

const MOST_ACCOUNTS: usize = 16_384;
const ERROR_BYTES: u64 = 8 << 20;
const OPERATION_BYTES: u64 = 4 << 20;

pub(super) struct Memory {
    /// Real operations under way, by provider and id.
    pub operations: Cache<(SmolStr, SmolStr), Arc<Flight>, ByWeight>,
    pub errors: Cache<Audience, Arc<KeptError>, ByWeight>,
    /// What each incident was last said to be, so that it is described only when that changes.
    pub accounts: Cache<IncidentId, (Treatment, u64)>,
}

/// An error may quote secrets, so it goes only to one who has already been given it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Audience {
    request: Digest,
    client: SmolStr,
    /// A client that has signed in may change its credential.
    credential: Option<Digest>,
}

pub(super) struct KeptError {
    pub response: Arc<Response<Bytes>>,
    pub message: String,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            operations: Cache::with_weighter(1024, OPERATION_BYTES, ByWeight),
            errors: Cache::with_weighter(1024, ERROR_BYTES, ByWeight),
            accounts: Cache::new(MOST_ACCOUNTS),
        }
    }
}

impl Audience {
    pub fn of(call: &Call, write: &Write) -> Self {
        let credential = (!call.client.signed_in).then_some(call.credential);
        Self { request: write.fingerprint, client: call.client.name.clone(), credential }
    }
}

#[derive(Clone)]
pub(super) struct ByWeight;

impl<K> Weighter<K, Arc<KeptError>> for ByWeight {
    fn weight(&self, _: &K, error: &Arc<KeptError>) -> u64 {
        const HEADERS: usize = 1024;
        (HEADERS + error.response.body().len() + error.message.len()) as u64
    }
}

impl<K> Weighter<K, Arc<Flight>> for ByWeight {
    fn weight(&self, _: &K, flight: &Arc<Flight>) -> u64 {
        const PER_ID: usize = 256;
        (PER_ID * flight.records()) as u64
    }
}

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
    /// By request and client.
    errors: Cache<(Digest, SmolStr), Arc<KeptError>, ByWeight>,
    /// What each incident was last said to be, so that it is described only when that changes.
    pub accounts: Cache<IncidentId, (Treatment, u64)>,
}

/// It may quote secrets, so it goes only to the client that was given it.
pub(super) struct KeptError {
    pub response: Arc<Response<Bytes>>,
    pub message: String,
    credential: Digest,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            operations: Cache::with_weighter(1024, OPERATION_BYTES, ByWeight),
            errors: Cache::with_weighter(1024, ERROR_BYTES, ByWeight),
            accounts: Cache::new(MOST_ACCOUNTS),
        }
    }

    pub fn keep_error(&self, call: &Call, write: &Write, error: &Response<Bytes>, message: &str) {
        let (response, credential) = (Arc::new(error.clone()), call.credential);
        let kept = Arc::new(KeptError { response, message: message.into(), credential });
        self.errors.insert((write.fingerprint, call.client.name.clone()), kept);
    }

    /// A name alone is only a label, so a new credential has to be one that the cloud `honoured`.
    pub fn error_for(&self, call: &Call, write: &Write, honoured: bool) -> Option<Arc<KeptError>> {
        let kept = self.errors.get(&(write.fingerprint, call.client.name.clone()))?;
        (honoured || call.client.signed_in || kept.credential == call.credential).then_some(kept)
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

//! What one process remembers of loops beside the store. Losing any of it leads to forwarding.

use std::sync::Arc;

use smol_str::SmolStr;

use super::PendingWrite;
use super::explain::Treatment;
use crate::model::{BoundedCache, Digest, IncidentId};

const OPERATION_BYTES: u64 = 4 << 20;
const MESSAGE_BYTES: u64 = 2 << 20;
const DESCRIPTION_BYTES: u64 = 2 << 20;

pub(super) struct LoopCache {
    /// The writes whose real operations are under way, by provider and operation id.
    pub operations: BoundedCache<(SmolStr, SmolStr), Arc<PendingWrite>>,
    /// The cloud's latest message for each failing write. It may quote secrets, so it is not stored.
    pub error_messages: BoundedCache<Digest, Arc<str>>,
    /// What each incident was last said to be, so that it is described only when that changes.
    pub descriptions: BoundedCache<IncidentId, (Treatment, u64)>,
}

impl LoopCache {
    pub fn new() -> Self {
        Self {
            operations: BoundedCache::new(OPERATION_BYTES),
            error_messages: BoundedCache::new(MESSAGE_BYTES),
            descriptions: BoundedCache::new(DESCRIPTION_BYTES),
        }
    }
}

//! Decodes large bodies on another thread, so that other calls are not kept waiting.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use http::request::Parts;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::decode::Sender;
use super::{Gate, InterceptedHost, Settings};
use crate::codec::Result;
use crate::dialect::Decoded;

/// A smaller body takes a few milliseconds at most.
const LARGE_BYTES: usize = 256 << 10;
/// A list of similar items often inflates to thirty times its size.
const LARGE_COMPRESSED_BYTES: usize = 8 << 10;

pub(super) fn is_large(headers: &HeaderMap, body: &Bytes) -> bool {
    body.len() > LARGE_BYTES
        || (body.len() > LARGE_COMPRESSED_BYTES && headers.contains_key(CONTENT_ENCODING))
}

/// Waits for one of the turns, and runs `work` in it. The turn lasts until its permit is dropped.
pub(super) async fn offload<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> (T, OwnedSemaphorePermit) {
    let turn = Arc::clone(turns).acquire_owned().await.expect("the semaphore is never closed");
    let done = tokio::task::spawn_blocking(move || (work(), turn)).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

impl Gate {
    pub(super) async fn decode_request(
        &self,
        settings: &Settings,
        host: &InterceptedHost,
        head: &Parts,
        body: Result<&Bytes>,
    ) -> (Arc<Decoded>, Sender) {
        let Some(body) = body.ok().filter(|body| is_large(&head.headers, body)) else {
            return settings.decoder.decode(&self.services.key, host, head, body);
        };
        let (decoder, key) = (Arc::clone(&settings.decoder), self.services.key.clone());
        let request = Box::new((host.clone(), head.clone(), body.clone()));
        let decode = move || decoder.decode(&key, &request.0, &request.1, Ok(&request.2));
        Box::pin(offload(&self.body_memory.turns, decode)).await.0
    }
}

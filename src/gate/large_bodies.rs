//! Decodes large bodies on another thread, so that other calls are not kept waiting.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use http::request::Parts;
use http::response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::body::Whole;
use super::decode::{Sender, inflated};
use super::pipeline::ActiveCall;
use super::{Gate, InterceptedHost, Settings};
use crate::codec::Result;
use crate::context::Context;
use crate::dialect::{Answer, Decoded};
use crate::model::{Observation, Outcome};

/// A smaller body takes a few milliseconds at most.
const LARGE_BYTES: usize = 256 << 10;
/// A list of similar items often inflates to thirty times its size.
const LARGE_COMPRESSED_BYTES: usize = 8 << 10;

/// The guards take in this many items of a list before other calls get the thread.
const ITEMS_AT_ONCE: usize = 256;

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

impl ActiveCall {
    /// An answer's inflated body, and what the answer says of its call.
    pub(super) async fn decode_answer(
        self: &Arc<Self>,
        head: &response::Parts,
        whole: Result<&Whole>,
    ) -> (Result<Bytes>, Outcome) {
        let decode = |active: &Self, head: &response::Parts, whole: Result<&Whole>| {
            let plain = whole.and_then(|whole| inflated(&head.headers, &whole.bytes));
            let (status, headers, body) = (head.status, &head.headers, plain.as_ref().ok());
            let trailers = whole.ok().and_then(|whole| whole.trailers.as_ref());
            let outcome = active.outcome(&Answer { status, headers, trailers, body });
            (plain, outcome)
        };
        let Some(large) = whole.ok().filter(|whole| is_large(&head.headers, &whole.bytes)) else {
            return decode(self, head, whole);
        };
        let owned = Box::new((Arc::clone(self), head.clone(), large.clone()));
        let work = move || decode(&owned.0, &owned.1, Ok(&owned.2));
        Box::pin(offload(&self.gate.body_memory.turns, work)).await.0
    }

    pub(super) async fn show_to_guards(&self, cx: &Context<'_>, observation: &Observation) {
        let guards = &self.gate.guards;
        if observation.shown.len() <= ITEMS_AT_ONCE {
            return guards.observe(cx, observation).await;
        }
        Box::pin(async {
            let mut summary = observation.clone();
            for items in observation.shown.chunks(ITEMS_AT_ONCE) {
                guards
                    .observe(cx, &Observation { shown: items.into(), ..Default::default() })
                    .await;
                tokio::task::yield_now().await;
            }
            summary.shown.retain(|observed| guards.is_checked_against_lists(observed));
            guards.observe(cx, &summary).await;
        })
        .await;
    }
}

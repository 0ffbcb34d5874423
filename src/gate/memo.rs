//! Controllers repeat themselves, so each distinct request and answer is decoded once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, ETAG};
use http::request::Parts;
use http::{HeaderMap, HeaderValue};
use xxhash_rust::xxh3::xxh3_128;

use super::Site;
use crate::catalog::Catalog;
use crate::codec::inflate;
use crate::dialect::{
    Answer, Decoded, Incoming, Inspected, Inspector, Protocol, Reading, StateCache, Watches,
    push_lasting,
};
use crate::model::{Bounded, Digest, Key, push_text};

const REQUEST_BYTES: u64 = 4 << 20;
const ANSWER_BYTES: u64 = 6 << 20;
const STATE_BYTES: u64 = 8 << 20;

/// Two writes must never be taken for each other, even if somebody tries. GCM's tag is a universal
/// hash, and several times as quick as a digest. One nonce will do, since no tag is ever shown.
struct SecretHasher(LessSafeKey);

impl SecretHasher {
    fn new() -> anyhow::Result<Self> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret)?;
        Ok(Self(LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &secret)?)))
    }

    fn hash(&self, bytes: &[u8]) -> Option<[u8; 16]> {
        let nonce = Nonce::assume_unique_for_key([0; 12]);
        let tag = self.0.seal_in_place_separate_tag(nonce, Aad::from(bytes), &mut []).ok()?;
        tag.as_ref().try_into().ok()
    }
}

/// One catalog, with what was decoded by it.
pub(super) struct Decoder {
    pub catalog: Arc<Catalog>,
    requests: Bounded<[u8; 16], Arc<Decoded>>,
    answers: Bounded<(Digest, u128, u128), Arc<Inspected>>,
    states: StateCache,
    hasher: SecretHasher,
}

pub(super) fn inflated(headers: &HeaderMap, body: &Bytes) -> Option<Bytes> {
    inflate(headers.get(CONTENT_ENCODING).map(HeaderValue::as_bytes), body)
}

impl Decoder {
    pub fn new(catalog: Catalog) -> anyhow::Result<Self> {
        Ok(Self {
            catalog: Arc::new(catalog),
            requests: Bounded::new(REQUEST_BYTES),
            answers: Bounded::new(ANSWER_BYTES),
            states: StateCache::new(STATE_BYTES),
            hasher: SecretHasher::new()?,
        })
    }

    pub fn decode(
        &self,
        key: &Key,
        site: &Site,
        credential: Digest,
        head: &Parts,
        body: Option<&Bytes>,
    ) -> Arc<Decoded> {
        let decode = |body: Option<&Bytes>| {
            let incoming = Incoming { host: &site.host, head, body };
            Arc::new(Decoded::new(site.dialect, &incoming, &self.catalog, key))
        };
        let Some(body) = body else { return decode(None) };

        let mut content = Vec::with_capacity(512 + body.len());
        content.extend(credential.0);
        for part in [
            &site.host,
            head.method.as_str(),
            head.uri.path(),
            head.uri.query().unwrap_or_default(),
        ] {
            push_text(&mut content, part);
        }
        push_lasting(&head.headers, &mut content);
        content.extend_from_slice(body);
        let Some(content) = self.hasher.hash(&content) else { return decode(None) };
        self.requests.get(&content).unwrap_or_else(|| {
            let body = inflated(&head.headers, body);
            let decoded = survive(|| Some(decode(body.as_ref()))).unwrap_or_else(|| decode(None));
            let weight = decoded.weight() + body.map_or(0, |body| body.len());
            self.requests.insert(content, Arc::clone(&decoded), weight);
            decoded
        })
    }

    /// `answer` has the body as it came.
    pub fn inspect(
        &self,
        key: &Key,
        reading: &Reading,
        protocol: &dyn Protocol,
        answer: &Answer<'_>,
        watches: Watches<'_>,
    ) -> Option<Arc<Inspected>> {
        let (body, etag) = (answer.body?, answer.headers.get(ETAG));
        let content =
            (reading.identity, xxh3_128(body), etag.map_or(0, |etag| xxh3_128(etag.as_bytes())));
        let known = self.answers.get(&content).filter(|known| !known.skipped.iter().any(watches));
        known.or_else(|| {
            let body = inflated(answer.headers, body)?;
            let inspected = Arc::new(survive(|| {
                let document = protocol.document(&Answer { body: Some(&body), ..*answer })?;
                let etag = etag.and_then(|etag| etag.to_str().ok());
                Inspector { key, cache: &self.states, watches }.inspect(reading, &document, etag)
            })?);
            self.answers.insert(content, Arc::clone(&inspected), inspected.weight());
            Some(inspected)
        })
    }
}

/// A fault in a decoder must cost only the inspection, never the call.
fn survive<T>(decode: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(decode)).ok().flatten()
}

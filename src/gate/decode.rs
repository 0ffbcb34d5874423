//! Controllers repeat themselves, so each distinct request and answer is decoded once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, ETAG, USER_AGENT};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use prometheus_client::metrics::counter::Counter;
use smol_str::SmolStr;
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_secret};

use super::{Body, InterceptedHost};
use crate::catalog::Catalog;
use crate::codec::{DecodeError, LARGEST_BODY, Result, inflate};
use crate::dialect::{
    Answer, Decoded, Incoming, InspectedAnswer, Inspector, Protocol, ReadRequest, StateCache,
    Watches, push_headers,
};
use crate::model::{BoundedCache, Controller, Digest, Key, push_text};
use crate::policy::Policy;

const REQUEST_BYTES: u64 = 4 << 20;
const ANSWER_BYTES: u64 = 6 << 20;
const STATE_BYTES: u64 = 8 << 20;

/// What a request's headers say of who sent it.
#[derive(Clone, Copy)]
pub(super) struct Sender {
    pub credential: Digest,
    pub controller: Controller,
}

/// One catalog, with what was decoded by it.
pub(super) struct Decoder {
    pub catalog: Arc<Catalog>,
    team_tags: Vec<SmolStr>,
    /// By the hashes of the head and the body, so that no credential is kept.
    requests: BoundedCache<[u128; 2], (Arc<Decoded>, Sender)>,
    /// The hash is not cryptographic. A random secret makes a collision harder to construct.
    hash_secret: [u8; 192],
    answers: BoundedCache<(Digest, u128, u128), Arc<InspectedAnswer>>,
    states: StateCache,
    pub panics: Counter,
}

pub(super) fn inflated(headers: &HeaderMap, body: &Bytes) -> Result<Bytes> {
    inflate(headers.get(CONTENT_ENCODING).map(HeaderValue::as_bytes), body)
}

/// Why a body could not be read ahead.
pub(super) fn why_unread(body: &Body) -> DecodeError {
    let is_too_large = http_body::Body::size_hint(body).lower() > LARGEST_BODY as u64;
    if is_too_large { DecodeError::TooLarge } else { DecodeError::NotBuffered }
}

impl Decoder {
    pub fn new(policy: &Policy, panics: Counter) -> anyhow::Result<Self> {
        let mut hash_secret = [0; _];
        getrandom::fill(&mut hash_secret)?;
        Ok(Self {
            catalog: Arc::new(Catalog::new(&policy.catalog)?),
            team_tags: policy.teams.spellings(),
            requests: BoundedCache::new(REQUEST_BYTES),
            hash_secret,
            answers: BoundedCache::new(ANSWER_BYTES),
            states: StateCache::new(STATE_BYTES),
            panics,
        })
    }

    pub fn decode(
        &self,
        key: &Key,
        host: &InterceptedHost,
        head: &Parts,
        body: Result<&Bytes>,
    ) -> (Arc<Decoded>, Sender) {
        let credential = host.dialect.credential(head);
        let agent = head.headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok());
        let agent = agent.unwrap_or_default();
        let decode = |body: Result<&Bytes>| {
            let incoming = Incoming { host: &host.authority, head, body: body.ok() };
            let controller = Controller::from_user_agent(agent);
            let sender = Sender { credential: key.digest(credential), controller };
            let mut decoded = Decoded::new(host.dialect, &incoming, &self.catalog, key);
            decoded.error = decoded.error.map(|error| body.err().unwrap_or(error));
            (Arc::new(decoded), sender)
        };
        let Ok(body) = body else { return decode(body) };

        let mut content = Vec::with_capacity(1024);
        let (path, query) = (head.uri.path(), head.uri.query().unwrap_or_default());
        for part in [&host.authority, head.method.as_str(), path, query, agent] {
            push_text(&mut content, part);
        }
        push_headers(&head.headers, |_| true, &mut content);
        content.extend_from_slice(credential);
        let content = [&content[..], body].map(|it| xxh3_128_with_secret(it, &self.hash_secret));
        self.requests.get(&content).unwrap_or_else(|| {
            let body = inflated(&head.headers, body);
            let decoded = self.catch_panic(|| Ok(decode(body.as_ref().map_err(|error| *error))));
            let decoded = decoded.unwrap_or_else(|error| decode(Err(error)));
            let weight = decoded.0.weight() + body.map_or(0, |body| body.len());
            self.requests.insert(content, decoded.clone(), weight);
            decoded
        })
    }

    /// `answer` has the body as it came.
    pub fn inspect(
        &self,
        key: &Key,
        read: &ReadRequest,
        protocol: &dyn Protocol,
        answer: &Answer<'_>,
        watches: Watches<'_>,
    ) -> Result<Arc<InspectedAnswer>> {
        let (body, etag) = (answer.body()?, answer.headers.get(ETAG));
        let etag_hash = etag.map_or(0, |etag| xxh3_128(etag.as_bytes()));
        let (content, by_etag) =
            ((read.identity, xxh3_128(body), etag_hash), (read.identity, 0, etag_hash));
        let known = |key| self.answers.get(key).filter(|it| !it.skipped.iter().any(watches));
        // The cloud says that the answer with this ETag is still true.
        if answer.status == StatusCode::NOT_MODIFIED {
            return known(&by_etag).ok_or(DecodeError::NotModified);
        }
        if let Some(known) = known(&content) {
            return Ok(known);
        }
        let body = inflated(answer.headers, body)?;
        let inspected = Arc::new(self.catch_panic(|| {
            let document = protocol.document(&Answer { body: Some(&body), ..*answer })?;
            let etag = etag.and_then(|etag| etag.to_str().ok());
            Inspector { key, cache: &self.states, watches, team_tags: &self.team_tags }
                .inspect(read, &document, etag)
        })?);
        self.answers.insert(content, Arc::clone(&inspected), inspected.weight());
        if etag.is_some() {
            self.answers.insert(by_etag, Arc::clone(&inspected), inspected.weight());
        }
        Ok(inspected)
    }

    /// A fault in a decoder must cost only the inspection, never the call.
    fn catch_panic<T>(&self, decode: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(decode))
            .inspect_err(|_| _ = self.panics.inc())
            .or(Err(DecodeError::Panic))?
    }
}

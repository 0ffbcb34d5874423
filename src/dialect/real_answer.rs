//! The cloud's last answer to a write, which a made-up answer repeats.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use memchr::memmem;
use serde_json::Value;

use super::{Answer, KeptState, MadeUpId, request_id};
use crate::codec::xml::Collections;
use crate::model::Time;

/// It shares no buffer with the connection that it came on.
#[derive(Clone)]
pub struct RealAnswer {
    pub status: StatusCode,
    /// Without those that describe one exchange, such as its date or the quota that was left.
    pub headers: HeaderMap,
    pub trailers: Option<HeaderMap>,
    /// Inflated.
    pub body: Bytes,
    /// The JSON of the poll that showed its operation to have succeeded.
    pub finished: Option<Bytes>,
}

/// What a made-up success is built from. The gate adds `Date` and noopgate's own headers.
pub struct MadeUp<'a> {
    pub now: Time,
    /// The id of a made-up operation must end in this id's hex digits.
    pub id: MadeUpId,
    pub real: &'a RealAnswer,
    /// The client's latest read of the first target, if its resource has `keep`.
    pub state: Option<&'a KeptState>,
}

/// In the extensions of a made-up answer: what a poll of its operation should show.
#[derive(Clone)]
pub struct FinishedOperation(pub Bytes);

impl MadeUp<'_> {
    /// The latest read, or null. XML needs its service's collections.
    pub(super) fn state(&self, collections: Collections<'_>) -> Value {
        self.state.and_then(|state| state.parse(collections)).unwrap_or_default()
    }
}

impl RealAnswer {
    pub fn new(answer: &Answer<'_>) -> Option<Self> {
        let copy = |headers: &HeaderMap| {
            let own = |(name, value): (&HeaderName, &HeaderValue)| {
                Some((name.clone(), HeaderValue::from_bytes(value.as_bytes()).ok()?))
            };
            headers.iter().filter(|(name, _)| is_repeated(name.as_str())).filter_map(own).collect()
        };
        Some(Self {
            status: answer.status,
            headers: copy(answer.headers),
            trailers: answer.trailers.map(copy),
            body: Bytes::copy_from_slice(answer.body?),
            finished: None,
        })
    }

    pub fn as_answer(&self) -> Answer<'_> {
        let Self { status, headers, trailers, body, .. } = self;
        Answer { status: *status, headers, trailers: trailers.as_ref(), body: Some(body) }
    }

    /// The bytes that it holds, roughly.
    pub fn weight(&self) -> usize {
        let headers = self.headers.values().map(|value| 128 + value.len()).sum::<usize>();
        size_of::<Self>() + headers + self.body.len() + self.finished.as_ref().map_or(0, Bytes::len)
    }

    /// The same status and headers with this body, under a new request id.
    pub fn again(&self, mut body: Bytes) -> Response<Bytes> {
        let (id, mut headers) = (request_id(), self.headers.clone());
        for (_, value) in headers.iter_mut().filter(|(name, _)| is_request_id(name.as_str())) {
            // A short id could be a part of anything, and a binary format counts its bytes.
            if let (Ok(old), Ok(text)) = (value.to_str(), std::str::from_utf8(&body))
                && old.len() >= 16
                && text.contains(old)
            {
                body = text.replace(old, &id).into();
            }
            *value = id.parse().expect("a UUID is a valid header value");
        }
        let tags = ["RequestId", "requestId", "RequestID"];
        let is_xml = body.starts_with(b"<");
        let renewed = tags.iter().filter(|_| is_xml).find_map(|tag| set_element(&body, tag, &id));
        let mut response = Response::new(renewed.unwrap_or(body));
        (*response.status_mut(), *response.headers_mut()) = (self.status, headers);
        if let Some(trailers) = self.trailers.clone() {
            response.extensions_mut().insert(super::Trailers(trailers));
        }
        response
    }
}

/// Replaces the text of the last XML element of this name.
pub(super) fn set_element(xml: &[u8], name: &str, text: &str) -> Option<Bytes> {
    let start = memmem::rfind(xml, format!("<{name}>").as_bytes())? + name.len() + 2;
    let end = start + memchr::memchr(b'<', &xml[start..])?;
    Some([&xml[..start], text.as_bytes(), &xml[end..]].concat().into())
}

pub(super) fn is_request_id(name: &str) -> bool {
    ["request-id", "requestid", "correlation-id"].iter().any(|ending| name.ends_with(ending))
}

/// Whether a header is a part of what an answer says.
fn is_repeated(name: &str) -> bool {
    match name {
        "azure-asyncoperation" | "content-type" | "etag" | "location" | "smithy-protocol" => true,
        "x-ms-error-code" => true,
        // A checksum would be wrong for another body.
        "x-amz-crc32" | "x-amz-id-2" | "x-amzn-trace-id" | "x-ms-client-request-id" => false,
        _ => name.starts_with("x-amz") || name.starts_with("grpc-") || is_request_id(name),
    }
}

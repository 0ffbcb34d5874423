//! Which request headers can carry meaning.

use http::{HeaderMap, HeaderName, HeaderValue};

/// Whether a header only signs, traces, retries or frames its request.
fn is_transport(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "accept-encoding"
            | "amz-sdk-invocation-id"
            | "amz-sdk-request"
            | "authorization"
            | "baggage"
            | "connection"
            | "content-length"
            | "date"
            | "grpc-timeout"
            | "host"
            | "traceparent"
            | "tracestate"
            | "user-agent"
            | "x-amz-date"
            | "x-amz-security-token"
            | "x-amzn-trace-id"
            | "x-cloud-trace-context"
            | "x-goog-api-client"
            | "x-ms-client-request-id"
            | "x-ms-correlation-request-id"
            | "x-request-id"
    )
}

pub(super) fn significant(
    headers: &HeaderMap,
) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
    headers.iter().filter(|(name, _)| !is_transport(name))
}

/// Appends every header that may carry meaning.
pub fn push_significant_headers(headers: &HeaderMap, form: &mut Vec<u8>) {
    // Go's clients send their headers in a new order each time.
    let mut significant: Vec<_> = significant(headers).collect();
    significant.sort_by_key(|(name, _)| name.as_str());
    for (name, value) in significant {
        // Neither part can hold a line feed.
        for part in [name.as_str().as_bytes(), b"\n", value.as_bytes(), b"\n"] {
            form.extend_from_slice(part);
        }
    }
    form.push(b'\n');
}

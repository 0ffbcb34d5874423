//! Tells the request headers that may carry meaning from those that cannot.

use http::{HeaderMap, HeaderName, HeaderValue};

/// Where APIs take a key, in the order in which one is taken for the credential.
pub(super) const CREDENTIAL_HEADERS: [&str; 6] =
    ["authorization", "x-api-key", "api-key", "x-auth-token", "x-auth-key", "private-token"];

/// Whether a header only signs, traces, times, retries or frames its request.
fn is_noise(name: &str) -> bool {
    const STARTS: [&str; 7] =
        ["amz-sdk-", "x-b3-", "x-datadog-", "x-envoy-", "x-forwarded-", "x-stainless-", "grpc-"];
    const PARTS: [&str; 13] = [
        "request-id",
        "requestid",
        "correlation",
        "trace",
        "span-id",
        "idempotency",
        "nonce",
        "signature",
        "timestamp",
        "retry",
        "attempt",
        "telemetry",
        "user-agent",
    ];
    match name {
        "accept" | "content-type" | "grpc-encoding" | "x-amz-target" => false,
        "accept-encoding"
        | "authorization"
        | "b3"
        | "baggage"
        | "connection"
        | "content-length"
        | "content-md5"
        | "date"
        | "expect"
        | "forwarded"
        | "host"
        | "keep-alive"
        | "te"
        | "transfer-encoding"
        | "user-agent"
        | "via"
        | "x-amz-content-sha256"
        | "x-amz-date"
        | "x-amz-security-token"
        | "x-amz-user-agent"
        | "x-amzn-trace-id"
        | "x-goog-api-client"
        | "x-ms-authorization-auxiliary"
        | "x-real-ip" => true,
        // AWS's own headers are members of its requests, whatever their names suggest.
        _ if name.starts_with("x-amz") => name.starts_with("x-amz-checksum-"),
        _ => {
            STARTS.iter().any(|start| name.starts_with(start))
                || ["timeout", "timeout-ms", "deadline"].iter().any(|end| name.ends_with(end))
                || PARTS.iter().any(|part| name.contains(part))
        }
    }
}

/// The headers that are not known to be noise.
pub(super) fn significant(
    headers: &HeaderMap,
) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
    headers.iter().filter(|(name, _)| !is_noise(name.as_str()))
}

/// Appends the significant headers that `include` picks by name.
pub fn push_headers(headers: &HeaderMap, include: impl Fn(&str) -> bool, form: &mut Vec<u8>) {
    // Go's clients send their headers in a new order each time.
    let mut picked: Vec<_> = significant(headers).filter(|it| include(it.0.as_str())).collect();
    picked.sort_by_key(|(name, _)| name.as_str());
    for (name, value) in picked {
        // Neither part can hold a line feed.
        for part in [name.as_str().as_bytes(), b"\n", value.as_bytes(), b"\n"] {
            form.extend_from_slice(part);
        }
    }
    form.push(b'\n');
}

/// Whether two writes that differ in this header are different writes. A credential may rotate, and
/// a precondition may echo a token that moves.
pub(super) fn identifies_a_write(name: &str) -> bool {
    !CREDENTIAL_HEADERS.contains(&name)
        && !is_version_condition(name)
        && !matches!(name, "cookie" | "x-goog-api-key" | "content-encoding" | "grpc-encoding")
}

pub(super) fn is_version_condition(name: &str) -> bool {
    matches!(name, "if-match" | "if-unmodified-since")
}

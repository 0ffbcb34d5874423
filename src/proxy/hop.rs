//! Hop-by-hop headers, which a proxy must not pass on.

use http::header::{CONNECTION, HOST};
use http::{HeaderMap, HeaderName};

/// hyper reframes the body and drops what HTTP/2 forbids, so `Transfer-Encoding` and `TE` stay.
fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "keep-alive"
            | "upgrade"
            | "proxy-connection"
            | "proxy-authorization"
            | "proxy-authenticate"
    )
}

pub fn strip(headers: &mut HeaderMap) {
    if let Some(names) = hop_by_hop_names(headers) {
        for name in names {
            headers.remove(name);
        }
    }
}

fn hop_by_hop_names(headers: &HeaderMap) -> Option<Vec<HeaderName>> {
    let mut fixed = headers.keys().filter(|name| is_hop_by_hop(name)).peekable();
    fixed.peek()?;
    let listed = (headers.get_all(CONNECTION).iter())
        .flat_map(|value| value.as_bytes().split(|byte| *byte == b','))
        .map(<[u8]>::trim_ascii)
        .filter(|token| !token.eq_ignore_ascii_case(b"keep-alive"))
        .filter_map(|token| HeaderName::from_bytes(token).ok())
        // gRPC needs `TE: trailers` on every hop, and a call cannot lose its host.
        .filter(|name| name != HOST && name != "te");
    Some(fixed.cloned().chain(listed).collect())
}

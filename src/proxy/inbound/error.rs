//! What the proxy turns down before the gate sees it, and the answers that say so.

use http::header::{CONNECTION, CONTENT_TYPE, PROXY_AUTHENTICATE};
use http::{HeaderValue, Response, StatusCode};
use tower::BoxError;

use crate::gate::Body;
use crate::proxy::{DialError, Proxy};

#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error("this is a proxy: set HTTPS_PROXY to this address; the dashboard has its own port")]
    NoDestination,
    #[error("this source address is not allowed")]
    Source,
    #[error("a listed user name and its password are needed")]
    Password,
    #[error("a cloud API is reached by CONNECT and TLS only")]
    Cleartext,
    #[error("the request must name, once, the host that CONNECT named")]
    OtherHost,
    #[error("the request has both a length and a transfer encoding")]
    TwoLengths,
    #[error("a tunnel cannot be opened within an inspected connection")]
    NestedTunnel,
    #[error("this client has as many connections open as it may (see --max-connections)")]
    TooManyConnections,
    #[error(
        "noopgate's CA has expired, so it cannot read calls, and passing them on unread would let \
         held deletes through. Renew the CA, or set `mode: bypass`"
    )]
    ExpiredCa,
    #[error(transparent)]
    Dial(#[from] DialError),
}

impl ProxyError {
    /// tower's layers box the errors that they pass on, and add only a time-out of their own.
    pub fn from_layers(error: BoxError) -> Self {
        error.downcast().map_or(Self::Dial(DialError::TimedOut), |error| *error)
    }

    /// The status, the metric's label, and the error type of `Proxy-Status` (RFC 9209).
    fn labels(&self) -> (StatusCode, &'static str, &'static str) {
        const DENIED: &str = "http_request_denied";
        const MALFORMED: &str = "http_request_error";
        match self {
            Self::NoDestination | Self::TwoLengths | Self::NestedTunnel => {
                (StatusCode::BAD_REQUEST, "malformed", MALFORMED)
            }
            Self::Source => (StatusCode::FORBIDDEN, "source", DENIED),
            Self::Password => (StatusCode::PROXY_AUTHENTICATION_REQUIRED, "password", DENIED),
            // Not 403, which some controllers read as "the resource is gone".
            Self::Cleartext => (StatusCode::BAD_REQUEST, "cleartext", DENIED),
            Self::OtherHost => (StatusCode::MISDIRECTED_REQUEST, "other_host", MALFORMED),
            Self::TooManyConnections => {
                (StatusCode::SERVICE_UNAVAILABLE, "connection_limit", "connection_limit_reached")
            }
            Self::ExpiredCa => {
                (StatusCode::SERVICE_UNAVAILABLE, "expired_ca", "proxy_configuration_error")
            }
            Self::Dial(DialError::Forbidden) => {
                (StatusCode::FORBIDDEN, "destination", "destination_ip_prohibited")
            }
            Self::Dial(DialError::TimedOut) => {
                (StatusCode::GATEWAY_TIMEOUT, "unreachable", "connection_timeout")
            }
            Self::Dial(DialError::Unresolved(..)) => {
                (StatusCode::BAD_GATEWAY, "unreachable", "dns_error")
            }
            Self::Dial(_) => (StatusCode::BAD_GATEWAY, "unreachable", "destination_unavailable"),
        }
    }

    pub fn answer(self, proxy: &Proxy, peer: &str) -> Response<Body> {
        let (status, reason, error_type) = self.labels();
        proxy.metrics.refused(reason, peer, &self);
        let details = self.to_string();
        let proxy_status = format!("noopgate; error={error_type}; details={details:?}");

        let mut answer =
            Response::new(Body::from(bytes::Bytes::from(format!("noopgate: {details}\n"))));
        *answer.status_mut() = status;
        let headers = answer.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        if let Ok(value) = proxy_status.try_into() {
            headers.insert("proxy-status", value);
        }
        if matches!(self, Self::Password) {
            headers
                .insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"noopgate\""));
        }
        answer
    }
}

//! `http://` requests, from clients whose `HTTP_PROXY` points here as well.

use http::header::{CONNECTION, HOST};
use http::uri::Scheme;
use http::{HeaderValue, Request, Response};
use hyper::body::Incoming;

use super::{Downstream, ProxyError};
use crate::gate::Body;
use crate::proxy::io::with_idle_timeout;
use crate::proxy::outbound::{address_for_http1, exchange, relay};
use crate::proxy::{DialError, hop};

/// Passes one request on unread. That would take a cloud API's calls around the guards, and
/// their credentials over the network in the clear, so those are refused.
pub async fn forward(
    downstream: Downstream,
    request: Request<Incoming>,
) -> Result<Response<Body>, ProxyError> {
    let Downstream { proxy, client, to, .. } = &downstream;
    if request.uri().scheme() != Some(&Scheme::HTTP) || proxy.gate.intercepts(client, &to.host) {
        return Err(ProxyError::Cleartext);
    }
    let limit = proxy.settings.upstream_timeout;
    let mut request = request.map(|body| with_idle_timeout(body, limit, ()));
    let url = request.uri().clone();
    hop::strip(request.headers_mut());
    // The URL's host is the one that counts (RFC 9112, 3.2.2).
    request.headers_mut().remove(HOST);
    address_for_http1(&mut request);

    let options = proxy.dial_options(to);
    let (link, parent) = proxy.settings.dialer.first_hop(to, &options).await?;
    if let Some(parent) = parent {
        *request.uri_mut() = url;
        parent.sign(request.headers_mut());
    }
    proxy.metrics.tunnels.inc();
    proxy.gate.services.reporter.count_tunnel(&to.host);
    let answer = exchange(link, request).await.map_err(DialError::from)?;
    let mut answer = relay(answer, limit, downstream.permit);
    answer.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    Ok(answer)
}

//! The steps of a call through the proxy, taken as a controller would.

use std::io;
use std::time::Duration;

use http::header::{HOST, USER_AGENT};
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use rustls::CertificateError;

use crate::gate::Body;
use crate::proxy::tls::{HTTP1, Verifier};
use crate::proxy::{
    Destination, DialError, DialOptions, Link, ParentProxy, ROUTE, ROUTES_PATH, Routes, exchange,
};

/// Longer than the proxy tries to reach a cloud, so that its reason is heard.
const TIMEOUT: Duration = Duration::from_secs(25);

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("NO_PROXY covers it, so its calls go around the proxy")]
    Excepted,
    #[error("the proxy is not noopgate, or HTTPS_PROXY names the admin port")]
    NotNoopgate,
    #[error("the proxy answered {0} ({1})")]
    Declined(StatusCode, String),
    #[error(
        "its calls pass unread, because bypass is on or the policy or the CA does not cover it"
    )]
    Tunnelled,
    #[error(
        "noopgate's CA is not trusted: point it at ca/bundle.crt of the proxy's state directory"
    )]
    Untrusted,
    #[error("noopgate answered in the cloud's place: {0}")]
    MadeUp(String),
    #[error(transparent)]
    Dial(DialError),
}

impl From<DialError> for Problem {
    fn from(error: DialError) -> Self {
        match error {
            DialError::Declined(status, headers) => match headers.get("proxy-status") {
                Some(why) => Self::Declined(status, String::from_utf8_lossy(why.as_bytes()).into()),
                None => Self::NotNoopgate,
            },
            DialError::Tls(error) if is_unknown_issuer(&error) => Self::Untrusted,
            error => Self::Dial(error),
        }
    }
}

fn is_unknown_issuer(error: &io::Error) -> bool {
    let unknown = rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer);
    error.get_ref().and_then(|inner| inner.downcast_ref()) == Some(&unknown)
}

pub struct Probe {
    pub proxy: ParentProxy,
    pub system: Verifier,
}

impl Probe {
    async fn connect(&self) -> Result<Link, DialError> {
        let permits = Box::new(|_| true);
        self.proxy
            .connect(&DialOptions {
                verifier: self.system.clone(),
                idle_timeout: TIMEOUT,
                ack_timeout: None,
                permits,
            })
            .await
    }

    /// Asks the proxy which of these hosts it would tunnel, and which it has tunnelled lately.
    pub async fn routes(&self, hosts: impl Iterator<Item = &str>) -> Result<Routes, Problem> {
        let mut request = Request::new(Body::default());
        let target = format!("{ROUTES_PATH}?{}", Vec::from_iter(hosts).join(","));
        *request.uri_mut() = target.parse().map_err(DialError::from)?;
        self.proxy.sign(request.headers_mut());
        let answer = exchange(self.connect().await?, request).await.map_err(DialError::from)?;
        let (head, body) = answer.into_parts();
        if !head.status.is_success() {
            return Err(DialError::Declined(head.status, head.headers.into()).into());
        }
        let body = Limited::new(body, 1 << 20).collect().await.unwrap_or_default();
        serde_json::from_slice(&body.to_bytes()).or(Err(Problem::NotNoopgate))
    }

    pub async fn tunnel(&self, to: &Destination) -> Result<(Link, HeaderMap), DialError> {
        self.proxy.tunnel(self.connect().await?, to).await
    }

    pub async fn inspected(&self, to: &Destination) -> Result<Link, Problem> {
        if !self.proxy.serves(to) {
            return Err(Problem::Excepted);
        }
        let (link, headers) = self.tunnel(to).await?;
        match headers.get(ROUTE) {
            Some(route) if route == "inspected" => Ok(link),
            Some(_) => Err(Problem::Tunnelled),
            None => Err(Problem::NotNoopgate),
        }
    }

    pub async fn handshake(&self, to: &Destination, roots: &Verifier) -> Result<Link, Problem> {
        let stream = roots.connect(&to.host, &[HTTP1], self.inspected(to).await?).await;
        Ok(Box::new(stream.map_err(DialError::Tls)?))
    }

    /// Whether the host can be reached and has a certificate that these roots do not know.
    pub async fn distrusts(&self, to: &Destination, roots: &Verifier) -> bool {
        let Ok((link, _)) = self.tunnel(to).await else { return false };
        roots.connect(&to.host, &[HTTP1], link).await.is_err_and(|error| is_unknown_issuer(&error))
    }

    /// The status with which the cloud answers `GET /`.
    pub async fn call(&self, to: &Destination, roots: &Verifier) -> Result<StatusCode, Problem> {
        let mut request = Request::new(Body::default());
        let headers = request.headers_mut();
        headers.insert(USER_AGENT, HeaderValue::from_static("noopgate-doctor"));
        headers.extend(to.to_string().parse().ok().map(|host| (HOST, host)));
        let answer = exchange(self.handshake(to, roots).await?, request).await;
        let answer = answer.map_err(DialError::from)?;
        if !answer.headers().contains_key("x-noopgate") {
            return Ok(answer.status());
        }
        let status = answer.status();
        let body = Limited::new(answer.into_body(), 1024).collect().await.unwrap_or_default();
        Err(Problem::MadeUp(format!("{status} {}", String::from_utf8_lossy(&body.to_bytes()))))
    }
}

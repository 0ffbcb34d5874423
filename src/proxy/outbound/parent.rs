//! Another proxy, through which connections are made.

use anyhow::Context;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::uri::Scheme;
use http::{HeaderMap, HeaderValue, Method, Request, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;

use super::dial::{self, DialError, DialOptions};
use super::exchange;
use crate::gate::Body;
use crate::proxy::tls::HTTP1;
use crate::proxy::{Destination, Link};

pub struct ParentProxy {
    pub address: Destination,
    over_tls: bool,
    credentials: Option<HeaderValue>,
    url: String,
    exceptions: String,
}

impl ParentProxy {
    /// `exceptions` is a list in the manner of `NO_PROXY`. No error quotes the URL's password.
    pub fn new(url: &str, exceptions: &str) -> anyhow::Result<Self> {
        let url = url.trim();
        let parse = || {
            let anywhere = Uri::from_static("https://anywhere.invalid");
            let parsed = Matcher::builder().all(url).build_lossy().intercept(&anywhere)?;
            let scheme = parsed.uri().scheme_str().filter(|scheme| scheme.starts_with("http"))?;
            Some(Self {
                address: Destination::of(parsed.uri())?,
                over_tls: scheme == "https",
                credentials: parsed.basic_auth().cloned(),
                url: url.into(),
                exceptions: exceptions.into(),
            })
        };
        parse().context(
            "a proxy's URL is http://[USER:PASSWORD@]HOST:PORT, or https://, \
             with any punctuation in the password percent-encoded",
        )
    }

    pub fn matcher(&self) -> Matcher {
        Matcher::builder().all(&self.url).no(&self.exceptions).build_lossy()
    }

    pub fn serves(&self, to: &Destination) -> bool {
        let uri = Uri::builder().scheme(Scheme::HTTPS).authority(to.to_string());
        uri.path_and_query("/").build().is_ok_and(|uri| self.matcher().intercept(&uri).is_some())
    }

    pub async fn connect(&self, options: &DialOptions) -> Result<Link, DialError> {
        let link = dial::connect(&self.address, options, |_| true).await?;
        if !self.over_tls {
            return Ok(link);
        }
        let secured = options.verifier.connect(&self.address.host, &[HTTP1], link).await;
        Ok(Box::new(secured.map_err(DialError::Tls)?))
    }

    /// Turns a connection to this proxy into one to `to`. Also returns the proxy's headers.
    pub async fn tunnel(
        &self,
        link: Link,
        to: &Destination,
    ) -> Result<(Link, HeaderMap), DialError> {
        let authority = to.authority()?;
        let mut request = Request::new(Body::default());
        *request.method_mut() = Method::CONNECT;
        request.headers_mut().extend(authority.as_str().parse().ok().map(|host| (HOST, host)));
        *request.uri_mut() = authority.into();
        self.sign(request.headers_mut());

        let mut answer = exchange(link, request).await?;
        let headers = std::mem::take(answer.headers_mut());
        if !answer.status().is_success() {
            return Err(DialError::Declined(answer.status(), Box::new(headers)));
        }
        Ok((Box::new(TokioIo::new(hyper::upgrade::on(answer).await?)), headers))
    }

    pub fn sign(&self, headers: &mut HeaderMap) {
        headers.extend(self.credentials.clone().map(|value| (PROXY_AUTHORIZATION, value)));
    }
}

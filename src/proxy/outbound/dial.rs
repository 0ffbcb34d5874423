//! Opening a connection to a destination: directly, by `--connect-to`, or through a parent proxy.

use std::io;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use futures_util::future::ok;
use http::{HeaderMap, StatusCode};
use hyper_util::client::legacy::connect::HttpConnector;
use tower::{ServiceExt, service_fn};

use super::ParentProxy;
use crate::policy::Glob;
use crate::proxy::io::Socket;
use crate::proxy::tls::Verifier;
use crate::proxy::{Destination, Link};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an address is tried alone before the next one is tried too (RFC 8305).
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    #[error(
        "the address is loopback, link-local or private. List a private one under \
         access.private_destinations to allow it"
    )]
    Forbidden,
    #[error("cannot resolve {0}: {1}")]
    Unresolved(Destination, io::Error),
    #[error("cannot connect to {0}: {1:#}")]
    Unreachable(Destination, anyhow::Error),
    #[error(
        "too many connections to this cloud are open, so it may have stopped answering (see --max-connections)"
    )]
    TooManyConnections,
    #[error("connecting timed out")]
    TimedOut,
    #[error("the TLS handshake failed: {0}")]
    Tls(io::Error),
    #[error("the upstream proxy answered {0}")]
    Declined(StatusCode, Box<HeaderMap>),
    #[error(transparent)]
    Http(#[from] hyper::Error),
    #[error(transparent)]
    Unaddressable(#[from] http::uri::InvalidUri),
}

/// `HOST_GLOB=ADDR:PORT`.
#[derive(Clone, Debug)]
pub struct ConnectTo {
    hosts: Glob,
    instead: Destination,
}

impl ConnectTo {
    /// Where the first matching rule sends a destination.
    pub fn redirect<'a>(rules: &'a [Self], to: &Destination) -> Option<&'a Destination> {
        let matches =
            |rule: &&Self| rule.hosts.matches(&to.host) || rule.hosts.matches(&to.to_string());
        rules.iter().find(matches).map(|rule| &rule.instead)
    }
}

impl FromStr for ConnectTo {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (hosts, instead) = text.trim().split_once('=')?;
            let instead = Destination::of(&instead.parse().ok()?)?;
            let is_host = !hosts.is_empty() && !hosts.contains('/');
            Some(Self { hosts: hosts.parse().ok().filter(|_| is_host)?, instead })
        };
        parse().ok_or("expected HOST_GLOB=ADDR:PORT, such as '*.googleapis.com=127.0.0.1:8443'")
    }
}

pub struct DialOptions {
    pub verifier: Verifier,
    pub idle_timeout: Duration,
    /// How long the peer may leave sent bytes unacknowledged. Only Linux keeps to it.
    pub ack_timeout: Option<Duration>,
    /// Judges the addresses that a client chose, not those that the operator did.
    pub permits: Box<dyn Fn(IpAddr) -> bool + Send + Sync>,
}

pub struct Dialer {
    pub connect_to: Vec<ConnectTo>,
    pub parent: Option<ParentProxy>,
}

impl Dialer {
    /// A stream of bytes to the destination.
    pub async fn tunnel(&self, to: &Destination, options: &DialOptions) -> Result<Link, DialError> {
        match self.first_hop(to, options).await? {
            (link, Some(parent)) => Ok(parent.tunnel(link, to).await?.0),
            (link, None) => Ok(link),
        }
    }

    /// A connection to the destination, or else to the parent proxy that is returned with it.
    pub async fn first_hop(
        &self,
        to: &Destination,
        options: &DialOptions,
    ) -> Result<(Link, Option<&ParentProxy>), DialError> {
        if let Some(instead) = ConnectTo::redirect(&self.connect_to, to) {
            return Ok((connect(instead, options, |_| true).await?, None));
        }
        match self.parent.as_ref().filter(|parent| parent.serves(to)) {
            // Names are the parent's to resolve, and so to judge.
            Some(_) if to.host.parse().is_ok_and(|address| !(options.permits)(address)) => {
                Err(DialError::Forbidden)
            }
            Some(parent) => Ok((parent.connect(options).await?, Some(parent))),
            None => Ok((connect(to, options, &options.permits).await?, None)),
        }
    }
}

/// Connects to the very addresses that were judged, so a second lookup cannot swap them.
pub async fn connect(
    to: &Destination,
    options: &DialOptions,
    permits: impl Fn(IpAddr) -> bool,
) -> Result<Link, DialError> {
    let connecting = async {
        let found = tokio::net::lookup_host((to.host.as_str(), to.port)).await;
        let found = found.map_err(|error| DialError::Unresolved(to.clone(), error))?;
        let addresses: Vec<_> = found.filter(|found| permits(found.ip())).collect();
        if addresses.is_empty() {
            return Err(DialError::Forbidden);
        }
        let resolver = service_fn(move |_| ok::<_, io::Error>(addresses.clone().into_iter()));
        let mut connector = HttpConnector::new_with_resolver(resolver);
        connector.set_connection_attempt_delay(Some(ATTEMPT_DELAY));
        let connected = connector.oneshot(format!("http://{to}").parse()?).await;
        Ok(connected
            .map_err(|error| DialError::Unreachable(to.clone(), error.into()))?
            .into_inner())
    };
    let stream = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
    let stream = stream.map_err(|_| DialError::TimedOut)??;
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(options.ack_timeout).ok();
    Ok(Box::new(Socket::new(stream, options.idle_timeout)))
}

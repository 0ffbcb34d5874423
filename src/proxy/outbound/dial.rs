//! Opening a connection to a destination: directly, by `--connect-to`, or through a parent proxy.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use futures_util::future::select_ok;
use http::{HeaderMap, StatusCode};
use tokio::net::TcpStream;

use super::ParentProxy;
use crate::policy::Glob;
use crate::proxy::io::Socket;
use crate::proxy::tls::Verifier;
use crate::proxy::{Destination, Link};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The head start that each address of a name has on the next.
const STAGGER: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    #[error("the address is loopback, link-local or private (see access.private_destinations)")]
    Forbidden,
    #[error("cannot resolve {0}: {1}")]
    Unresolved(Destination, io::Error),
    #[error("cannot connect to {0}: {1}")]
    Unreachable(Destination, io::Error),
    #[error("too many connections to the clouds are open (see --max-connections)")]
    NoRoom,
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

/// The terms of one connection.
pub struct Way {
    pub verifier: Verifier,
    pub silence_limit: Duration,
    /// How long the peer may leave sent bytes unacknowledged. Only Linux keeps to it.
    pub unacknowledged_limit: Option<Duration>,
    /// Judges the addresses that a client chose, not those that the operator did.
    pub permits: Box<dyn Fn(IpAddr) -> bool + Send + Sync>,
}

pub struct Dialer {
    pub connect_to: Vec<ConnectTo>,
    pub parent: Option<ParentProxy>,
}

impl Dialer {
    /// A stream of bytes to the destination.
    pub async fn tunnel(&self, to: &Destination, way: &Way) -> Result<Link, DialError> {
        match self.first_hop(to, way).await? {
            (link, Some(parent)) => Ok(parent.tunnel(link, to).await?.0),
            (link, None) => Ok(link),
        }
    }

    /// A connection to the destination, or else to the parent proxy that is returned with it.
    pub async fn first_hop(
        &self,
        to: &Destination,
        way: &Way,
    ) -> Result<(Link, Option<&ParentProxy>), DialError> {
        let matches =
            |rule: &&ConnectTo| rule.hosts.matches(&to.host) || rule.hosts.matches(&to.to_string());
        if let Some(rule) = self.connect_to.iter().find(matches) {
            return Ok((connect(&rule.instead, way, |_| true).await?, None));
        }
        match self.parent.as_ref().filter(|parent| parent.serves(to)) {
            // Names are the parent's to resolve, and so to judge.
            Some(_) if to.host.parse().is_ok_and(|address| !(way.permits)(address)) => {
                Err(DialError::Forbidden)
            }
            Some(parent) => Ok((parent.connect(way).await?, Some(parent))),
            None => Ok((connect(to, way, &way.permits).await?, None)),
        }
    }
}

/// Connects to the very addresses that were judged, so a second lookup cannot swap them.
pub async fn connect(
    to: &Destination,
    way: &Way,
    permits: impl Fn(IpAddr) -> bool,
) -> Result<Link, DialError> {
    let connecting = async {
        let found = tokio::net::lookup_host((to.host.as_str(), to.port)).await;
        let found = found.map_err(|error| DialError::Unresolved(to.clone(), error))?;
        let addresses = alternate_families(found.filter(|found| permits(found.ip())).collect());
        if addresses.is_empty() {
            return Err(DialError::Forbidden);
        }
        let attempts = (0..).zip(addresses).map(|(place, address)| {
            Box::pin(async move {
                if place > 0 {
                    tokio::time::sleep(STAGGER * place).await;
                }
                TcpStream::connect(address).await
            })
        });
        let won = select_ok(attempts).await;
        Ok(won.map_err(|error| DialError::Unreachable(to.clone(), error))?.0)
    };
    let stream = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
    let stream = stream.map_err(|_| DialError::TimedOut)??;
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(way.unacknowledged_limit).ok();
    Ok(Box::new(Socket::new(stream, way.silence_limit)))
}

/// Keeps the resolver's order within IPv4 and IPv6, so that a broken family costs one stagger.
fn alternate_families(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let mut seen = [0, 0];
    let mut ranked = Vec::from_iter(addresses.into_iter().map(|address| {
        let rank = &mut seen[usize::from(address.is_ipv6())];
        *rank += 1;
        (*rank, address)
    }));
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

//! What the clients send, and what the origin answers.

use bytes::Bytes;
use http::Method;

use crate::peer::Peer;
use crate::{ec2, gke};

pub const CONNECTIONS: u64 = 32;
/// As long as a Google access token.
const TOKEN_BYTES: usize = 220;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Workload {
    /// No traffic: the memory after start-up
    Idle,
    /// Two reads of a 2 KB node pool to one update, which the cloud accepts and ignores
    Keepalive,
    /// As keepalive, but each update is new and each read after one shows a new state
    Changing,
    /// As keepalive, with a new connection for each request
    Newconn,
    /// As keepalive, over HTTP/2 on both sides
    Http2,
    /// As keepalive, in bypass mode
    Tunnel,
    /// As keepalive, at 1,000 requests a second
    Latency,
    /// As keepalive, but the update is a no-op, and is suppressed
    Suppressed,
    /// A 256 KB answer that nothing watches
    Large,
    /// A 256 KB list of node pools, one of which differs each time
    List,
    /// The same of EC2's instances, in XML
    XmlList,
    /// As keepalive, spread over 100,000 node pools
    Many,
    /// As keepalive, spread over 1,000,000 node pools
    Million,
}

pub struct Call {
    pub method: Method,
    pub path: String,
    pub body: Bytes,
}

impl Workload {
    pub fn suits(self, peer: Peer) -> bool {
        match self {
            _ if peer == Peer::Noopgate => true,
            Self::Changing | Self::Tunnel | Self::Suppressed | Self::Many | Self::Million => false,
            Self::Http2 => peer == Peer::Haproxy,
            Self::Latency => true,
            Self::XmlList => peer == Peer::Squid,
            Self::Idle | Self::Keepalive | Self::Newconn | Self::Large | Self::List => {
                peer != Peer::None
            }
        }
    }

    /// The default policy, but where a workload cannot do with it.
    pub fn policy(self) -> &'static str {
        match self {
            Self::Tunnel => "mode: bypass",
            // Pacing would leave the proxy idle, and proving would outlast the run.
            Self::Suppressed => "loops: { settle: 10ms, pace: { max_delay: 0s } }",
            _ => "extends: default",
        }
    }

    pub fn host(self) -> &'static str {
        if self == Self::XmlList { ec2::HOST } else { gke::HOST }
    }

    pub fn authorization(self) -> String {
        match self {
            Self::XmlList => ec2::AUTHORIZATION.into(),
            _ => format!("Bearer ya29.{}", "a".repeat(TOKEN_BYTES)),
        }
    }

    /// Of its requests' bodies.
    pub fn content_type(self) -> &'static str {
        if self == Self::XmlList { "application/x-www-form-urlencoded" } else { "application/json" }
    }

    pub fn pools(self) -> u64 {
        match self {
            Self::Many => 100_000,
            Self::Million => 1_000_000,
            _ => CONNECTIONS,
        }
    }

    /// A connection's call at its `step`. No two connections share a pool.
    pub fn call(self, connection: u64, step: u64) -> Call {
        let get = |path| Call { method: Method::GET, path, body: Bytes::new() };
        let pass = step / 3;
        let pool = gke::pool_path((pass * CONNECTIONS + connection) % self.pools());
        let revision = match self {
            Self::Large => return get(gke::SERVER_CONFIG.into()),
            Self::List => return get(gke::POOL_LIST.into()),
            Self::XmlList => {
                return Call { method: Method::POST, path: "/".into(), body: ec2::DESCRIBE.into() };
            }
            _ if step % 3 < 2 => return get(pool),
            Self::Suppressed => 0,
            Self::Changing => pass + 1,
            _ => 1,
        };
        Call { method: Method::PUT, path: pool, body: gke::update(revision).into() }
    }
}

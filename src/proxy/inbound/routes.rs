//! Tells a client which of its hosts pass unread. `noopgate doctor` asks this on the proxy's port.

use std::collections::BTreeSet;
use std::net::IpAddr;

use bytes::Bytes;
use http::{Response, Uri};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::dialect::{self, HostKind};
use crate::gate::Body;
use crate::model::Client;
use crate::proxy::Proxy;

/// Its query is a list of hosts, with commas between them.
pub const ROUTES_PATH: &str = "/noopgate/routes";

const REMEMBERED: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub struct Routes {
    /// Those of the hosts in the query that would be tunnelled.
    pub would_tunnel: BTreeSet<SmolStr>,
    /// The hosts to which this client lately opened a tunnel from this address, except token hosts.
    pub tunnelled: BTreeSet<SmolStr>,
}

/// A name alone is only a label, so the address is part of the key.
pub struct RecentTunnels(Cache<(IpAddr, SmolStr, SmolStr), ()>);

impl Default for RecentTunnels {
    fn default() -> Self {
        Self(Cache::new(REMEMBERED))
    }
}

impl RecentTunnels {
    pub fn note(&self, address: IpAddr, client: &Client, host: &SmolStr) {
        self.0.insert((address, client.name.clone(), host.clone()), ());
    }
}

pub fn answer(proxy: &Proxy, address: IpAddr, client: &Client, uri: &Uri) -> Response<Body> {
    let catalog = proxy.gate.catalog();
    let asked = uri.query().into_iter().flat_map(|hosts| hosts.split(','));
    let own = (proxy.recent_tunnels.0.iter())
        .filter(|((from, name, _), ())| *from == address && *name == client.name)
        .map(|((_, _, host), ())| host);
    let routes = Routes {
        would_tunnel: asked
            .filter(|it| !proxy.gate.intercepts(client, it))
            .map(Into::into)
            .collect(),
        tunnelled: own.filter(|it| dialect::of_host(it, &catalog).1 != HostKind::Token).collect(),
    };
    Response::new(Bytes::from(serde_json::to_vec(&routes).unwrap_or_default()).into())
}

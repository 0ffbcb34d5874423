//! Connections whose calls noopgate never sees: tunnels, and those of clients that distrust it.

use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use smol_str::SmolStr;

use super::Reporter;
use super::history::OTHER;
use crate::model::Time;

const MAX_HOSTS: usize = 200;
const MAX_CLIENTS: usize = 20;
/// A controller's backoff is rarely longer.
const DISTRUST_LASTS: Duration = Duration::from_mins(20);

#[derive(Default)]
pub(super) struct Connections {
    pub tunnels: Mutex<HashMap<SmolStr, u64>>,
    /// When each client last refused a certificate, and how many calls it had made by then.
    distrust: Mutex<HashMap<SmolStr, (Time, u64)>>,
}

impl Reporter {
    pub fn count_tunnel(&self, host: &str) {
        let mut tunnels = self.connections.tunnels.lock();
        let has_room = tunnels.len() < MAX_HOSTS || tunnels.contains_key(host);
        *tunnels.entry(if has_room { host } else { OTHER }.into()).or_default() += 1;
    }

    /// The client has broken off a handshake on seeing noopgate's certificate.
    pub fn note_distrust(&self, client: &SmolStr) {
        let (now, calls) = (self.clock.now(), self.metrics.calls.of_client(client));
        let mut distrust = self.connections.distrust.lock();
        distrust.retain(|_, (at, _)| now.since(*at) < DISTRUST_LASTS);
        if distrust.len() < MAX_CLIENTS || distrust.contains_key(client) {
            distrust.insert(client.clone(), (now, calls));
        }
    }

    /// The clients that lately refused the certificate, and have made no call since.
    pub fn distrusting_clients(&self) -> Vec<SmolStr> {
        let now = self.clock.now();
        let distrust = self.connections.distrust.lock().clone().into_iter();
        let lasting = distrust.filter(|(client, (at, calls))| {
            now.since(*at) < DISTRUST_LASTS && self.metrics.calls.of_client(client) <= *calls
        });
        let mut clients: Vec<_> = lasting.map(|(client, _)| client).collect();
        clients.sort();
        clients
    }
}

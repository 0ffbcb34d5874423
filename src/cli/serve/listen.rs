//! Binding the listeners.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, ensure};
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpSocket};

const ANY_PORT: &str = "127.0.0.1:0";
const BACKLOG: u32 = 4096;

pub async fn bind(address: Option<&str>, flag: &str) -> anyhow::Result<TcpListener> {
    let address = address.unwrap_or(ANY_PORT);
    let has_host = address.rsplit_once(':').is_some_and(|(host, _)| !host.is_empty());
    ensure!(has_host, "{flag} takes ADDR:PORT, such as 127.0.0.1:3128, not {address}");
    let listen = async {
        let found = tokio::net::lookup_host(address).await?.min_by_key(SocketAddr::is_ipv6);
        let found = found.ok_or(ErrorKind::AddrNotAvailable)?;
        // `[::]` stands for every address, also on a machine that has IPv6 turned off.
        match listen_on(found) {
            Err(error)
                if found.ip() == Ipv6Addr::UNSPECIFIED && error.kind() != ErrorKind::AddrInUse =>
            {
                listen_on((Ipv4Addr::UNSPECIFIED, found.port()).into())
            }
            listening => listening,
        }
    };
    listen.await.with_context(|| format!("cannot listen on {address} ({flag})"))
}

fn listen_on(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    if address.is_ipv6() {
        socket2::SockRef::from(&socket).set_only_v6(false)?;
    }
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// How a process on this machine reaches a listener.
pub fn local_url(mut address: SocketAddr, tls: bool) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("{}://{address}", if tls { "https" } else { "http" })
}

/// Leaves a quarter of the descriptors to the connections to the clouds, and to the store.
pub fn within_descriptor_limit(wanted: u64) -> usize {
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    wanted.min(descriptors / 4 * 3).try_into().unwrap_or(usize::MAX)
}

//! The webhook's socket, which only an API server may use.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use axum::Router;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::policy::access::Network;
use crate::proxy::{ListenerTls, is_loopback, serve_router_to};

pub struct WebhookListener {
    pub address: SocketAddr,
    pub cert: PathBuf,
    pub key: PathBuf,
    /// If set, a caller needs a certificate from this CA.
    pub client_ca: Option<PathBuf>,
    /// If there are any, a caller's address must be in one of them.
    pub sources: Vec<Network>,
}

impl WebhookListener {
    /// Serves in the background until `shutdown`, and returns the address that it bound.
    pub async fn start(
        self,
        router: Router,
        shutdown: &CancellationToken,
    ) -> anyhow::Result<SocketAddr> {
        let Self { address, cert, key, client_ca, sources } = self;
        // A forged review could spend an approval, or take the turn of every real rollout.
        ensure!(
            is_loopback(address) || client_ca.is_some() || !sources.is_empty(),
            "the webhook's address is not loopback, so anyone could send it a forged review. Give \
             --webhook-client-ca, or --webhook-allow-source with the API server's addresses"
        );
        let tls = ListenerTls::with_client_ca(&cert, &key, client_ca, shutdown)?;
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        let bound = listener.local_addr()?;
        tokio::spawn(serve_router_to(sources, listener, Some(tls), router, shutdown.clone()));
        Ok(bound)
    }
}

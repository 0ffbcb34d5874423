//! What noopgate does in a Kubernetes cluster: the admission webhook, the node watch and owners.

mod api;
mod check;
mod manifest;
mod nodes;
mod owners;
mod webhook;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use check::{Manifests, Objection};

use crate::gate::Gate;
use crate::proxy::{ListenerTls, serve_router};

/// What incidents and a policy's `overrides` call the Kubernetes API.
const PROVIDER: &str = "kubernetes";

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "Kubernetes")]
pub struct Args {
    /// Serve the admission webhook for Shoots and MachineDeployments here, at /validate
    #[arg(long, env = "NOOPGATE_WEBHOOK_LISTEN", value_name = "ADDR:PORT")]
    #[arg(requires_all = ["webhook_cert", "webhook_key"])]
    pub webhook_listen: Option<SocketAddr>,
    /// The webhook's certificate chain
    #[arg(long, env = "NOOPGATE_WEBHOOK_CERT", value_name = "PEM")]
    pub webhook_cert: Option<PathBuf>,
    /// The webhook's private key
    #[arg(long, env = "NOOPGATE_WEBHOOK_KEY", value_name = "PEM")]
    pub webhook_key: Option<PathBuf>,
    /// Raise an incident for each node that stays unreachable
    #[arg(long, env = "NOOPGATE_WATCH_NODES")]
    pub watch_nodes: bool,
    /// Name the Crossplane resource behind each incident, by its external name
    #[arg(long, env = "NOOPGATE_FIND_OWNERS")]
    pub find_owners: bool,
    /// The cluster to use [default: $KUBECONFIG, ~/.kube/config or the pod's service account]
    #[arg(long, env = "NOOPGATE_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

/// Starts what the flags ask for, in the background.
pub async fn start(args: Args, gate: Arc<Gate>, shutdown: CancellationToken) -> anyhow::Result<()> {
    if args.webhook_listen.is_none() && !args.watch_nodes && !args.find_owners {
        return Ok(());
    }
    let api = api::KubeApi::connect(args.kubeconfig.as_deref()).await;
    let api = api.context("cannot reach Kubernetes")?;
    if let (Some(address), Some(cert), Some(key)) =
        (args.webhook_listen, args.webhook_cert, args.webhook_key)
    {
        let tls = ListenerTls::from_files(&cert, &key, &shutdown)?;
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        let router = webhook::router(gate.clone(), api.clone());
        tokio::spawn(serve_router(listener, Some(tls), router, shutdown.clone()));
    }
    if args.watch_nodes {
        let watch = nodes::watch(gate.clone(), api.clone());
        tokio::spawn(shutdown.clone().run_until_cancelled_owned(watch));
    }
    if args.find_owners {
        tokio::spawn(shutdown.run_until_cancelled_owned(owners::find(gate, api)));
    }
    Ok(())
}

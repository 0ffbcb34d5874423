//! What noopgate does in a Kubernetes cluster: the admission webhook, the node watch and owners.

use std::net::SocketAddr;
use std::path::PathBuf;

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

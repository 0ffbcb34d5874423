//! The flags with which `serve` and `run` work in a Kubernetes cluster.

use std::net::SocketAddr;
use std::path::PathBuf;

use crate::kubernetes::{Settings, WebhookListener};
use crate::policy::access::Network;

#[derive(clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "Kubernetes")]
pub struct ClusterFlags {
    /// Serve the admission webhook for Shoots and MachineDeployments here, at /validate
    #[arg(long, env = "NOOPGATE_WEBHOOK_LISTEN", value_name = "ADDR:PORT")]
    #[arg(requires_all = ["webhook_cert", "webhook_key"])]
    webhook_listen: Option<SocketAddr>,
    /// The webhook's certificate chain
    #[arg(long, env = "NOOPGATE_WEBHOOK_CERT", value_name = "PEM")]
    webhook_cert: Option<PathBuf>,
    /// The webhook's private key
    #[arg(long, env = "NOOPGATE_WEBHOOK_KEY", value_name = "PEM")]
    webhook_key: Option<PathBuf>,
    /// Take reviews only from a caller with a client certificate from this CA
    #[arg(long, env = "NOOPGATE_WEBHOOK_CLIENT_CA", value_name = "PEM")]
    webhook_client_ca: Option<PathBuf>,
    /// Take reviews only from this range. Off loopback, the webhook needs this or a client CA
    #[arg(long, env = "NOOPGATE_WEBHOOK_ALLOW_SOURCE", value_name = "CIDR", value_delimiter = ',')]
    webhook_allow_source: Vec<Network>,
    /// Raise an incident for each node that stays unreachable
    #[arg(long, env = "NOOPGATE_WATCH_NODES")]
    watch_nodes: bool,
    /// Name the object behind each incident and its field, and report the objects that loop
    #[arg(long, env = "NOOPGATE_FIND_OWNERS")]
    find_owners: bool,
    /// Post each loop's cause as an Event on its object and on its claim
    #[arg(long, env = "NOOPGATE_POST_EVENTS", requires = "find_owners")]
    post_events: bool,
    /// The cluster to use [default: $KUBECONFIG, ~/.kube/config or the pod's service account]
    #[arg(long, env = "NOOPGATE_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl From<ClusterFlags> for Settings {
    fn from(flags: ClusterFlags) -> Self {
        let ClusterFlags { watch_nodes, find_owners, post_events, kubeconfig, .. } = flags;
        let (client_ca, sources) = (flags.webhook_client_ca, flags.webhook_allow_source);
        let webhook = (flags.webhook_listen.zip(flags.webhook_cert).zip(flags.webhook_key)).map(
            |((address, cert), key)| WebhookListener { address, cert, key, client_ca, sources },
        );
        Self { webhook, watch_nodes, find_owners, post_events, kubeconfig }
    }
}

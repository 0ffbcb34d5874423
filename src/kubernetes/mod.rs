//! What noopgate does in a Kubernetes cluster: scans, owners, the webhook and the node watch.

mod api;
mod check;
mod discovery;
mod files;
mod json;
mod manifest;
mod names;
mod nodes;
mod object;
mod owners;
pub mod scan;
pub mod webhook;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use tokio_util::sync::CancellationToken;

pub use check::{Manifests, Objection};
pub use webhook::WebhookListener;

use crate::gate::Gate;

/// What incidents and a policy's `overrides` call the Kubernetes API.
const PROVIDER: &str = "kubernetes";

/// Which parts to run, and in which cluster.
pub struct Settings {
    pub webhook: Option<WebhookListener>,
    pub watch_nodes: bool,
    pub find_owners: bool,
    pub post_events: bool,
    pub kubeconfig: Option<PathBuf>,
}

/// Starts what the settings ask for, in the background.
pub async fn start(
    settings: Settings,
    gate: Arc<Gate>,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    if settings.webhook.is_none() && !settings.watch_nodes && !settings.find_owners {
        return Ok(());
    }
    let api = api::KubeApi::connect(settings.kubeconfig.as_deref()).await;
    let api = api.context("cannot reach Kubernetes")?;
    if let Some(listener) = settings.webhook {
        listener.start(webhook::router(gate.clone(), api.0.clone()), &shutdown).await?;
    }
    if settings.watch_nodes {
        let watch = nodes::watch(gate.clone(), api.clone());
        tokio::spawn(shutdown.clone().run_until_cancelled_owned(watch));
    }
    if settings.find_owners {
        tokio::spawn(shutdown.run_until_cancelled_owned(owners::find(
            gate,
            api,
            settings.post_events,
        )));
    }
    Ok(())
}

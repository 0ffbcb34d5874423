//! A GKE cluster with any pool that is asked for, and controllers that loop on them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::desk::Desk;
use crate::support::{Cloud, Reply, answer, ok, request};

const CLUSTER: &str = "projects/p/locations/l/clusters/c";

/// The cloud spells it in capitals, so it can be proven to change nothing.
pub const PROVABLE: &str = r#"{"imageType": "cos_containerd"}"#;
/// The cloud resolves the alias.
pub const UNPROVABLE: &str = r#"{"nodeVersion": "latest"}"#;
pub const REJECTED: &str = r#"{"imageType": "windows_95"}"#;

/// A pool named `NAME.TAG.VALUE` has that label.
pub struct Pools {
    cloud: Cloud,
    calls: Arc<AtomicU64>,
}

pub fn pool_id(name: &str) -> String {
    format!("gcp/container/{CLUSTER}/nodePools/{name}")
}

impl Pools {
    pub fn new() -> Self {
        Self::answering_after(Duration::ZERO)
    }

    pub fn answering_after(latency: Duration) -> Self {
        let calls = Arc::new(AtomicU64::new(0));
        let counted = calls.clone();
        let cloud = Cloud::slow(move |request| {
            let number = counted.fetch_add(1, Ordering::Relaxed);
            let name = request.uri().path().rsplit('/').next().unwrap();
            let labels = match name.split('.').collect::<Vec<_>>()[..] {
                [_, tag, value] => json!({ tag: value }),
                _ => json!({}),
            };
            let response = match request.method().as_str() {
                "GET" => ok(json!({
                    "name": name,
                    "status": "RUNNING",
                    "version": "1.30.5-gke.100",
                    "initialNodeCount": 3,
                    "config": {"imageType": "COS_CONTAINERD", "resourceLabels": labels},
                })),
                _ if request.body() == REJECTED => answer(
                    400,
                    json!({"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "No."}}),
                ),
                _ => ok(json!({"name": format!("operation-{number}"), "status": "DONE"})),
            };
            async move {
                if !latency.is_zero() {
                    tokio::time::sleep(latency).await;
                }
                Ok(response)
            }
        });
        Self { cloud, calls }
    }

    /// The calls that have reached the cloud.
    pub fn calls(&self) -> u64 {
        self.calls.load(Ordering::Relaxed)
    }

    pub async fn call(
        &self,
        desk: &Desk,
        client: &str,
        method: &str,
        pool: &str,
        body: &str,
    ) -> Reply {
        let url = format!("https://container.googleapis.com/v1/{CLUSTER}/nodePools/{pool}");
        desk.rig.send(client, request(&format!("{method} {url}"), body), &self.cloud).await
    }

    /// A read, and then a write.
    pub async fn pass(&self, desk: &Desk, client: &str, pool: &str, body: &str) {
        self.call(desk, client, "GET", pool, "").await;
        self.call(desk, client, "PUT", pool, body).await;
    }
}

//! A noopgate process, an origin behind it and clients in front of it.

mod client;
mod origin;
mod process;

use std::time::Duration;

pub use client::{Caller, Protocol, ec2, get, read_head, read_to_end, request, tls};
pub use origin::{Body, Origin, channel, full};
pub use process::{Noopgate, Setup, finish};

pub const GKE: &str = "container.googleapis.com";
pub const EC2: &str = "ec2.us-east-1.amazonaws.com";
pub const DROPLETS: &str = "api.digitalocean.com";
/// A token host, which is never intercepted.
pub const TOKENS: &str = "oauth2.googleapis.com";
pub const POOL: &str = "/v1/projects/p/locations/europe-west3-a/clusters/c/nodePools/web";

/// Only ends a test that would otherwise hang.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for another process to get somewhere.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, waiting).await.is_ok(), "never happened: {what}");
}

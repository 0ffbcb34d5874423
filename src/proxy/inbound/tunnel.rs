//! Bytes passed on unread.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, split};

use super::{CloseReason, Downstream};
use crate::proxy::Link;
use crate::proxy::io::poll_chunk;

/// A tunnel does not show where its calls end. It is taken to be between two when the cloud spoke
/// last and then nothing moved for a while. A new policy must apply soon; a drain can wait longer.
const POLICY_QUIET: Duration = Duration::from_millis(250);
const POLICY_TIMEOUT: Duration = Duration::from_secs(5);
const DRAIN_QUIET: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Traffic {
    chunks: AtomicU64,
    awaits_cloud: AtomicBool,
}

pub async fn serve(downstream: Downstream, client: Link, cloud: Link) {
    downstream.proxy.metrics.tunnels.inc();
    downstream.proxy.gate.services.reporter.count_tunnel(&downstream.to.host);
    let traffic = Traffic::default();
    let ((from_client, to_client), (from_cloud, to_cloud)) = (split(client), split(cloud));
    let both_ways = async {
        tokio::try_join!(
            pump(from_client, to_cloud, || traffic.note(true)),
            pump(from_cloud, to_client, || traffic.note(false)),
        )
    };
    let wind_down = async {
        match downstream.should_close(|| downstream.is_still_tunnelled()).await {
            CloseReason::PolicyChanged => {
                tokio::time::timeout(POLICY_TIMEOUT, traffic.quiet_for(POLICY_QUIET)).await.ok();
            }
            CloseReason::Draining => traffic.quiet_for(DRAIN_QUIET).await,
        }
    };
    tokio::select! {
        _ = both_ways => {}
        () = wind_down => {}
    }
}

/// Copies one direction, and passes its end on while the other goes on.
async fn pump(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    moved: impl Fn(),
) -> io::Result<()> {
    loop {
        let chunk = poll_fn(|cx| poll_chunk(&mut from, cx)).await?;
        if chunk.is_empty() {
            return to.shutdown().await;
        }
        to.write_all(&chunk).await?;
        to.flush().await?;
        moved();
    }
}

impl Traffic {
    fn note(&self, towards_cloud: bool) {
        self.chunks.fetch_add(1, Relaxed);
        self.awaits_cloud.store(towards_cloud, Relaxed);
    }

    async fn quiet_for(&self, length: Duration) {
        loop {
            let before = self.chunks.load(Relaxed);
            tokio::time::sleep(length).await;
            if self.chunks.load(Relaxed) == before && !self.awaits_cloud.load(Relaxed) {
                return;
            }
        }
    }
}

//! What the reporter does in the background.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Reporter;
use super::notify::Notifier;
use crate::policy::Policy;
use crate::store::StoreError;

pub(super) const TICK: Duration = Duration::from_secs(1);
const SAVE_HISTORY: Duration = Duration::from_secs(5);
const BOUND_HISTORY: Duration = Duration::from_mins(5);
const RETIRE_LABELS: Duration = Duration::from_hours(1);

impl Reporter {
    /// Resolves quiet incidents, keeps in step with the store, and notifies, until shutdown.
    pub async fn run(
        &self,
        policy: impl Fn() -> Arc<Policy> + Send + Sync,
        shutdown: CancellationToken,
    ) {
        let incidents = async {
            while pause(TICK, &shutdown).await {
                log_failure(self.table.save(&self.store).await);
                if self.store.is_shared() {
                    log_failure(self.load().await);
                }
                self.table.sweep(self.clock.now());
            }
        };
        let history = async {
            while pause(SAVE_HISTORY, &shutdown).await {
                log_failure(self.history.save(self.clock.now()).await);
                self.history.track_only(|| self.table.all());
            }
        };
        let size = async {
            while pause(BOUND_HISTORY, &shutdown).await {
                log_failure(self.history.drop_excess().await);
            }
        };
        let labels = async {
            while pause(RETIRE_LABELS, &shutdown).await {
                self.metrics.calls.retire_idle();
            }
        };
        let notifications = Notifier::new(self).run(policy, &shutdown);
        tokio::join!(incidents, history, size, labels, notifications);
    }

    /// Hands the store all that it lacks, and the collector the last spans. For a process's end.
    pub async fn flush(&self) {
        log_failure(self.table.save(&self.store).await);
        log_failure(self.history.save(self.clock.now()).await);
        if let Some(tracer) = self.tracer.get().cloned() {
            _ = tokio::task::spawn_blocking(move || tracer.close()).await;
        }
    }

    /// Puts the incidents on disk at once, for a change that a person has just made.
    pub async fn save_incidents(&self) {
        log_failure(self.table.save(&self.store).await);
        self.store.flush().await;
    }

    pub(super) async fn load(&self) -> Result<(), StoreError> {
        self.table.load(&self.store).await?;
        self.silences.load(&self.store).await
    }
}

/// False if shutdown came first.
pub(super) async fn pause(length: Duration, shutdown: &CancellationToken) -> bool {
    shutdown.run_until_cancelled(tokio::time::sleep(length)).await.is_some()
}

/// The store reports its own outages, and what it refused is offered again.
pub(super) fn log_failure(exchange: Result<(), StoreError>) {
    if let Err(error) = exchange {
        tracing::debug!(%error, "reports are out of step with the store");
    }
}

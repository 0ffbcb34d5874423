//! Real gates, each with its own clock and its own way to the one Valkey.

use std::sync::Arc;
use std::time::Duration;

use noopgate::model::Clock;
use noopgate::store::{Merger, Settings, Store};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{Rig, START};
use crate::valkey::Valkey;

/// Each replica's clock is this far ahead of the one before.
const SKEW: Duration = Duration::from_millis(300);

pub struct Replicas {
    pub clock: Clock,
    pub valkey: Valkey,
    policy: &'static str,
    mergers: &'static [Merger],
    state_dirs: Vec<TempDir>,
    running: Vec<Option<(Rig, AbortOnDropHandle<()>)>>,
}

impl Replicas {
    pub async fn start(count: usize, policy: &'static str, mergers: &'static [Merger]) -> Self {
        let clock = Clock::starting_at(START);
        let state_dirs = (0..count).map(|_| TempDir::new().unwrap()).collect();
        let (valkey, running) = (Valkey::new(clock.clone()), (0..count).map(|_| None).collect());
        let mut replicas = Self { clock, valkey, policy, mergers, state_dirs, running };
        for index in 0..count {
            replicas.restart(index).await;
        }
        replicas
    }

    pub fn count(&self) -> usize {
        self.running.len()
    }

    pub fn get(&self, index: usize) -> &Rig {
        &self.running[index].as_ref().expect("it is running").0
    }

    /// Kills the replica, unless it has been stopped, and starts it again.
    pub async fn restart(&mut self, index: usize) {
        self.running[index] = None;
        let settings = Settings { mergers: self.mergers, ..self.valkey.settings(index) };
        let clock = Clock::starting_at(self.clock.now() + SKEW * index as u32);
        let store = Store::connect(settings, self.state_dirs[index].path(), clock.clone()).await;
        let rig = Rig::on_store(self.policy, clock, store.unwrap()).await;
        let gate = Arc::clone(&rig.gate);
        let timers = tokio::spawn(async move { gate.run(CancellationToken::new()).await });
        self.running[index] = Some((rig, AbortOnDropHandle::new(timers)));
    }
}

impl Drop for Replicas {
    fn drop(&mut self) {
        self.valkey.change(|server| server.is_up = false);
    }
}

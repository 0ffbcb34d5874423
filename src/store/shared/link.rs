//! The connections to Valkey, and the lease that depends on them.
//!
//! While a replica's lease is live, the others may trust that it records every call. So a call
//! that cannot be recorded stops the renewals, and waits for the lease to end before it goes on.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, RedisError};
use tokio::time::Instant;

use crate::store::StoreError;

pub const LEASE: Duration = Duration::from_secs(2);

/// Valkey 9.1 tears a large message that is published on the connection that subscribes to it, so
/// there are two.
#[derive(Clone)]
pub struct Connections {
    pub commands: MultiplexedConnection,
    pub subscription: MultiplexedConnection,
}

pub struct Link {
    state: Mutex<State>,
    is_full: AtomicBool,
}

struct State {
    connections: Option<Connections>,
    /// The latest end that was ever asked for, whether or not the request arrived.
    lease_ends: Instant,
}

pub fn is_out_of_memory(error: &RedisError) -> bool {
    // Redis 6 wraps a script's error in one of its own.
    error.code() == Some("OOM") || error.detail().is_some_and(|text| text.contains("-OOM "))
}

impl Link {
    pub fn down() -> Self {
        let state = Mutex::new(State { connections: None, lease_ends: Instant::now() });
        Self { state, is_full: AtomicBool::new(false) }
    }

    pub fn is_up(&self) -> bool {
        self.state.lock().connections.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    pub fn set_full(&self, is_full: bool) {
        match (self.is_full.swap(is_full, Relaxed), is_full) {
            (false, true) => tracing::error!(
                "the shared store is full: forwarding writes; holds still work. Raise its maxmemory"
            ),
            (true, false) => tracing::info!("the shared store has room again"),
            _ => {}
        }
    }

    pub fn connect(&self, connections: Connections) {
        self.state.lock().connections = Some(connections);
    }

    /// Notes that the lease is about to be renewed, and gives its new end. `None` once disconnected.
    pub fn extend_lease(&self) -> Option<Instant> {
        let mut state = self.state.lock();
        state.connections.as_ref()?;
        state.lease_ends = Instant::now() + LEASE;
        Some(state.lease_ends)
    }

    pub async fn call<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        self.send(command, |it| &it.commands).await
    }

    /// Its answer follows all that was published before it.
    pub async fn ping_subscription(&self) -> Result<(), StoreError> {
        self.send(&redis::cmd("PING"), |it| &it.subscription).await
    }

    async fn send<T: FromRedisValue>(
        &self,
        command: &Cmd,
        pick: fn(&Connections) -> &MultiplexedConnection,
    ) -> Result<T, StoreError> {
        let connection = self.state.lock().connections.as_ref().map(pick).cloned();
        let Some(mut connection) = connection else {
            return Err(self.disconnect("it is down").await);
        };
        match command.query_async(&mut connection).await {
            Ok(reply) => Ok(reply),
            // The script that failed has ended the lease, and has told the others.
            Err(error) if is_out_of_memory(&error) => {
                self.set_full(true);
                Err(StoreError::Full)
            }
            Err(error) => Err(self.disconnect(error).await),
        }
    }

    /// Drops the connections, and returns once the lease has ended.
    pub async fn disconnect(&self, cause: impl Display) -> StoreError {
        let (was_up, lease_ends) = {
            let mut state = self.state.lock();
            (state.connections.take().is_some(), state.lease_ends)
        };
        if was_up {
            tracing::error!(%cause, "lost the shared store: forwarding writes; known holds stay");
        }
        if Instant::now() < lease_ends {
            tokio::time::sleep_until(lease_ends).await;
        }
        StoreError::Unreachable
    }

    /// Drops the connections of a replica that has given its lease back.
    pub fn close(&self) {
        *self.state.lock() = State { connections: None, lease_ends: Instant::now() };
    }
}

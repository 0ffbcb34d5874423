//! The connection to Valkey, and the lease that depends on it.
//!
//! While a replica's lease is live, the others may trust that it records every call. So a call
//! that cannot be recorded stops the renewals, and waits for the lease to end before it goes on.

use std::fmt::Display;
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue};
use tokio::time::Instant;

use crate::store::StoreError;

pub const LEASE: Duration = Duration::from_secs(2);

pub struct Link(Mutex<State>);

struct State {
    connection: Option<MultiplexedConnection>,
    /// The latest end that was ever asked for, whether or not the request arrived.
    lease_ends: Instant,
}

impl Link {
    pub fn down() -> Self {
        Self(Mutex::new(State { connection: None, lease_ends: Instant::now() }))
    }

    pub fn is_up(&self) -> bool {
        self.0.lock().connection.is_some()
    }

    pub fn connect(&self, connection: MultiplexedConnection) {
        self.0.lock().connection = Some(connection);
    }

    /// Notes that the lease is about to be renewed, and gives its new end. `None` once disconnected.
    pub fn extend_lease(&self) -> Option<Instant> {
        let mut state = self.0.lock();
        state.connection.as_ref()?;
        state.lease_ends = Instant::now() + LEASE;
        Some(state.lease_ends)
    }

    pub async fn call<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        let connection = self.0.lock().connection.clone();
        let Some(mut connection) = connection else {
            return Err(self.disconnect("it is down").await);
        };
        match command.query_async(&mut connection).await {
            Ok(reply) => Ok(reply),
            Err(error) => Err(self.disconnect(error).await),
        }
    }

    /// Drops the connection, and returns once the lease has ended.
    pub async fn disconnect(&self, cause: impl Display) -> StoreError {
        let (was_up, lease_ends) = {
            let mut state = self.0.lock();
            (state.connection.take().is_some(), state.lease_ends)
        };
        if was_up {
            tracing::error!(%cause, "lost the shared store: forwarding writes; known holds stay");
        }
        if Instant::now() < lease_ends {
            tokio::time::sleep_until(lease_ends).await;
        }
        StoreError::Unreachable
    }

    /// Drops the connection of a replica that has given its lease back.
    pub fn close(&self) {
        *self.0.lock() = State { connection: None, lease_ends: Instant::now() };
    }
}

//! A replica's life among the others: it joins, renews its lease, reconnects, and leaves.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use redis::aio::MultiplexedConnection as Connection;
use redis::{RedisError, Script};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Replica;
use super::identity::Identity;
use super::layout::{LEASES, META, NOTES, RENEW, cbor};
use super::link::{LEASE, is_out_of_memory};
use super::peers::DEAD_AFTER;
use crate::store::StoreError;
use crate::store::record::FORMAT;

const RENEW_EVERY: Duration = Duration::from_millis(250);

pub struct Membership {
    replica: Arc<Replica>,
    identity: Identity,
    renew: Script,
    session: Option<Session>,
    /// No call has been served yet, so a missing lease is no sign of a loss.
    is_joining: bool,
    known_loss_ms: i64,
    /// Valkey may have lost any durable record.
    needs_full_sync: bool,
    last_failure: String,
}

struct Session {
    valkey: Connection,
    /// At this instant, Valkey's clock showed at least this many milliseconds.
    server_time: (Instant, i64),
}

impl Membership {
    /// A store that cannot be reached is no reason not to serve. One that refuses us is.
    pub async fn join(replica: Arc<Replica>, identity: Identity) -> anyhow::Result<Self> {
        let mut membership = Self {
            replica,
            identity,
            renew: Script::new(RENEW),
            session: None,
            is_joining: true,
            known_loss_ms: 0,
            needs_full_sync: false,
            last_failure: String::new(),
        };
        match membership.heartbeat().await {
            Err(error) if !is_transient(&error) => return Err(error),
            heartbeat => membership.log_and_disconnect(heartbeat, false).await,
        }
        membership.is_joining = false;
        Ok(membership)
    }

    pub async fn run(mut self, closing: CancellationToken) {
        while closing.run_until_cancelled(tokio::time::sleep(RENEW_EVERY)).await.is_some() {
            let had_session = self.session.is_some();
            let heartbeat = self.heartbeat().await;
            self.log_and_disconnect(heartbeat, had_session).await;
        }
        if let Err(error) = self.leave().await {
            tracing::warn!(%error, "could not give the lease back: the others pause suppression");
        }
        self.replica.link.close();
    }

    async fn heartbeat(&mut self) -> anyhow::Result<()> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => self.open_session().await?,
        };
        self.replica.share_evictions(&mut session.valkey).await?;
        // The others take a live lease to mean that they have heard all, so this comes first.
        let Replica { memory, link, .. } = &*self.replica;
        let mut unshared = memory.changes.take(true);
        if std::mem::take(&mut self.needs_full_sync) {
            unshared = memory.durable_addresses();
        }
        self.replica.sync(&unshared, &mut session.valkey).await?;
        self.identity.save_once();
        link.ping_subscription().await?;
        match self.renew(&mut session).await {
            Err(error) if error.downcast_ref().is_some_and(is_out_of_memory) => {
                self.replica.link.set_full(true);
                self.replica.has_loss.store(true, Relaxed);
            }
            renewed => renewed.inspect(|()| self.replica.link.set_full(false))?,
        }
        self.session = Some(session);
        Ok(())
    }

    /// Logs each change of state once. The link logs the end of a session.
    async fn log_and_disconnect(&mut self, heartbeat: anyhow::Result<()>, had_session: bool) {
        let address = self.replica.endpoint.address();
        let failure = heartbeat.err().map(|error| error.to_string()).unwrap_or_default();
        if !failure.is_empty() {
            self.replica.link.disconnect(&failure).await;
            if !had_session && failure != self.last_failure {
                tracing::warn!(%address, cause = failure, "no shared store: forwarding writes");
            }
        } else if self.is_joining || !self.last_failure.is_empty() {
            tracing::info!(%address, replica = self.identity.id, "connected to the shared store");
        }
        self.last_failure = failure;
    }

    async fn open_session(&mut self) -> anyhow::Result<Session> {
        let connections = self.replica.connect().await?;
        let mut valkey = connections.commands.clone();
        let (seconds, micros): (i64, i64) = redis::cmd("TIME").query_async(&mut valkey).await?;
        self.needs_full_sync = true;
        self.replica.peers.expect_the_same();
        // The old lease has ended, but the clock of a server that has taken over may disagree.
        self.replica.has_loss.fetch_or(!self.is_joining, Relaxed);
        self.replica.link.connect(connections);
        self.replica.is_loaded.store(true, Relaxed);
        Ok(Session { valkey, server_time: (Instant::now(), seconds * 1000 + micros / 1000) })
    }

    async fn renew(&mut self, session: &mut Session) -> anyhow::Result<()> {
        let Replica { link, memory, peers, .. } = &*self.replica;
        let lease_ends = link.extend_lease().context("a call to it failed")?;
        let asked = lease_ends - LEASE;
        // The end is fixed here, so that a renewal that arrives late cannot stretch the lease.
        let (then, then_ms) = session.server_time;
        let asked_ms = then_ms + millis(asked - then);
        let note = peers.own_note((memory.clock.now().0 / 1_000_000).cast_signed() - asked_ms);

        let mut renew = self.renew.key(&[META, LEASES, NOTES]);
        renew.arg(&self.identity.id).arg(asked_ms + millis(LEASE)).arg(cbor(&note));
        renew.arg(self.is_joining).arg(self.replica.has_loss.swap(false, Relaxed));
        renew.arg(millis(DEAD_AFTER)).arg(FORMAT).arg(self.identity.predecessor(asked));
        let (server_ms, loss_ms, replicas, ran_out): (i64, i64, Vec<_>, bool) =
            renew.invoke_async(&mut session.valkey).await?;
        session.server_time = (Instant::now(), server_ms);

        if std::mem::replace(&mut self.known_loss_ms, loss_ms) != loss_ms {
            // Any loss but the one that a new replica finds has only just happened.
            let age_ms = if self.is_joining { (server_ms - loss_ms).max(0) } else { 0 };
            let age = Duration::from_millis(age_ms.cast_unsigned());
            memory.forgotten.mark_everything(memory.clock.now() - age);
            self.needs_full_sync = true;
        }
        if ran_out {
            peers.expect_the_same();
        }
        peers.update((&self.identity.id, &note), &replicas, asked, server_ms);
        Ok(())
    }

    async fn leave(&mut self) -> anyhow::Result<()> {
        let Some(Session { mut valkey, .. }) = self.session.take() else { return Ok(()) };
        if !self.replica.link.is_up() {
            return Ok(());
        }
        self.replica.share_evictions(&mut valkey).await?;
        self.replica.sync(&self.replica.memory.changes.take(true), &mut valkey).await?;
        Ok(redis::pipe()
            .zrem(LEASES, &self.identity.id)
            .hdel(NOTES, &self.identity.id)
            .exec_async(&mut valkey)
            .await?)
    }
}

/// Whether waiting could help, as opposed to a wrong password, certificate or version.
fn is_transient(error: &anyhow::Error) -> bool {
    error.is::<StoreError>()
        || error.downcast_ref::<RedisError>().is_some_and(|error| {
            let is_busy = matches!(error.code(), Some("LOADING" | "BUSY" | "READONLY" | "OOM"));
            is_busy || (error.is_io_error() && io_kind(error) != Some(io::ErrorKind::InvalidData))
        })
}

/// rustls reports a failed handshake as invalid data.
fn io_kind(error: &RedisError) -> Option<io::ErrorKind> {
    let cause = error.source()?.downcast_ref::<Arc<dyn Error + Send + Sync>>()?;
    Some(cause.downcast_ref::<io::Error>()?.kind())
}

fn millis(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

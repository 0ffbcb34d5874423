//! Replicas on Valkey or Redis.
//!
//! Each replica mirrors every record in its memory. An update is a compare-and-set that also
//! publishes the new record. Without Valkey, a durable record is changed in memory alone, and is
//! merged with Valkey's copy later.

mod endpoint;
mod identity;
mod import;
mod layout;
mod link;
mod membership;
mod mirror;
mod peers;

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::anyhow;
use endpoint::Endpoint;
use identity::Identity;
use import::import_journal;
use layout::Layout;
use link::Link;
use membership::Membership;
pub(super) use peers::KEY_TOPIC;
use peers::Peers;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::memory::{Changes, Memory};
use super::record::{AnyRecord, NEVER, Row};
use super::{FILE_NAME, Record, Settings, StoreError};
use crate::model::{Clock, Time};

/// Each lost race was won by another replica, so this many in a row mean that something is wrong.
const MAX_TRIES: usize = 200;

const LOCKS: usize = 256;

pub(super) struct Shared {
    pub replica: Arc<Replica>,
    /// Updates of one id take turns here, so that only replicas race in Valkey.
    locks: [Mutex<()>; LOCKS],
    closing: CancellationToken,
    membership: Mutex<Option<AbortOnDropHandle<()>>>,
}

pub(super) struct Replica {
    pub memory: Arc<Memory>,
    pub peers: Arc<Peers>,
    endpoint: Endpoint,
    layout: Layout,
    link: Link,
    /// Memory has had all that Valkey had, at least once.
    is_loaded: AtomicBool,
    /// The others have yet to hear that calls passed this replica unseen.
    has_loss: AtomicBool,
}

impl Shared {
    pub async fn connect(
        url: &str,
        settings: &Settings,
        state_dir: &Path,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let endpoint = Endpoint::new(url, settings)?;
        let identity = Identity::new(state_dir)?;
        let changes =
            Changes::Unshared { durable: Default::default(), evicted: Default::default() };
        let mut memory = Memory::new(clock, settings.cap(), changes);
        memory.mergers = settings.mergers;
        import_journal(&state_dir.join(FILE_NAME), identity.last_joined(), &memory);
        let replica = Arc::new(Replica {
            memory: Arc::new(memory),
            peers: Arc::default(),
            layout: Layout::new(endpoint.database(), &identity.id),
            endpoint,
            link: Link::down(),
            is_loaded: AtomicBool::new(false),
            has_loss: AtomicBool::new(false),
        });
        let membership = Membership::join(replica.clone(), identity).await.map_err(|error| {
            anyhow!("cannot use the store at {}: {error}", replica.endpoint.address())
        })?;
        let closing = CancellationToken::new();
        let running = AbortOnDropHandle::new(tokio::spawn(membership.run(closing.clone())));
        let locks = [const { Mutex::const_new(()) }; LOCKS];
        Ok(Self { replica, locks, closing, membership: Mutex::new(Some(running)) })
    }

    pub fn is_available(&self) -> bool {
        self.replica.link.is_up() && !self.replica.link.is_full()
    }

    pub fn is_trusted(&self) -> bool {
        self.is_available() && self.replica.peers.are_trusted()
    }

    pub fn is_loaded(&self) -> bool {
        self.replica.is_loaded.load(Relaxed)
    }

    pub fn is_partitioned(&self) -> bool {
        let Replica { link, peers, .. } = &*self.replica;
        // A full server renews no lease, but still shares the durable records.
        !self.is_loaded() || (peers.is_any_missing() && !(link.is_up() && link.is_full()))
    }

    pub fn report_loss(&self) {
        self.replica.has_loss.store(true, Relaxed);
    }

    pub async fn catch_up(&self) -> bool {
        self.replica.link.ping_subscription().await.is_ok()
    }

    pub async fn update<R: Record, T>(
        &self,
        id: &str,
        mut step: impl FnMut(&mut R) -> T + Send,
    ) -> Result<T, StoreError> {
        let change = |record: &mut R| {
            let result = step(record);
            Ok((result, record.expires_at().unwrap_or(NEVER), record.encode()?))
        };
        let updated = self.compare_and_set(id, change).await;
        self.or_locally::<R, T>(updated, |memory| memory.update(id, step))
    }

    pub async fn remove<R: Record>(&self, id: &str) -> Result<(), StoreError> {
        let removed = self.compare_and_set(id, |_: &mut R| Ok(((), Time(0), Vec::new()))).await;
        self.or_locally::<R, ()>(removed, |memory| memory.remove::<R>(id))
    }

    pub async fn close(&self) {
        self.closing.cancel();
        if let Some(running) = self.membership.lock().await.take()
            && let Err(error) = running.await
        {
            tracing::error!(%error, "the replica's lease was not given back");
        }
    }

    /// `change` gives its result, and the expiry and value to store.
    async fn compare_and_set<R: Record, T>(
        &self,
        id: &str,
        mut change: impl FnMut(&mut R) -> Result<(T, Time, Vec<u8>), StoreError>,
    ) -> Result<T, StoreError> {
        let Replica { memory, layout, link, .. } = &*self.replica;
        let lock = foldhash::fast::FixedState::default().hash_one(id) as usize % LOCKS;
        let _guard = self.locks[lock].lock().await;
        for _ in 0..MAX_TRIES {
            if !link.is_up() {
                break;
            }
            let (mut record, based_on) = memory.snapshot::<R>(id)?;
            let (result, expires_at, value) = change(&mut record)?;
            let now = memory.clock.now();
            let version = next_version(based_on, now);
            let table = R::TABLE.into();
            let row = Row { table, id: id.into(), durable: R::DURABLE, version, expires_at, value };
            match link.call::<Option<Vec<u8>>>(&layout.put(&row, based_on, now)).await? {
                None => return memory.keep_saved(row, record).map(|()| result),
                Some(later) => layout::restore(&later, memory),
            }
        }
        Err(link.disconnect("an update lost every race with the other replicas").await)
    }

    /// Holds must work without Valkey, so a durable change is made here and shared later.
    fn or_locally<R: Record, T>(
        &self,
        shared: Result<T, StoreError>,
        change: impl FnOnce(&Memory) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        match shared {
            Err(StoreError::Unreachable | StoreError::Full) if R::DURABLE => {
                change(&self.replica.memory)
            }
            shared => shared,
        }
    }
}

/// The time in microseconds, which Lua's numbers represent exactly. Unlike a count, it keeps rising
/// when a record is dropped and made again.
fn next_version(based_on: u64, now: Time) -> u64 {
    (based_on + 1).max(now.0 / 1000)
}

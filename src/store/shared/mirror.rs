//! Bulk copies between Valkey and memory.

use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection as Connection;
use redis::{AsyncConnectionConfig, RedisResult};

use super::layout::{self, META, PUT, RECORDS, RENEW};
use super::{Replica, next_version};
use crate::store::record::FORMAT;

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
const REPLY_DEADLINE: Duration = Duration::from_secs(1);
const BATCH: usize = 500;

impl Replica {
    /// A connection that keeps memory up to date, once all that is stored has been loaded.
    pub(super) async fn connect(&self) -> anyhow::Result<Connection> {
        let (layout, memory) = (self.layout.clone(), Arc::clone(&self.memory));
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_DEADLINE))
            .set_response_timeout(Some(REPLY_DEADLINE))
            .set_push_sender(move |push| {
                layout.apply(&push, &memory);
                Ok::<_, ()>(())
            });
        let client = self.endpoint.client()?;
        let mut valkey = client.get_multiplexed_async_connection_with_config(&config).await?;

        let format: Option<i32> = redis::Cmd::hget(META, "format").query_async(&mut valkey).await?;
        if let Some(format) = format.filter(|&format| format > FORMAT) {
            anyhow::bail!("it has format {format} and this noopgate reads format {FORMAT}");
        }
        for script in [PUT, RENEW] {
            redis::cmd("SCRIPT").arg("LOAD").arg(script).exec_async(&mut valkey).await?;
        }
        valkey.subscribe(&self.layout.changed).await?;
        valkey.subscribe(&self.layout.evicted).await?;
        self.load(&mut valkey).await?;
        Ok(valkey)
    }

    async fn load(&self, valkey: &mut Connection) -> RedisResult<()> {
        let mut cursor = 0;
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(format!("{RECORDS}*")).arg("COUNT").arg(BATCH);
            let (next, keys): (u64, Vec<Vec<u8>>) = scan.query_async(valkey).await?;
            let mut batch = redis::pipe();
            for key in keys {
                batch.hget(key, "row");
            }
            self.restore_replies(&batch, valkey).await?;
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }

    /// Gives Valkey the durable records that it has lost, and those changed while it was away.
    /// Where another replica has changed one too, Valkey's copy wins.
    pub(super) async fn sync_durable(&self, valkey: &mut Connection) -> anyhow::Result<()> {
        for addresses in self.memory.durable_addresses().chunks(BATCH) {
            let (mut batch, now) = (redis::pipe(), self.memory.clock.now());
            for address in addresses {
                let Some((mut row, is_changed)) = self.memory.copy(address)? else { continue };
                let based_on = if is_changed { row.version } else { row.version.saturating_sub(1) };
                if is_changed {
                    row.version = next_version(row.version, now);
                }
                batch.add_command(self.layout.put(&row, based_on, now));
            }
            self.restore_replies(&batch, valkey).await?;
        }
        Ok(())
    }

    /// A record that one replica no longer watches must go everywhere.
    pub(super) async fn share_evictions(&self, valkey: &mut Connection) -> RedisResult<()> {
        for addresses in self.memory.changes.take(false).chunks(BATCH) {
            let mut batch = redis::pipe();
            for address in addresses {
                self.layout.evict(&mut batch, self.memory.name(address));
            }
            batch.exec_async(valkey).await?;
        }
        Ok(())
    }

    async fn restore_replies(
        &self,
        batch: &redis::Pipeline,
        valkey: &mut Connection,
    ) -> RedisResult<()> {
        if !batch.is_empty() {
            let rows: Vec<Option<Vec<u8>>> = batch.query_async(valkey).await?;
            rows.iter().flatten().for_each(|row| layout::restore(row, &self.memory));
        }
        Ok(())
    }
}

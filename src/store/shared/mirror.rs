//! Bulk copies between Valkey and memory.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{bail, ensure};
use redis::aio::MultiplexedConnection as Connection;
use redis::{AsyncConnectionConfig, RedisResult, Value};

use super::endpoint::{NO_CLUSTER, NO_SENTINEL};
use super::layout::{self, META, PUT, RECORDS, RENEW};
use super::link::Connections;
use super::{Replica, next_version};
use crate::store::memory::Address;
use crate::store::record::FORMAT;

const BATCH: usize = 500;

impl Replica {
    /// Connections that keep memory up to date, once all that is stored has been loaded.
    pub(super) async fn connect(&self) -> anyhow::Result<Connections> {
        let mut commands = self.endpoint.connect(AsyncConnectionConfig::new()).await?;
        check_server(&mut commands, self.endpoint.database()).await?;
        for script in [PUT, RENEW] {
            redis::cmd("SCRIPT").arg("LOAD").arg(script).exec_async(&mut commands).await?;
        }

        let (layout, memory, peers) =
            (self.layout.clone(), Arc::clone(&self.memory), Arc::clone(&self.peers));
        let config = AsyncConnectionConfig::new().set_push_sender(move |push| {
            layout.apply(&push, &memory, &peers);
            Ok::<_, ()>(())
        });
        let mut subscription = self.endpoint.connect(config).await?;
        for channel in [&self.layout.changed, &self.layout.evicted, &self.layout.lapsed] {
            subscription.subscribe(channel).await?;
        }
        self.load(&mut commands).await?;
        Ok(Connections { commands, subscription })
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

    /// Gives Valkey those of the records that it has lost, or of which it lacks a change. Where it
    /// has a later copy, that one is taken in.
    pub(super) async fn sync(
        &self,
        all: &[Address],
        valkey: &mut Connection,
    ) -> anyhow::Result<()> {
        for addresses in all.chunks(BATCH) {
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

async fn check_server(valkey: &mut Connection, database: i64) -> anyhow::Result<()> {
    let hello: HashMap<String, Value> = redis::cmd("HELLO").arg(3).query_async(valkey).await?;
    match hello.get("mode").map(redis::from_redis_value_ref::<String>).transpose()?.as_deref() {
        Some("cluster") => bail!(NO_CLUSTER),
        Some("sentinel") => bail!(NO_SENTINEL),
        _ => {}
    }
    if database != 0 {
        redis::cmd("SELECT").arg(database).exec_async(valkey).await?;
    }
    let format: Option<i32> = redis::Cmd::hget(META, "format").query_async(valkey).await?;
    let format = format.unwrap_or(FORMAT);
    ensure!(format <= FORMAT, "it has format {format} and this noopgate reads format {FORMAT}");
    Ok(())
}

//! The keys, channels and values in Valkey.

use std::time::Duration;

use redis::{Cmd, Pipeline, PushInfo, PushKind, Script, Value};

use super::Peers;
use crate::model::Time;
use crate::store::memory::Memory;
use crate::store::record::{NEVER, REMOVAL_KEPT, Row};

pub const META: &str = "noopgate:meta";
pub const LEASES: &str = "noopgate:leases";
pub const NOTES: &str = "noopgate:notes";
pub const RECORDS: &str = "noopgate:record:";

pub const PUT: &str = include_str!("put.lua");
pub const RENEW: &str = include_str!("renew.lua");

#[derive(Clone)]
pub struct Layout {
    /// Channels span a server's databases, so their names contain the database's number.
    pub changed: String,
    pub evicted: String,
    pub lapsed: String,
    replica: String,
    put_hash: String,
}

impl Layout {
    pub fn new(database: i64, replica: &str) -> Self {
        Self {
            changed: format!("noopgate:{database}:changed"),
            evicted: format!("noopgate:{database}:evicted"),
            lapsed: format!("noopgate:{database}:lapsed"),
            replica: replica.into(),
            put_hash: Script::new(PUT).get_hash().into(),
        }
    }

    /// Stores and publishes `row`, unless a version later than `based_on` is stored.
    pub fn put(&self, row: &Row, based_on: u64, now: Time) -> Cmd {
        let grace = if row.durable { REMOVAL_KEPT } else { Duration::from_secs(1) };
        let keep = (row.expires_at != NEVER).then(|| row.expires_at.since(now) + grace);
        let mut put = redis::cmd("EVALSHA");
        put.arg(&self.put_hash)
            .arg(2)
            .arg(format!("{RECORDS}{}:{}", row.table, row.id))
            .arg(LEASES);
        put.arg(based_on).arg(row.version).arg(encode(row));
        put.arg(keep.unwrap_or_default().as_millis() as u64).arg(row.durable);
        put.arg(&self.replica).arg(&self.changed).arg(&self.lapsed);
        put
    }

    pub fn evict(&self, batch: &mut Pipeline, (table, id): (&str, &str)) {
        let name = format!("{table}:{id}");
        batch.del(format!("{RECORDS}{name}")).publish(&self.evicted, name);
    }

    /// Applies what any replica has published to what this one knows.
    pub fn apply(&self, push: &PushInfo, memory: &Memory, peers: &Peers) {
        let (PushKind::Message, [Value::BulkString(channel), Value::BulkString(message)]) =
            (&push.kind, push.data.as_slice())
        else {
            return;
        };
        if channel == self.changed.as_bytes() {
            restore(message, memory);
        } else if channel == self.lapsed.as_bytes() {
            peers.distrust_leases();
        } else if let Some((table, id)) = String::from_utf8_lossy(message).split_once(':') {
            memory.evict(table, id);
        }
    }
}

/// A CBOR header, and then the record's own CBOR.
fn encode(row: &Row) -> Vec<u8> {
    let mut bytes = cbor(&(&row.table, &row.id, row.durable, row.version, row.expires_at));
    bytes.extend(&row.value);
    bytes
}

pub fn restore(mut bytes: &[u8], memory: &Memory) {
    let restored = ciborium::from_reader(&mut bytes).is_ok_and(|header| {
        let (table, id, durable, version, expires_at) = header;
        memory.restore(Row { table, id, durable, version, expires_at, value: bytes.into() }).is_ok()
    });
    if !restored {
        tracing::warn!("skipped a record of the shared store that does not decode");
        memory.forgotten.mark_everything(memory.clock.now());
    }
}

pub fn cbor(plain_data: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(plain_data, &mut bytes).map(|()| bytes).unwrap_or_default()
}

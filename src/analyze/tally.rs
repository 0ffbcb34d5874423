//! Counts repeats in bounded memory. A write takes real room only once it is seen again.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;
use smol_str::SmolStr;

use super::decoder::LoggedWrite;
use super::pairing::{Pairing, Phase};

/// Between one and two times as many writes are remembered after being seen once.
const GENERATION: usize = 900_000;
const MOST_GROUPS: usize = 60_000;
/// A group's period is measured over this many of its latest calls.
const TIMED_CALLS: usize = 32;

pub(super) struct LoggedCall {
    pub write: Arc<LoggedWrite>,
    pub principal: SmolStr,
    /// The cloud's code for a failure. It is empty if the log gives none.
    pub error: Option<SmolStr>,
    pub phase: Phase,
}

/// The repeats of one write by one principal. Times are in seconds since the epoch.
pub(super) struct Group {
    pub write: Arc<LoggedWrite>,
    pub principal: SmolStr,
    pub calls: u64,
    pub failed: u64,
    /// The latest failure, with its time.
    pub error: Option<(u32, SmolStr)>,
    pub first: u32,
    /// The times of the latest calls, in order.
    latest: Vec<u32>,
}

impl Group {
    fn count(&mut self, time: u32, has_failed: bool) {
        self.calls += 1;
        self.failed += u64::from(has_failed);
        self.first = self.first.min(time);
        self.latest.insert(self.latest.partition_point(|&other| other < time), time);
        if self.latest.len() == TIMED_CALLS {
            self.latest.remove(0);
        }
    }

    pub fn last(&self) -> u32 {
        self.latest.last().copied().unwrap_or(self.first)
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs((self.last() - self.first).into())
    }

    /// The median gap between calls, so that a long pause does not hide a fast loop.
    pub fn period(&self) -> Duration {
        let mut gaps: Vec<_> = self.latest.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        Duration::from_secs(gaps.get(gaps.len() / 2).copied().unwrap_or_default().into())
    }
}

#[derive(Default)]
pub(super) struct Tally {
    pub groups: HashMap<u64, Group>,
    pub writes: u64,
    pub unknown_writes: u64,
    pub duplicates: u64,
    /// Something was forgotten, so a rare repeat may be undercounted.
    pub approximate: bool,
    record_ids: RecentMap<()>,
    pairing: Pairing,
    /// When each was sent, and whether it failed.
    seen_once: RecentMap<(u32, bool)>,
}

/// A map that forgets its older half when it is full.
#[derive(Default)]
struct RecentMap<V> {
    new: HashMap<u64, V>,
    old: HashMap<u64, V>,
}

impl<V> RecentMap<V> {
    fn take(&mut self, key: u64) -> Option<V> {
        self.new.remove(&key).or_else(|| self.old.remove(&key))
    }

    /// Says whether anything was forgotten.
    fn put(&mut self, key: u64, value: V) -> bool {
        self.new.insert(key, value);
        let is_full = self.new.len() >= GENERATION;
        is_full && !std::mem::replace(&mut self.old, std::mem::take(&mut self.new)).is_empty()
    }
}

impl Tally {
    pub fn add(&mut self, call: LoggedCall, time: Timestamp, record_id: Option<u64>) {
        if let Some(id) = record_id {
            let is_duplicate = self.record_ids.take(id).is_some();
            self.record_ids.put(id, ());
            if is_duplicate {
                self.duplicates += 1;
                return;
            }
        }
        match call.phase {
            Phase::Whole => self.count(call, time),
            Phase::Start(id) | Phase::End(id) => self.pairing.add(call, time, id),
        }
        if self.pairing.is_full() {
            self.count_paired(false);
        }
    }

    /// Counts the calls that were still waiting for another record.
    pub fn finish(&mut self) {
        self.count_paired(true);
    }

    fn count_paired(&mut self, is_input_over: bool) {
        for (call, time) in self.pairing.take_calls(is_input_over) {
            self.count(call, time);
        }
    }

    fn count(&mut self, call: LoggedCall, time: Timestamp) {
        let LoggedCall { write, principal, error, .. } = call;
        self.writes += 1;
        self.unknown_writes += u64::from(write.unknown.is_some());
        // Without a request or a name, nothing says that two calls are about one resource.
        if write.unknown.is_some() && write.resources.is_empty() {
            return;
        }
        let time = time.as_second().try_into().unwrap_or_default();
        let resource = write.resources.first().map_or("", String::as_str);
        let names = super::hash(&[&principal, &write.service, &write.operation, resource]);
        let key = (names ^ u128::from_le_bytes(write.fingerprint.0)) as u64;
        let group = match self.groups.entry(key) {
            Entry::Occupied(group) => group.into_mut(),
            Entry::Vacant(place) => {
                let Some((first, has_failed)) = self.seen_once.take(key) else {
                    self.approximate |= self.seen_once.put(key, (time, error.is_some()));
                    return;
                };
                let (failed, latest) = (has_failed.into(), vec![first]);
                place.insert(Group {
                    write,
                    principal,
                    calls: 1,
                    failed,
                    error: None,
                    first,
                    latest,
                })
            }
        };
        group.count(time, error.is_some());
        group.error = group.error.take().max(error.map(|code| (time, code)));
        if self.groups.len() > MOST_GROUPS {
            self.drop_rarest();
        }
    }

    fn drop_rarest(&mut self) {
        let mut ranked: Vec<_> =
            self.groups.iter().map(|(&key, group)| (group.calls, key)).collect();
        let (rarest, ..) = ranked.select_nth_unstable(MOST_GROUPS / 4);
        rarest.iter().for_each(|(_, key)| drop(self.groups.remove(key)));
        self.approximate = true;
    }
}

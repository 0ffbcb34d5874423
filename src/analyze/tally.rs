//! Counts repeats in bounded memory. A write takes real room only once it is seen again.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;

use super::judge::Judged;

/// Between one and two times as many writes are remembered after being seen once.
const GENERATION: usize = 900_000;
const MOST_GROUPS: usize = 60_000;

pub(super) struct Event {
    pub judged: Arc<Judged>,
    pub principal: SmolStr,
    pub error: Option<SmolStr>,
    pub phase: Phase,
}

/// Which part of a call a record tells of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Whole,
    Start,
    End,
}

/// The repeats of one write by one principal.
pub(super) struct Group {
    pub event: Event,
    pub calls: u64,
    pub failed: u64,
    /// In seconds since the epoch.
    pub first: i64,
    pub last: i64,
}

#[derive(Default)]
pub(super) struct Tally {
    pub groups: HashMap<u64, Group>,
    pub writes: u64,
    pub duplicates: u64,
    /// Something was forgotten, so a rare repeat may be undercounted.
    pub approximate: bool,
    event_ids: Recent<()>,
    /// When each was sent, and whether it failed.
    singles: Recent<(u32, bool)>,
}

/// A map that forgets its older half when it is full.
#[derive(Default)]
struct Recent<V> {
    new: HashMap<u64, V>,
    old: HashMap<u64, V>,
}

impl<V> Recent<V> {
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

pub(super) fn hash(parts: &[&str]) -> u128 {
    let fold = |seed: u128, part: &&str| {
        xxhash_rust::xxh3::xxh3_128_with_seed(part.as_bytes(), seed as u64) ^ seed.rotate_left(1)
    };
    parts.iter().fold(0, fold)
}

impl Tally {
    /// `identity` tells a record from all others, so that exports may overlap.
    pub fn add(&mut self, event: Event, time: i64, identity: Option<u64>) {
        if let Some(identity) = identity {
            let is_duplicate = self.event_ids.take(identity).is_some();
            self.event_ids.put(identity, ());
            if is_duplicate {
                self.duplicates += 1;
                return;
            }
        }
        self.writes += u64::from(event.phase != Phase::End);
        let Judged { operation, resource, fingerprint, .. } = &*event.judged;
        let phase = if event.phase == Phase::End { "end" } else { "" };
        let key = (hash(&[&event.principal, operation, resource, phase])
            ^ u128::from_le_bytes(fingerprint.0)) as u64;
        let failed = event.error.is_some();
        let group = match self.groups.entry(key) {
            Entry::Occupied(group) => {
                let group = group.into_mut();
                group.event.error = event.error.or(group.event.error.take());
                group
            }
            Entry::Vacant(place) => match self.singles.take(key) {
                Some((at, failed)) => place.insert(Group {
                    event,
                    calls: 1,
                    failed: failed.into(),
                    first: at.into(),
                    last: at.into(),
                }),
                None => {
                    return self.approximate |=
                        self.singles.put(key, (time.try_into().unwrap_or_default(), failed));
                }
            },
        };
        group.calls += 1;
        group.failed += u64::from(failed);
        (group.first, group.last) = (group.first.min(time), group.last.max(time));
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

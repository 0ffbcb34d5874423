//! The counts that the store has yet to hear of. Every call passes here.

use std::mem::{swap, take};
use std::time::Duration;

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Row, RowKey, Series, Subject, Window};
use crate::model::{Call, Time};
use crate::report::Counts;
use crate::report::counts::Figures;

/// Bounds what piles up while the store is out of reach.
const MAX_ROWS: usize = 50_000;
const GENERATION: Duration = Duration::from_mins(5);
const MAX_IN_GENERATION: usize = 1 << 14;

#[derive(Default)]
pub struct Unsaved {
    pub rows: HashMap<RowKey, PendingRow>,
    /// The resources that incidents name, by digest, each with whether it is in an open loop.
    pub tracked: HashMap<u64, bool>,
    untracked: RecentCalls,
}

#[derive(Clone, Default)]
pub struct PendingRow {
    row: Row,
    /// The latest step stays out of the series, so that counting a call is an addition.
    step: Time,
    latest: Figures,
}

/// A loop is recognised only after a few passes, and its resource's row should have those too.
#[derive(Default)]
struct RecentCalls {
    since: Time,
    current: HashMap<u64, u64>,
    previous: HashMap<u64, u64>,
}

pub fn digest(resource: &str) -> u64 {
    xxh3_64(resource.as_bytes())
}

impl Unsaved {
    /// Counts a call for its client and, if an incident names it, for its resource.
    pub fn count(&mut self, call: &Call, figures: Figures, now: Time) {
        let names = [&call.client.name, &call.provider, &call.service];
        let client = names.iter().fold(0, |seed, name| xxh3_64_with_seed(name.as_bytes(), seed));
        if !self.add(RowKey::Client(client), || Subject::of(call, None), figures, now) {
            self.add(RowKey::OTHER_CLIENTS, Subject::other, figures, now);
        }

        let Some(id) = &call.resource else { return };
        let resource = digest(id.as_str());
        let key = xxh3_64_with_seed(&resource.to_le_bytes(), client);
        if !self.tracked.contains_key(&resource) {
            return self.untracked.add(key, figures.calls.forwarded, now);
        }
        let calls = Counts { forwarded: self.untracked.take(key, now), ..Counts::default() };
        let figures = [figures, Figures { calls, ..Figures::default() }].into_iter().sum();
        self.add(RowKey::Resource(key), || Subject::of(call, Some(id)), figures, now);
    }

    /// False if there is no room for the row.
    pub fn add(
        &mut self,
        key: RowKey,
        subject: impl FnOnce() -> Subject,
        figures: Figures,
        now: Time,
    ) -> bool {
        if let Some(pending) = self.rows.get_mut(&key) {
            pending.add(figures, now);
            return true;
        }
        let has_room = self.rows.len() < MAX_ROWS || key == RowKey::OTHER_CLIENTS;
        if has_room {
            let row = Row { subject: subject(), series: Series::default() };
            self.rows.entry(key).or_insert(row.into()).add(figures, now);
        }
        has_room
    }

    /// Takes back a row that the store refused.
    pub fn restore(&mut self, key: RowKey, row: Row, now: Time) {
        let new = || Row { subject: row.subject, series: Series::default() }.into();
        self.rows.entry(key).or_insert_with(new).row.series.add(row.series.steps(), now);
    }
}

impl PendingRow {
    fn add(&mut self, figures: Figures, now: Time) {
        if now >= self.step + Window::Minutes.step() {
            self.close_step(now);
            self.step = Window::Minutes.step_of(now);
        }
        self.latest += figures;
    }

    fn close_step(&mut self, now: Time) {
        if !self.latest.is_empty() {
            self.row.series.add([(self.step, take(&mut self.latest))], now);
        }
    }

    pub fn into_row(mut self, now: Time) -> Row {
        self.close_step(now);
        self.row
    }
}

impl From<Row> for PendingRow {
    fn from(row: Row) -> Self {
        Self { row, ..Self::default() }
    }
}

impl RecentCalls {
    fn add(&mut self, key: u64, calls: u64, now: Time) {
        self.age(now);
        *self.current.entry(key).or_default() += calls;
    }

    fn take(&mut self, key: u64, now: Time) -> u64 {
        self.age(now);
        [&mut self.current, &mut self.previous].into_iter().filter_map(|it| it.remove(&key)).sum()
    }

    fn age(&mut self, now: Time) {
        if now < self.since + GENERATION && self.current.len() < MAX_IN_GENERATION {
            return;
        }
        if now >= self.since + 2 * GENERATION {
            self.current.clear();
        }
        swap(&mut self.current, &mut self.previous);
        self.current.clear();
        self.since = now;
    }
}

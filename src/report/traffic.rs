//! Calls over time, in a fixed number of steps at each of a few scales.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Counts;
use crate::model::Time;
use crate::store::{Record, Store, StoreError};

const RECORD_ID: &str = "all";

/// How far back a plot looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Window {
    #[serde(rename = "5m")]
    Minutes,
    #[serde(rename = "1h")]
    Hour,
    #[serde(rename = "24h")]
    Day,
    #[serde(rename = "7d")]
    Week,
}

impl Window {
    pub const ALL: [Window; 4] = [Self::Minutes, Self::Hour, Self::Day, Self::Week];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Minutes => "5m",
            Self::Hour => "1h",
            Self::Day => "24h",
            Self::Week => "7d",
        }
    }

    pub fn step(self) -> Duration {
        self.scale().0
    }

    fn scale(self) -> (Duration, u64) {
        match self {
            Self::Minutes => (Duration::from_secs(5), 60),
            Self::Hour => (Duration::from_mins(1), 60),
            Self::Day => (Duration::from_mins(20), 72),
            Self::Week => (Duration::from_hours(2), 84),
        }
    }

    /// The start of each step, up to the one that `now` is in.
    fn starts(self, now: Time) -> impl DoubleEndedIterator<Item = Time> {
        let (step, steps) = self.scale();
        let step = step.as_nanos() as u64;
        let last = now.0 / step;
        ((last + 1).saturating_sub(steps)..=last).map(move |nth| Time(nth * step))
    }
}

/// The calls of each step that had any, by the step's start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Steps(BTreeMap<(Window, Time), Counts>);

impl Steps {
    fn add(&mut self, more: impl IntoIterator<Item = ((Window, Time), Counts)>, now: Time) {
        for (step, calls) in more {
            *self.0.entry(step).or_default() += calls;
        }
        self.0.retain(|(window, start), _| window.starts(now).next() <= Some(*start));
    }
}

impl Record for Steps {
    const TABLE: &'static str = "traffic";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        self.0.len() * size_of::<((Window, Time), Counts)>()
    }

    fn expires_at(&self) -> Option<Time> {
        None
    }
}

/// What the store has yet to hear of. It holds the sum over all replicas.
#[derive(Default)]
pub struct Traffic(Mutex<Steps>);

impl Traffic {
    pub fn add(&self, calls: Counts, now: Time) {
        if calls.total() > 0 {
            let current = |window: Window| Some(((window, window.starts(now).next_back()?), calls));
            self.0.lock().add(Window::ALL.into_iter().filter_map(current), now);
        }
    }

    pub async fn save(&self, store: &Store, now: Time) -> Result<(), StoreError> {
        let Steps(unsaved) = take(&mut *self.0.lock());
        if unsaved.is_empty() {
            return Ok(());
        }
        let step = |saved: &mut Steps| saved.add(unsaved.clone(), now);
        store.update(RECORD_ID, step).await.inspect_err(|_| self.0.lock().add(unsaved, now))
    }

    pub async fn history(&self, store: &Store, now: Time) -> History {
        // Unlike `get`, `list` still answers while a shared store is out of reach.
        let saved = store.list::<Steps>(RECORD_ID).await.unwrap_or_default();
        let mut steps = self.0.lock().clone();
        steps.add(saved.into_iter().flat_map(|(_, Steps(saved))| saved), now);
        History { steps, now }
    }
}

/// The calls of the last week, over all replicas.
pub struct History {
    steps: Steps,
    now: Time,
}

impl History {
    /// Each step's start and calls, oldest first.
    pub fn plot(&self, window: Window) -> Vec<(Time, Counts)> {
        let calls = |start| self.steps.0.get(&(window, start)).copied().unwrap_or_default();
        window.starts(self.now).map(|start| (start, calls(start))).collect()
    }

    pub fn total(&self, window: Window) -> u64 {
        self.plot(window).iter().map(|(_, calls)| calls.total()).sum()
    }

    /// The shortest window that shows all of the last day's calls.
    pub fn fitting_window(&self) -> Window {
        let day = self.total(Window::Day);
        Window::ALL.into_iter().find(|window| self.total(*window) >= day).unwrap_or(Window::Day)
    }
}

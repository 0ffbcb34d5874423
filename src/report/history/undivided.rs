//! The calls that version 0.1.0 counted, which it did not divide by client.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Series, Window};
use crate::model::Time;
use crate::report::Counts;
use crate::report::counts::Figures;
use crate::store::{Record, Store};

/// Each call is counted once in each window.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Traffic(BTreeMap<(Window, Time), Counts>);

impl Record for Traffic {
    const TABLE: &'static str = "traffic";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        self.0.len() * size_of::<((Window, Time), Counts)>()
    }

    fn expires_at(&self) -> Option<Time> {
        None
    }
}

pub fn series(store: &Store, now: Time) -> Series {
    let saved = store.peek("all", |saved: Option<&Traffic>| saved.cloned());
    let mut steps = Vec::<(Time, Figures)>::new();
    // The shortest steps come first, and a longer one adds only what they lack.
    for ((window, start), calls) in saved.ok().flatten().unwrap_or_default().0 {
        let within = steps.iter().filter(|(at, _)| window.step_of(*at) == start);
        let counted = within.map(|(_, figures)| *figures).sum();
        steps.push((start, Figures { calls, ..Figures::default() }.without(counted)));
    }
    let mut series = Series::default();
    series.add(steps, now);
    series
}

//! Figures over time, in about ten bytes for each step that had a call.

use std::cmp::Reverse;

use prost_reflect::prost::encoding::{decode_varint, encode_varint};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Window;
use crate::model::Time;
use crate::report::counts::Figures;

const SECOND: u64 = 1_000_000_000;

/// The newest step is first. Each is a run of varints: the seconds from its start to that of the
/// step before it (for the first, from the epoch), a bit for each figure that is not zero, and
/// those figures.
#[derive(Clone, Debug, Default)]
pub struct Series(Vec<u8>);

impl Series {
    /// Each step's start and figures, newest first.
    pub fn steps(&self) -> impl Iterator<Item = (Time, Figures)> {
        let (mut rest, mut later) = (&self.0[..], None::<u64>);
        std::iter::from_fn(move || {
            let gap = (!rest.is_empty()).then(|| decode_varint(&mut rest).ok())??;
            let start = *later.insert(later.map_or(gap, |later| later.saturating_sub(gap)));
            let (mut present, mut figures) = (decode_varint(&mut rest).ok()?, [0; 8]);
            while present != 0 {
                *figures.get_mut(present.trailing_zeros() as usize)? =
                    decode_varint(&mut rest).ok()?;
                present &= present - 1;
            }
            Some((Time(start.saturating_mul(SECOND)), Figures::from_array(figures)))
        })
    }

    pub fn steps_since(&self, from: Time) -> impl Iterator<Item = (Time, Figures)> {
        self.steps().take_while(move |(start, _)| *start >= from)
    }

    pub fn total_since(&self, from: Time) -> Figures {
        self.steps_since(from).map(|(_, figures)| figures).sum()
    }

    /// Also joins the steps that have grown old into longer ones, and drops those past a week.
    pub fn add(&mut self, more: impl IntoIterator<Item = (Time, Figures)>, now: Time) {
        let firsts = Window::ALL.map(|window| (window, window.first_step(window.length(), now)));
        let kept = self.steps().chain(more).filter_map(|(at, figures)| {
            let (window, _) = firsts.iter().find(|(_, first)| at >= *first)?;
            (figures.to_array() != [0; 8]).then(|| (window.step_of(at).0 / SECOND, figures))
        });
        let mut steps: Vec<_> = kept.collect();
        steps.sort_by_key(|(start, _)| Reverse(*start));

        self.0.clear();
        let mut later = None;
        for parts in steps.chunk_by(|a, b| a.0 == b.0) {
            let start = parts[0].0;
            encode_varint(later.replace(start).map_or(start, |later| later - start), &mut self.0);
            let figures = parts.iter().map(|(_, figures)| *figures).sum::<Figures>().to_array();
            let present = figures.iter().rfold(0, |bits, n| bits << 1 | u64::from(*n > 0));
            for number in [present].into_iter().chain(figures).filter(|number| *number > 0) {
                encode_varint(number, &mut self.0);
            }
        }
        self.0.shrink_to_fit();
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

impl Serialize for Series {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Series {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = ciborium::Value::deserialize(deserializer)?.into_bytes();
        bytes.map(Self).map_err(|_| D::Error::custom("expected bytes"))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::model::Verdict;

    #[test]
    fn every_period_has_exactly_the_calls_since_its_first_step() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut series, mut calls) = (Series::default(), Vec::new());
        let mut now = Time(1_798_761_600 * SECOND);
        for _ in 0..1500 {
            now = now + Duration::from_millis(1 << random.u32(8..24));
            calls.push(now);
            series.add([(now, Figures::of_verdict(Verdict::Held))], now);

            let length = Duration::from_secs(1 << random.u32(..20));
            let from = Window::covering(length).unwrap().first_step(length, now);
            let expected = calls.iter().filter(|at| **at >= from).count() as u64;
            assert_eq!(series.total_since(from).calls.held, expected);
        }
        assert!(now.since(calls[0]) > 2 * Window::Week.length());
        assert!(series.steps().count() <= 276 && series.total_since(Time(0)).calls.held < 750);
    }
}

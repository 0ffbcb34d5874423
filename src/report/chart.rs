//! Calls over time, laid out as stacked bars in a box of 100 by 100.

use std::time::Duration;

use jiff::Timestamp;

use super::{Plot, Totals, VERDICTS, Window, words};
use crate::policy::duration;

/// One held call must be visible among a million reads.
const THINNEST: f64 = 1.5;

pub struct Chart {
    pub totals: Totals,
    pub bars: Vec<Bar>,
    pub bar_width: f64,
    /// The calls in one step that the box's top stands for.
    pub top: u64,
    pub step: String,
    pub ticks: Vec<String>,
}

pub struct Bar {
    pub x: f64,
    pub label: String,
    pub parts: Vec<Part>,
}

pub struct Part {
    /// A verdict, or `would_spare` for that share of the forwarded calls.
    pub name: &'static str,
    pub y: f64,
    pub height: f64,
}

impl Chart {
    pub fn new(Plot { steps, step_seconds, total, .. }: &Plot) -> Self {
        let top = round_up(steps.iter().map(|step| step.totals.calls).max().unwrap_or_default());
        let (pitch, step) = (100.0 / steps.len() as f64, Duration::from_secs(*step_seconds));
        let bars = (0..).zip(steps).filter(|(_, it)| it.totals.calls > 0).map(|(nth, it)| Bar {
            x: f64::from(nth) * pitch,
            label: format!("{} UTC: {}", label(step, it.at), words::calls(it.totals.by_verdict)),
            parts: stack(it.totals, top),
        });
        let last = steps.len().saturating_sub(1);
        let ticks = (0..=4).filter_map(|quarter| steps.get(quarter * last / 4));
        Self {
            totals: *total,
            bars: bars.collect(),
            bar_width: pitch * 0.8,
            top,
            step: duration::format(step),
            ticks: ticks.map(|it| label(step, it.at)).collect(),
        }
    }
}

fn stack(Totals { by_verdict: mut calls, would_spare, .. }: Totals, top: u64) -> Vec<Part> {
    let would_spare = would_spare.min(calls.forwarded);
    calls.forwarded -= would_spare;
    let parts = VERDICTS.map(|verdict| (verdict.as_str(), calls.of(verdict)));
    let seen = parts.into_iter().chain([("would_spare", would_spare)]).filter(|(_, n)| *n > 0);
    let mut y = 100.0;
    let part = |(name, calls)| {
        let height = (100.0 * calls as f64 / top as f64).max(THINNEST);
        y -= height;
        Part { name, y, height }
    };
    seen.map(part).collect()
}

/// A round number, at or above `most`, whose half is whole.
fn round_up(most: u64) -> u64 {
    let unit = 10u64.pow(most.max(1).ilog10());
    let round = [2, 4, 6, 8].into_iter().map(|digit| digit * unit);
    round.into_iter().find(|top| *top >= most).unwrap_or(10 * unit)
}

fn label(step: Duration, at: Timestamp) -> String {
    let format = match step {
        _ if step == Window::Minutes.step() => "%H:%M:%S",
        _ if step == Window::Week.step() => "%a %H:%M",
        _ => "%H:%M",
    };
    at.strftime(format).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Counts;

    #[test]
    fn the_scale_is_round_and_holds_the_tallest_bar() {
        assert_eq!([0, 2, 3, 9, 10, 81, 4001].map(round_up), [2, 2, 4, 10, 20, 100, 6000]);
    }

    #[test]
    fn one_held_call_shows_on_top_of_a_million_reads() {
        let by_verdict = Counts { forwarded: 1_000_000, held: 1, ..Counts::default() };
        let parts = stack(Totals { by_verdict, ..Totals::default() }, 2_000_000);
        let boxes: Vec<_> = parts.iter().map(|part| (part.name, part.y, part.height)).collect();
        assert_eq!(boxes, [("forwarded", 50.0, 50.0), ("held", 48.5, THINNEST)]);
    }
}

//! Calls over time, laid out as stacked bars in a box of 100 by 100.

use jiff::Timestamp;

use crate::model::{Time, Verdict};
use crate::policy::duration;
use crate::report::{Counts, VERDICTS, Window, words};

/// One held call must be visible among a million reads.
const THINNEST: f64 = 1.5;

pub struct Chart {
    pub window: Window,
    pub totals: Counts,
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
    pub verdict: Verdict,
    pub y: f64,
    pub height: f64,
}

impl Chart {
    pub fn new(window: Window, steps: &[(Time, Counts)]) -> Self {
        let top = round_up(steps.iter().map(|(_, calls)| calls.total()).max().unwrap_or_default());
        let pitch = 100.0 / steps.len() as f64;
        let time = |start: Time| label(window, start.timestamp());
        let bars = (0..).zip(steps).filter(|(_, (_, calls))| calls.total() > 0);
        let bars = bars.map(|(nth, (start, calls))| Bar {
            x: f64::from(nth) * pitch,
            label: format!("{} UTC: {}", time(*start), words::calls(*calls)),
            parts: stack(*calls, top),
        });
        let ticks = (0..=4).filter_map(|quarter| steps.get(quarter * (steps.len() - 1) / 4));
        Self {
            window,
            totals: steps.iter().map(|(_, calls)| *calls).sum(),
            bars: bars.collect(),
            bar_width: pitch * 0.8,
            top,
            step: duration::format(window.step()),
            ticks: ticks.map(|(start, _)| time(*start)).collect(),
        }
    }
}

fn stack(calls: Counts, top: u64) -> Vec<Part> {
    let mut y = 100.0;
    let seen = VERDICTS.into_iter().filter(|verdict| calls.of(*verdict) > 0);
    let parts = seen.map(|verdict| {
        let height = (100.0 * calls.of(verdict) as f64 / top as f64).max(THINNEST);
        y -= height;
        Part { verdict, y, height }
    });
    parts.collect()
}

/// A round number, at or above `most`, whose half is whole.
fn round_up(most: u64) -> u64 {
    let unit = 10u64.pow(most.max(1).ilog10());
    let round = [2, 4, 6, 8].into_iter().map(|digit| digit * unit);
    round.into_iter().find(|top| *top >= most).unwrap_or(10 * unit)
}

fn label(window: Window, at: Timestamp) -> String {
    let format = match window {
        Window::Minutes => "%H:%M:%S",
        Window::Hour | Window::Day => "%H:%M",
        Window::Week => "%a %H:%M",
    };
    at.strftime(format).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_is_round_and_holds_the_tallest_bar() {
        assert_eq!([0, 2, 3, 9, 10, 81, 4001].map(round_up), [2, 2, 4, 10, 20, 100, 6000]);
    }

    #[test]
    fn one_held_call_shows_on_top_of_a_million_reads() {
        let parts = stack(Counts { forwarded: 1_000_000, held: 1, ..Counts::default() }, 2_000_000);
        let boxes: Vec<_> = parts.iter().map(|part| (part.verdict, part.y, part.height)).collect();
        assert_eq!(boxes, [(Verdict::Forwarded, 50.0, 50.0), (Verdict::Held, 48.5, THINNEST)]);
    }
}

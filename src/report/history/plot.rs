//! The figures of one period, in steps of equal length.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Series, Window};
use crate::model::Time;
use crate::report::Totals;
use crate::report::counts::Figures;

/// A period up to now. It starts with a step, so it is up to one step shorter than was asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plot {
    pub from: Timestamp,
    pub to: Timestamp,
    pub step_seconds: u64,
    pub total: Totals,
    /// Oldest first.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub at: Timestamp,
    #[serde(flatten)]
    pub totals: Totals,
}

/// Sums series into a [`Plot`].
pub(in crate::report) struct Plotter {
    pub from: Time,
    now: Time,
    step: Duration,
    steps: Vec<Figures>,
}

impl Plotter {
    pub fn new(length: Duration, now: Time) -> Self {
        let window = Window::covering(length).unwrap_or(Window::Week);
        let (from, step) = (window.first_step(length.min(window.length()), now), window.step());
        let steps = now.since(from).as_secs() / step.as_secs() + 1;
        Self { from, now, step, steps: vec![Figures::default(); steps as usize] }
    }

    pub fn add(&mut self, series: &Series) {
        let (step, last) = (self.step.as_nanos() as u64, self.steps.len() - 1);
        for (start, figures) in series.steps_since(self.from) {
            // Another replica's clock may be a little ahead.
            self.steps[last.min(((start.0 - self.from.0) / step) as usize)] += figures;
        }
    }

    pub fn total(&self) -> Figures {
        self.steps.iter().copied().sum()
    }

    pub fn finish(self) -> Plot {
        let step = |(nth, figures): (u32, &Figures)| Step {
            at: (self.from + self.step * nth).timestamp(),
            totals: (*figures).into(),
        };
        Plot {
            from: self.from.timestamp(),
            to: self.now.timestamp(),
            step_seconds: self.step.as_secs(),
            total: self.total().into(),
            steps: (0..).zip(&self.steps).map(step).collect(),
        }
    }
}

//! The card that plots calls, with a choice of how far back it looks.

use axum::extract::RawQuery;
use serde::Deserialize;

use super::fields;
use crate::admin::ApiError;
use crate::report::{Chart, Plot, Window};

pub struct Traffic {
    pub window: Window,
    pub chart: Chart,
}

#[derive(Deserialize)]
struct Choice {
    window: Option<Window>,
}

impl Traffic {
    /// Unless the query chooses, the window is the shortest with all of the last day's calls.
    pub fn new(plots: [Plot; 4], query: &RawQuery) -> Result<Self, ApiError> {
        let calls = |window: Window| plots[window as usize].total.calls;
        let longest = if calls(Window::Day) > 0 { Window::Day } else { Window::Week };
        let fitting = Window::ALL.into_iter().find(|window| calls(*window) >= calls(longest));
        let window = fields::<Choice>(query)?.window.or(fitting).unwrap_or(longest);
        Ok(Self { window, chart: Chart::new(&plots[window as usize]) })
    }
}

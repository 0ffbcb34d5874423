//! The first page: what is wrong now, and what the traffic looks like.

use askama::Template;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::Response;
use serde::Deserialize;

use super::chart::Chart;
use super::{Frame, path_and_name, render, several};
use crate::admin::Admin;
use crate::budgets::{QuotaUse, TopTalkers};
use crate::report::{VERDICTS, View, Window, words};

const INCIDENTS_SHOWN: usize = 10;
const ROWS_SHOWN: usize = 5;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    open: usize,
    incidents: Vec<View>,
    chart: Chart,
    has_seen_calls: bool,
    talkers: TopTalkers,
    quotas: Vec<QuotaUse>,
}

#[derive(Deserialize)]
pub struct Choice {
    window: Option<Window>,
}

pub async fn page(
    State(admin): State<Admin>,
    frame: Frame,
    choice: Result<Query<Choice>, QueryRejection>,
) -> Response {
    let chosen = match choice {
        Ok(choice) => choice.window,
        Err(why) => return frame.problem(why.into()),
    };
    let reporter = admin.reporter();
    let history = reporter.history().await;
    let window = chosen.unwrap_or_else(|| history.fitting_window());
    let open = reporter.incidents();
    render(Overview {
        frame,
        open: open.len(),
        incidents: open.iter().take(INCIDENTS_SHOWN).map(|it| reporter.brief_view(it)).collect(),
        chart: Chart::new(window, &history.plot(window)),
        has_seen_calls: history.total(Window::Week) > 0,
        talkers: admin.gate.budgets.top_talkers(),
        quotas: admin.gate.budgets.quota_use(),
    })
}

/// Whole numbers where decimals would be noise.
fn rate(rate: &f64) -> String {
    if *rate < 10.0 { format!("{rate:.1}") } else { words::number(rate.round() as u64) }
}

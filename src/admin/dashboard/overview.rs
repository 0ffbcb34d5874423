//! The first page: what is wrong now, and what the traffic looks like.

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::Response;

use super::traffic::Traffic;
use super::{Frame, name_of, path_and_name, render, several};
use crate::admin::Admin;
use crate::budgets::{QuotaUse, TopTalkers};
use crate::model::ResourceId;
use crate::report::{VERDICTS, View, Window, words};

const INCIDENTS_SHOWN: usize = 10;
const ROWS_SHOWN: usize = 5;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    open: usize,
    incidents: Vec<View>,
    traffic: Traffic,
    talkers: TopTalkers,
    /// The top talkers' resources for which a search finds an incident.
    in_incidents: Vec<ResourceId>,
    quotas: Vec<QuotaUse>,
}

pub async fn page(State(admin): State<Admin>, frame: Frame, query: RawQuery) -> Response {
    let reporter = admin.reporter();
    let traffic = match Traffic::new(reporter.plots().await, &query) {
        Ok(traffic) => traffic,
        Err(error) => return frame.problem(error),
    };
    let (open, talkers) = (reporter.incidents(), admin.gate.budgets.top_talkers());
    let busiest = talkers.resources.iter().take(ROWS_SHOWN).filter_map(|it| it.resource.clone());
    render(Overview {
        frame,
        open: open.len(),
        incidents: open.iter().take(INCIDENTS_SHOWN).map(|it| reporter.brief_view(it)).collect(),
        traffic,
        in_incidents: busiest.filter(|id| reporter.has_incident_on(id.as_str())).collect(),
        talkers,
        quotas: admin.gate.budgets.quota_use(),
    })
}

/// Whole numbers where decimals would be noise.
fn rate(rate: &f64) -> String {
    if *rate < 10.0 { format!("{rate:.1}") } else { words::number(rate.round() as u64) }
}

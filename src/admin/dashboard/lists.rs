//! The two searchable lists: incidents, and the calls that noopgate answered itself.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::Response;
use smol_str::SmolStr;

use super::paging::{PER_PAGE, Paging};
use super::{Frame, fields, name_of, path_and_name, render, several};
use crate::admin::Admin;
use crate::model::{IncidentKind, Verdict};
use crate::report::{
    AnswerFilter, AnswerView, Filter, FoundAnswers, MAX_ANSWERS, Status, View, words,
};

/// Any other is a click away, in its row.
const CLIENTS_OFFERED: usize = 200;

#[derive(Template)]
#[template(path = "incidents.html")]
struct Incidents {
    frame: Frame,
    filter: Filter,
    clients: BTreeSet<SmolStr>,
    paging: Paging,
    incidents: Vec<View>,
    /// Where no open one matches, how many resolved ones do.
    resolved: usize,
}

#[derive(Template)]
#[template(path = "calls.html")]
struct Calls {
    frame: Frame,
    filter: AnswerFilter,
    clients: BTreeSet<SmolStr>,
    paging: Paging,
    answers: Vec<AnswerView>,
}

pub async fn incidents(State(admin): State<Admin>, frame: Frame, query: RawQuery) -> Response {
    let (filter, page) = match (fields::<Filter>(&query), Paging::asked_for(&query)) {
        (Ok(filter), Ok(page)) => (filter, page),
        (Err(error), _) | (_, Err(error)) => return frame.problem(error),
    };
    let reporter = admin.reporter();
    let found = reporter.find(&filter);
    let resolved = match found.is_empty() {
        true => reporter.find(&Filter { status: Status::Resolved, ..filter.clone() }).len(),
        false => 0,
    };
    let paging = Paging::new(page, found.len(), format!("/incidents?{}", filter.query()));
    let incidents = paging.of(found).map(|incident| reporter.brief_view(&incident)).collect();
    let clients = clients(&admin, filter.client.as_deref());
    render(Incidents { frame, filter, clients, paging, incidents, resolved })
}

pub async fn calls(State(admin): State<Admin>, frame: Frame, query: RawQuery) -> Response {
    let (filter, page) = match (fields::<AnswerFilter>(&query), Paging::asked_for(&query)) {
        (Ok(filter), Ok(page)) => (filter, page),
        (Err(error), _) | (_, Err(error)) => return frame.problem(error),
    };
    let FoundAnswers { total, answers } = admin.reporter().answers(&filter, page, PER_PAGE);
    let paging = Paging::new(page, total, format!("/calls?{}", filter.query()));
    let clients = clients(&admin, filter.client.as_deref());
    render(Calls { frame, filter, clients, paging, answers })
}

impl Incidents {
    fn resolved_query(&self) -> String {
        Filter { status: Status::Resolved, ..self.filter.clone() }.query()
    }
}

fn clients(admin: &Admin, chosen: Option<&str>) -> BTreeSet<SmolStr> {
    let known = admin.reporter().clients().into_iter().take(CLIENTS_OFFERED);
    known.chain(chosen.map(SmolStr::from)).collect()
}

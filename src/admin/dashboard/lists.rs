//! The two searchable lists: incidents, and the calls that noopgate answered itself.

use askama::Template;
use axum::extract::{Query, RawQuery, State};
use axum::response::Response;
use http::Uri;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Frame, path_and_name, render, several};
use crate::admin::{Admin, ApiError};
use crate::model::{IncidentKind, Verdict};
use crate::report::{AnswerView, Filter, MAX_ANSWERS, Status, View, words};

const PAGE: usize = 50;
const CALLS_SHOWN: usize = 100;

#[derive(Template)]
#[template(path = "incidents.html")]
struct Incidents {
    frame: Frame,
    filter: Filter,
    found: usize,
    page: usize,
    pages: usize,
    incidents: Vec<View>,
}

#[derive(Template)]
#[template(path = "calls.html")]
struct Calls {
    frame: Frame,
    search: Search,
    answers: Vec<AnswerView>,
}

#[derive(Deserialize)]
struct Paging {
    page: Option<usize>,
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    q: String,
    verdict: Option<Verdict>,
}

pub async fn incidents(State(admin): State<Admin>, frame: Frame, query: RawQuery) -> Response {
    let (filter, Paging { page }) = match fields(&query).and_then(|it| Ok((it, fields(&query)?))) {
        Ok(fields) => fields,
        Err(error) => return frame.problem(error),
    };
    let reporter = admin.reporter();
    let found = reporter.find(&filter);
    let pages = found.len().div_ceil(PAGE).max(1);
    let page = page.unwrap_or(1).clamp(1, pages);
    let shown = found.iter().skip((page - 1) * PAGE).take(PAGE);
    let incidents = shown.map(|incident| reporter.brief_view(incident)).collect();
    render(Incidents { frame, filter, found: found.len(), page, pages, incidents })
}

pub async fn calls(State(admin): State<Admin>, frame: Frame, query: RawQuery) -> Response {
    match fields::<Search>(&query) {
        Ok(search) => {
            let answers = admin.reporter().answers(&search.q, search.verdict, CALLS_SHOWN);
            render(Calls { frame, search, answers })
        }
        Err(error) => frame.problem(error),
    }
}

/// A form sends `kind=` for "any kind".
fn fields<T: DeserializeOwned>(RawQuery(query): &RawQuery) -> Result<T, ApiError> {
    let pairs = query.iter().flat_map(|query| query.split('&'));
    let filled: Vec<_> = pairs.filter(|pair| !pair.ends_with('=')).collect();
    let uri = format!("/?{}", filled.join("&")).parse::<Uri>().unwrap_or_default();
    Ok(Query::try_from_uri(&uri)?.0)
}

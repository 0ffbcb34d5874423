//! The report: as a page of the dashboard, as a download, and as a file that stands alone.

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};

use super::paging::Paging;
use super::{Frame, STYLE, fields, html, render, several};
use crate::admin::{Admin, ApiError};
use crate::report::{Chart, GroupBy, Report, ReportQuery, VERDICTS, Window, words};

#[derive(Template)]
#[template(path = "report.html")]
struct Page {
    frame: Frame,
    query: ReportQuery,
    /// With the rows of one page.
    report: Report,
    chart: Chart,
    paging: Paging,
}

#[derive(Template)]
#[template(path = "report_file.html")]
struct File<'a> {
    report: &'a Report,
    chart: Chart,
}

async fn make(admin: &Admin, query: &RawQuery) -> Result<(ReportQuery, Report), ApiError> {
    let query = fields(query)?;
    let report = admin.reporter().report(&query).await?;
    Ok((query, report))
}

pub async fn page(State(admin): State<Admin>, frame: Frame, query: RawQuery) -> Response {
    let ((query, mut report), page) = match (make(&admin, &query).await, Paging::asked_for(&query))
    {
        (Ok(made), Ok(page)) => (made, page),
        (Err(error), _) | (_, Err(error)) => return frame.problem(error),
    };
    let paging = Paging::new(page, report.rows.len(), format!("/report?{}", query.query()));
    report.rows = paging.of(report.rows).collect();
    render(Page { frame, query, chart: Chart::new(&report.plot), report, paging })
}

pub async fn csv(State(admin): State<Admin>, frame: Frame, query: RawQuery) -> Response {
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, "attachment; filename=\"noopgate-report.csv\""),
    ];
    match make(&admin, &query).await {
        Ok((_, report)) => (headers, report.csv()).into_response(),
        Err(error) => frame.problem(error),
    }
}

/// A page that loads nothing, and runs no script.
pub fn report_file(report: &Report) -> askama::Result<String> {
    html(File { report, chart: Chart::new(&report.plot) })
}

impl Page {
    /// The usual ones, and any other that the URL asks for.
    fn periods(&self) -> Vec<(String, bool)> {
        let mut lengths: Vec<_> = Window::ALL.map(Window::length).into();
        lengths.push(self.query.since);
        lengths.sort();
        lengths.dedup();
        lengths.into_iter().map(|it| (words::period(it), it == self.query.since)).collect()
    }
}

/// The page of the incidents behind a row.
fn incidents_link(by: &GroupBy, key: &str) -> String {
    let name = match by {
        GroupBy::Team | GroupBy::Client => by.as_str(),
        GroupBy::Service => "q",
        GroupBy::Resource => "about",
    };
    let key: String = form_urlencoded::byte_serialize(key.as_bytes()).collect();
    format!("/incidents?status=all&{name}={key}")
}

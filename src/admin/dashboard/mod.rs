//! The dashboard: pages that are rendered here, and that a small script keeps fresh.

mod frame;
mod in_force;
mod incident;
mod lists;
mod overview;
mod paging;
mod report;
mod sign_in;
mod traffic;

use askama::Template;
use axum::Router;
use axum::extract::{Query, RawQuery, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use http::header::CONTENT_TYPE;
use http::{StatusCode, Uri};
use serde::de::DeserializeOwned;

use self::frame::Frame;
pub use self::report::report_file;
use super::{Admin, ApiError, access};
use crate::report::{View, words};

const STYLE: &str = include_str!("assets/app.css");

pub fn routes(admin: &Admin) -> Router<Admin> {
    let asset = |kind, body: &'static str| get(([(CONTENT_TYPE, kind)], body));
    let no_page = async |frame: Frame| frame.problem(ApiError::not_found("there is no such page"));
    Router::new()
        .route("/", get(overview::page))
        .route("/incidents", get(lists::incidents))
        .route("/incidents/{id}", get(incident::page))
        .route("/calls", get(lists::calls))
        .route("/report", get(report::page))
        .route("/report.csv", get(report::csv))
        .route("/in-force", get(in_force::page))
        .fallback(no_page)
        .layer(from_fn_with_state(admin.clone(), guard))
        .route("/login", get(sign_in::page).post(sign_in::sign_in))
        .route("/logout", post(sign_in::sign_out))
        .route("/assets/app.css", asset("text/css", STYLE))
        .route("/assets/app.js", asset("text/javascript", include_str!("assets/app.js")))
        .route("/assets/patch.js", asset("text/javascript", include_str!("assets/patch.js")))
        .route("/assets/logo.svg", asset("image/svg+xml", include_str!("assets/logo.svg")))
}

/// Asks an unknown visitor to sign in, on the page that they came for.
async fn guard(State(admin): State<Admin>, mut request: Request, next: Next) -> Response {
    match access::admit(&admin, &request) {
        Ok(caller) => {
            caller.map(|caller| request.extensions_mut().insert(caller));
            next.run(request).await
        }
        Err(error) => {
            let here = request.uri().path_and_query().map_or("/", |here| here.as_str());
            (error.status, sign_in::form(here, None)).into_response()
        }
    }
}

fn html(page: impl Template) -> askama::Result<String> {
    Ok(words::without_reordering(&page.render()?).into_owned())
}

fn render(page: impl Template) -> Response {
    let failed = |error: askama::Error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string());
    html(page).map(Html).map_err(failed).into_response()
}

/// A form sends `kind=` for "any kind".
fn fields<T: DeserializeOwned>(RawQuery(query): &RawQuery) -> Result<T, ApiError> {
    let pairs = query.iter().flat_map(|query| query.split('&'));
    let is_filled = |pair: &&str| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty());
    let filled: Vec<_> = pairs.filter(is_filled).collect();
    let uri = format!("/?{}", filled.join("&")).parse::<Uri>().unwrap_or_default();
    Ok(Query::try_from_uri(&uri)?.0)
}

fn several(count: &usize, noun: &str) -> String {
    words::several(*count as u64, noun)
}

/// A resource's id as the part that leads to it, and its last part.
fn path_and_name(resource: &str) -> (&str, String) {
    let last = resource.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
    let (path, name) = resource.split_at(last);
    (path, name.strip_prefix('*').map_or(name.into(), |listed| format!("{listed} list")))
}

/// What an incident is called on a page.
fn name_of(incident: &View) -> String {
    let names = [incident.name.clone(), path_and_name(&incident.resource).1];
    names.into_iter().find(|name| !name.is_empty()).unwrap_or(incident.id.to_string())
}

//! The dashboard: pages that are rendered here, and that a small script keeps fresh.

mod chart;
mod incident;
mod lists;
mod overview;
mod sign_in;

use askama::Template;
use axum::Router;
use axum::extract::{FromRequestParts, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use jiff::Timestamp;

use super::{Admin, ApiError, Caller, access};
use crate::policy::Mode;
use crate::report::words;
use crate::store::Health;

pub fn routes(admin: &Admin) -> Router<Admin> {
    let asset = |kind, body: &'static str| get(([(CONTENT_TYPE, kind)], body));
    Router::new()
        .route("/", get(overview::page))
        .route("/incidents", get(lists::incidents))
        .route("/incidents/{id}", get(incident::page))
        .route("/calls", get(lists::calls))
        .route_layer(from_fn_with_state(admin.clone(), guard))
        .route("/login", get(sign_in::page).post(sign_in::sign_in))
        .route("/logout", post(sign_in::sign_out))
        .route("/assets/app.css", asset("text/css", include_str!("assets/app.css")))
        .route("/assets/app.js", asset("text/javascript", include_str!("assets/app.js")))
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

/// What surrounds each page.
struct Frame {
    path: String,
    now: Timestamp,
    user: Option<Caller>,
    mode: Mode,
    store: Health,
}

impl FromRequestParts<Admin> for Frame {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, admin: &Admin) -> Result<Self, Self::Rejection> {
        Ok(Self {
            path: parts.uri.path().into(),
            now: admin.gate.services.clock.now().timestamp(),
            user: parts.extensions.get().cloned(),
            mode: admin.gate.policy().mode,
            store: admin.gate.services.store.health(),
        })
    }
}

impl Frame {
    fn age(&self, at: &Timestamp) -> String {
        words::gap(*at, self.now)
    }

    fn may_change(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.may_change)
    }

    fn problem(self, error: ApiError) -> Response {
        (error.status, render(Problem { frame: self, message: error.message })).into_response()
    }
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Problem {
    frame: Frame,
    message: String,
}

fn render(page: impl Template) -> Response {
    let failed = |error: askama::Error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string());
    page.render().map(Html).map_err(failed).into_response()
}

fn several(count: &usize, noun: &str) -> String {
    words::several(*count as u64, noun)
}

/// A resource's id as the part that leads to it, and its own name.
fn path_and_name(resource: &str) -> (&str, String) {
    let last = resource.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
    let (path, name) = resource.split_at(last);
    (path, name.strip_prefix('*').map_or(name.into(), |listed| format!("{listed} list")))
}

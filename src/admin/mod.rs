//! The admin listener: health, metrics, the API and the dashboard.

mod access;
pub mod approvals;
mod dashboard;
mod error;
mod extract;
mod incidents;
mod sessions;
pub mod throttle;
mod tokens;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use axum::extract::rejection::QueryRejection;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use http::StatusCode;
use http::header::{self, HeaderValue};

pub use self::dashboard::report_file;
pub use self::error::ApiError;
pub use self::extract::Body;
pub use self::incidents::SilenceRequest;
pub use self::tokens::{Caller, Tokens};
use crate::gate::Gate;
use crate::report::{Coverage, Report, ReportQuery, Reporter};

const LONGEST_BODY: usize = 64 << 10;

/// Who may use the listener, and what it says of the server.
pub struct Access {
    pub tokens: Arc<ArcSwap<Tokens>>,
    /// The listener is bound to loopback, so reading needs no token.
    pub on_loopback: bool,
    /// What `/readyz` says.
    pub ready: Arc<AtomicBool>,
    /// For the set-up that an empty dashboard shows.
    pub proxy_url: String,
    pub ca_bundle: PathBuf,
}

/// What every handler can reach.
#[derive(Clone)]
pub struct Admin {
    pub gate: Arc<Gate>,
    access: Arc<Access>,
}

impl Admin {
    fn reporter(&self) -> &Reporter {
        &self.gate.services.reporter
    }
}

pub fn router(access: Access, gate: Arc<Gate>) -> Router {
    let admin = Admin { gate, access: Arc::new(access) };
    let api = Router::new()
        .route("/api/v1/coverage", get(coverage))
        .route("/api/v1/report", get(report))
        .merge(incidents::routes())
        .merge(approvals::routes())
        .merge(throttle::routes())
        .route("/api/{*unknown}", any(async || ApiError::not_found("there is no such path")))
        .route_layer(from_fn_with_state(admin.clone(), access::guard_api));
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .merge(api)
        .merge(dashboard::routes(&admin))
        .layer(DefaultBodyLimit::max(LONGEST_BODY))
        .layer(map_response(harden))
        .with_state(admin)
}

async fn readiness(State(admin): State<Admin>) -> (StatusCode, &'static str) {
    match admin.access.ready.load(Ordering::Relaxed) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
    }
}

async fn metrics(State(admin): State<Admin>) -> impl IntoResponse {
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, format)], admin.reporter().metrics().encode())
}

async fn coverage(State(admin): State<Admin>) -> Json<Coverage> {
    Json(admin.reporter().coverage())
}

async fn report(
    State(admin): State<Admin>,
    query: Result<Query<ReportQuery>, QueryRejection>,
) -> Result<Json<Report>, ApiError> {
    Ok(Json(admin.reporter().report(&query?.0).await?))
}

async fn harden(mut response: Response) -> Response {
    const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
        connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

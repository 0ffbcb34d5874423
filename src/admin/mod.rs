//! The admin listener: health, metrics, the API and the dashboard.

mod access;
pub mod approvals;
mod dashboard;
mod error;
mod extract;
mod incidents;
pub mod throttle;
mod tokens;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use axum::extract::{DefaultBodyLimit, State};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use http::header::{self, HeaderValue};

pub use self::access::names_loopback;
pub use self::error::ApiError;
pub use self::extract::Body;
pub use self::incidents::SilenceRequest;
pub use self::tokens::{Caller, Tokens};
use crate::gate::Gate;
use crate::report::{Coverage, Reporter};

const LONGEST_BODY: usize = 64 << 10;

/// Who may use the listener.
pub struct Access {
    pub tokens: Arc<ArcSwap<Tokens>>,
    /// The listener is bound to loopback, so reading needs no token.
    pub on_loopback: bool,
    /// What `/readyz` says.
    pub ready: Arc<AtomicBool>,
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
        .merge(incidents::routes())
        .merge(approvals::routes())
        .merge(throttle::routes())
        .fallback(async || ApiError::not_found("there is no such path"))
        .layer(from_fn_with_state(admin.clone(), access::guard_api));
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

//! Trades a token for a session cookie, so that no secret is ever in a URL that a server sees.

use std::time::Duration;

use askama::Template;
use axum::Form;
use axum::extract::{FromRequest, Query, Request, State};
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use http::header::{ORIGIN, SET_COOKIE};
use http::uri::PathAndQuery;
use serde::Deserialize;

use super::render;
use crate::admin::access::{SESSION_COOKIE, refuse_other_sites, sessions};
use crate::admin::{Admin, ApiError};

const SESSION: Duration = Duration::from_hours(12);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    next: &'a str,
    complaint: Option<&'a str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    token: String,
    next: String,
}

pub fn form(next: &str, complaint: Option<&str>) -> Response {
    render(SignIn { next, complaint })
}

pub async fn page(Query(fields): Query<Fields>) -> Response {
    form(&fields.next, None)
}

pub async fn sign_in(State(admin): State<Admin>, request: Request) -> Result<Response, ApiError> {
    refuse_other_sites(&request)?;
    // TLS may end at an ingress, so only the browser knows if there is any.
    let origin = request.headers().get(ORIGIN);
    let is_secure = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let fields = Form::<Fields>::from_request(request, &()).await;
    let Form(Fields { token, next }) =
        fields.map_err(|why| ApiError::bad_request(why.body_text()))?;

    let ends = admin.gate.services.clock.now() + SESSION;
    let Some(session) = admin.access.tokens.load().cookie(&token, ends) else {
        let form = form(&next, Some("That token is not known."));
        return Ok((StatusCode::UNAUTHORIZED, form).into_response());
    };
    let cookie = cookie(&session, SESSION) + if is_secure { "; Secure" } else { "" };
    Ok(([(SET_COOKIE, cookie)], Redirect::to(on_this_site(&next))).into_response())
}

pub async fn sign_out(
    State(admin): State<Admin>,
    request: Request,
) -> Result<impl IntoResponse, ApiError> {
    refuse_other_sites(&request)?;
    for session in sessions(&admin, request.headers()) {
        session.end(&admin.gate.services.store).await?;
    }
    Ok(([(SET_COOKIE, cookie("", Duration::ZERO))], Redirect::to("/")))
}

/// `Lax` lets a link in an alert open its page. Changes are checked by their origin.
fn cookie(value: &str, life: Duration) -> String {
    format!("{SESSION_COOKIE}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax", life.as_secs())
}

/// Browsers take `//host` and `/\host` for another site.
fn on_this_site(next: &str) -> &str {
    let is_path = next.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']));
    if is_path && next.is_ascii() && next.parse::<PathAndQuery>().is_ok() { next } else { "/" }
}

//! Who may do what.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, StatusCode};

use super::sessions::Session;
use super::{Admin, ApiError, Caller};
use crate::report::https::names_loopback;

pub const SESSION_COOKIE: &str = "noopgate_session";

pub async fn guard_api(
    State(admin): State<Admin>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if let Some(caller) = admit(&admin, &request)? {
        request.extensions_mut().insert(caller);
    }
    Ok(next.run(request).await)
}

/// Lets a request in, with its caller if it has one.
pub fn admit(admin: &Admin, request: &Request) -> Result<Option<Caller>, ApiError> {
    let caller = identify(admin, request.headers())?;
    if request.method().is_safe() {
        // A web page can point its own name at 127.0.0.1, but the Host header still shows it.
        let is_local = admin.access.on_loopback && host(request).is_some_and(names_loopback);
        return if is_local || caller.is_some() { Ok(caller) } else { Err(needs_token()) };
    }
    let caller = caller.ok_or_else(needs_token)?;
    refuse_other_sites(request)?;
    if !caller.may_change {
        let message = format!("the token `{}` may only read", caller.name);
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    Ok(Some(caller))
}

pub fn needs_token() -> ApiError {
    let message = "this needs an admin token, sent as `Authorization: Bearer TOKEN`";
    ApiError::new(StatusCode::UNAUTHORIZED, message)
}

fn identify(admin: &Admin, headers: &HeaderMap) -> Result<Option<Caller>, ApiError> {
    let tokens = admin.access.tokens.load();
    let shown = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
    if let Some((_, token)) = shown.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        let unknown = || ApiError::new(StatusCode::UNAUTHORIZED, "the token is not known");
        return tokens.caller(token).map(Some).ok_or_else(unknown);
    }
    Ok(sessions(admin, headers).into_iter().next().map(|session| session.caller))
}

/// The request's cookies that are still good.
pub fn sessions(admin: &Admin, headers: &HeaderMap) -> Vec<Session> {
    let (tokens, services) = (admin.access.tokens.load(), &admin.gate.services);
    let cookies = headers.get_all(COOKIE).into_iter().filter_map(|it| it.to_str().ok());
    cookies
        .flat_map(|cookies| cookies.split(';'))
        .filter_map(|cookie| cookie.trim().strip_prefix(SESSION_COOKIE)?.strip_prefix('='))
        .filter_map(|cookie| tokens.session(cookie, services.clock.now()))
        .filter(|session| !session.has_ended(&services.store))
        .collect()
}

/// A browser says where a request comes from. Other clients say nothing, and carry no cookie that
/// a stranger could make them send.
pub fn refuse_other_sites(request: &Request) -> Result<(), ApiError> {
    let headers = request.headers();
    let is_ours = match (headers.get("sec-fetch-site"), headers.get(ORIGIN)) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(origin)) => {
            let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
            origin.is_some_and(|(_, authority)| Some(authority) == host(request))
        }
        (None, None) => true,
    };
    let error = || ApiError::new(StatusCode::FORBIDDEN, "the request comes from another site");
    is_ours.then_some(()).ok_or_else(error)
}

fn host(request: &Request) -> Option<&str> {
    let in_target = request.uri().authority().map(Authority::as_str);
    in_target.or_else(|| request.headers().get(HOST)?.to_str().ok())
}

//! The API for limiting one client for a time.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::routing::{delete, get};
use axum::{Json, Router};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Admin, ApiError, Body, Caller};
use crate::budgets::Throttle;
use crate::policy::{Mode, Rate, duration};
use crate::report::Audit;

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThrottleRequest {
    pub client: String,
    #[serde(rename = "for", with = "duration")]
    pub length: Duration,
    pub rate: Rate,
    pub reason: Option<String>,
}

impl Default for ThrottleRequest {
    fn default() -> Self {
        let length = Duration::from_hours(1);
        Self { client: String::new(), length, rate: Rate::ONE_A_SECOND, reason: None }
    }
}

/// Every route answers with the throttles that are then in force.
#[derive(Serialize, Deserialize)]
pub struct Throttles {
    pub throttles: Vec<ThrottleView>,
}

#[derive(Serialize, Deserialize)]
pub struct ThrottleView {
    pub client: String,
    pub rate: Rate,
    pub until: Timestamp,
    pub by: String,
    pub reason: Option<String>,
    /// Why it may have no effect.
    pub warning: Option<String>,
}

pub fn routes() -> Router<Admin> {
    Router::new()
        .route("/api/v1/throttles", get(list).post(set))
        .route("/api/v1/throttles/{client}", delete(lift))
}

async fn list(State(admin): State<Admin>) -> Result<Json<Throttles>, ApiError> {
    Ok(Json(Throttles { throttles: in_force(&admin).await? }))
}

pub(super) async fn in_force(admin: &Admin) -> Result<Vec<ThrottleView>, ApiError> {
    let view = |(client, throttle): (String, Throttle)| ThrottleView {
        warning: warning(admin, &client).map(String::from),
        client,
        rate: throttle.rate,
        until: throttle.until.timestamp(),
        by: throttle.by,
        reason: throttle.reason,
    };
    let throttles = admin.gate.services.store.list("").await?;
    Ok(throttles.into_iter().map(view).collect())
}

fn warning(admin: &Admin, client: &str) -> Option<&'static str> {
    if admin.gate.policy().mode != Mode::Enforce {
        return Some("only calls in enforce mode are held back");
    }
    let unseen = "no call has lately come from a client with exactly this name";
    (!admin.gate.budgets.has_heard_from(client)).then_some(unseen)
}

async fn set(
    State(admin): State<Admin>,
    caller: Caller,
    Body(ThrottleRequest { client, length, rate, reason }): Body<ThrottleRequest>,
) -> Result<Json<Throttles>, ApiError> {
    if client.is_empty() {
        return Err(ApiError::bad_request("`client` is needed: a proxy user name or an address"));
    }
    if length.is_zero() {
        return Err(ApiError::bad_request("`for` must be above zero"));
    }
    let (services, by) = (&admin.gate.services, &*caller.name);
    let until = services.clock.now() + length;
    let throttle = Throttle { rate, until, by: by.into(), reason: reason.clone() };
    services.store.update(&client, |kept: &mut Throttle| kept.clone_from(&throttle)).await?;
    let subject = &format!("{client} to {rate} for {}", duration::format(length));
    let reason = reason.as_deref();
    admin.reporter().audit(Audit { by, action: "throttled", subject, reason, incident: None });
    list(State(admin)).await
}

async fn lift(
    State(admin): State<Admin>,
    Path(client): Path<String>,
    caller: Caller,
) -> Result<Json<Throttles>, ApiError> {
    let store = &admin.gate.services.store;
    if !store.get(&client, |throttle: Option<&Throttle>| throttle.is_some()).await? {
        return Err(ApiError::not_found(format!("{client} is not throttled")));
    }
    store.remove::<Throttle>(&client).await?;
    let (by, subject) = (&*caller.name, &*client);
    let lifted = Audit { by, action: "unthrottled", subject, reason: None, incident: None };
    admin.reporter().audit(lifted);
    list(State(admin)).await
}

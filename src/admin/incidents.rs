//! The API for incidents and their silences.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Admin, ApiError, Body, Caller};
use crate::model::IncidentId;
use crate::policy::duration;
use crate::report::{Filter, Incident, Plot, View, Views, Window};

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SilenceRequest {
    #[serde(rename = "for", with = "duration")]
    pub length: Duration,
    pub reason: Option<String>,
}

impl Default for SilenceRequest {
    fn default() -> Self {
        Self { length: Duration::from_hours(1), reason: None }
    }
}

#[derive(Deserialize)]
struct Limit {
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Period {
    window: Option<Window>,
}

pub fn routes() -> Router<Admin> {
    Router::new()
        .route("/api/v1/incidents", get(list))
        .route("/api/v1/incidents/{id}", get(show))
        .route("/api/v1/incidents/{id}/calls", get(calls))
        .route("/api/v1/incidents/{id}/silence", post(silence).delete(unsilence))
}

pub fn find(admin: &Admin, id: &IncidentId) -> Result<Arc<Incident>, ApiError> {
    let incident = admin.reporter().incident(id);
    incident.ok_or_else(|| ApiError::not_found(format!("there is no incident {id}")))
}

async fn list(
    State(admin): State<Admin>,
    filter: Result<Query<Filter>, QueryRejection>,
    limit: Result<Query<Limit>, QueryRejection>,
) -> Result<Json<Views>, ApiError> {
    let reporter = admin.reporter();
    let found = reporter.find(&filter?.0).into_iter().take(limit?.limit.unwrap_or(usize::MAX));
    Ok(Json(Views { incidents: found.map(|incident| reporter.brief_view(&incident)).collect() }))
}

async fn show(
    State(admin): State<Admin>,
    Path(id): Path<IncidentId>,
) -> Result<Json<View>, ApiError> {
    Ok(Json(admin.reporter().view(&*find(&admin, &id)?)))
}

async fn calls(
    State(admin): State<Admin>,
    Path(id): Path<IncidentId>,
    period: Result<Query<Period>, QueryRejection>,
) -> Result<Json<Plot>, ApiError> {
    find(&admin, &id)?;
    let window = period?.window.unwrap_or(Window::Week);
    Ok(Json(admin.reporter().plots_of(&id).await[window as usize].clone()))
}

async fn silence(
    State(admin): State<Admin>,
    Path(id): Path<IncidentId>,
    caller: Caller,
    Body(SilenceRequest { length, reason }): Body<SilenceRequest>,
) -> Result<Json<View>, ApiError> {
    find(&admin, &id)?;
    admin.reporter().silence(&id, length, &caller.name, reason).await?;
    show(State(admin), Path(id)).await
}

async fn unsilence(
    State(admin): State<Admin>,
    Path(id): Path<IncidentId>,
    caller: Caller,
) -> Result<Response, ApiError> {
    // A silence may outlast its incident.
    if admin.reporter().silences().iter().all(|(silenced, ..)| *silenced != id) {
        find(&admin, &id)?;
    }
    admin.reporter().silence(&id, Duration::ZERO, &caller.name, None).await?;
    let view = show(State(admin), Path(id)).await;
    Ok(view.map_err(|_| StatusCode::NO_CONTENT).into_response())
}

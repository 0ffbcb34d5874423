//! The API for approvals and freezes.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::routing::{delete, get, post};
use axum::{Extension, Json, Router};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Admin, ApiError, Body, Caller};
use crate::guards::rules::{Attribution, Directive, Guard};
use crate::guards::{DirectiveError, DirectiveKind};
use crate::model::IncidentId;
use crate::policy::duration;

/// Long enough for a person to run a pipeline again the next morning.
const APPROVAL_LASTS: Duration = Duration::from_hours(24);
const LONGEST_TEXT: usize = 500;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DirectiveRequest {
    pub cluster: Option<String>,
    pub resource: Option<String>,
    pub guard: Option<Guard>,
    #[serde(rename = "for")]
    pub length: Option<Length>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Length(#[serde(with = "duration")] pub Duration);

#[derive(Serialize, Deserialize)]
pub struct DirectiveView {
    pub cluster: String,
    pub resource: Option<String>,
    pub guard: Option<Guard>,
    pub until: Timestamp,
    pub by: String,
    pub reason: Option<String>,
}

pub fn routes() -> Router<Admin> {
    let directives = |kind| {
        let router = Router::new().route("/", get(list).post(give));
        router.route("/{*cluster}", delete(withdraw)).layer(Extension(kind))
    };
    Router::new()
        .route("/api/v1/incidents/{id}/approve", post(approve))
        .nest("/api/v1/approvals", directives(DirectiveKind::Approval))
        .nest("/api/v1/freezes", directives(DirectiveKind::Freeze))
}

async fn approve(
    State(admin): State<Admin>,
    Path(id): Path<IncidentId>,
    caller: Caller,
    Body(request): Body<DirectiveRequest>,
) -> Result<Json<DirectiveView>, ApiError> {
    request.check()?;
    if request.cluster.is_some() || request.resource.is_some() || request.guard.is_some() {
        return Err(ApiError::bad_request("a held change takes only `for` and `reason`"));
    }
    let length = request.length.map_or(APPROVAL_LASTS, |length| length.0);
    match admin.gate.guards.approve(&id, attribution(&admin, caller, request.reason), length).await
    {
        Ok(directive) => Ok(Json(directive.into())),
        Err(error @ DirectiveError::NotHeld) => {
            super::incidents::find(&admin, &id)?;
            Err(error.into())
        }
        Err(error) => Err(error.into()),
    }
}

async fn list(
    State(admin): State<Admin>,
    Extension(kind): Extension<DirectiveKind>,
) -> Json<Vec<DirectiveView>> {
    views(admin.gate.guards.in_force(kind).await)
}

async fn give(
    State(admin): State<Admin>,
    Extension(kind): Extension<DirectiveKind>,
    caller: Caller,
    Body(request): Body<DirectiveRequest>,
) -> Result<Json<DirectiveView>, ApiError> {
    request.check()?;
    let DirectiveRequest { cluster: Some(cluster), length: Some(length), resource, guard, reason } =
        request
    else {
        return Err(ApiError::bad_request("`cluster` and `for` are both needed"));
    };
    if kind == DirectiveKind::Freeze && (resource.is_some() || guard.is_some()) {
        return Err(ApiError::bad_request("a freeze covers a whole cluster"));
    }
    let given = attribution(&admin, caller, reason);
    let directive = Directive { cluster, resource, guard, until: given.at + length.0, given };
    admin.gate.guards.give(kind, directive.clone()).await?;
    Ok(Json(directive.into()))
}

async fn withdraw(
    State(admin): State<Admin>,
    Extension(kind): Extension<DirectiveKind>,
    Path(cluster): Path<String>,
    caller: Caller,
) -> Result<Json<Vec<DirectiveView>>, ApiError> {
    let withdrawn =
        admin.gate.guards.withdraw(kind, &cluster, attribution(&admin, caller, None)).await?;
    if withdrawn.is_empty() {
        let message = format!("none is in force for {cluster:?}; name it as it was given");
        return Err(ApiError::not_found(message));
    }
    Ok(views(withdrawn))
}

fn attribution(admin: &Admin, caller: Caller, reason: Option<String>) -> Attribution {
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    Attribution { by: caller.name.to_string(), reason, at: admin.gate.services.clock.now() }
}

fn views(directives: Vec<Directive>) -> Json<Vec<DirectiveView>> {
    Json(directives.into_iter().map(DirectiveView::from).collect())
}

impl DirectiveRequest {
    fn check(&self) -> Result<(), ApiError> {
        let names = || self.cluster.iter().chain(&self.resource);
        let problem = if self.length.is_some_and(|length| length.0.is_zero()) {
            "`for` must be more than zero".into()
        } else if names().any(|name| name.is_empty() || name.contains(char::is_whitespace)) {
            "a name may not be empty or contain spaces; `*` matches every name".into()
        } else if names().chain(&self.reason).any(|text| text.chars().count() > LONGEST_TEXT) {
            format!("a name or a reason may have at most {LONGEST_TEXT} characters")
        } else {
            return Ok(());
        };
        Err(ApiError::bad_request(problem))
    }
}

impl From<Directive> for DirectiveView {
    fn from(Directive { cluster, resource, guard, until, given }: Directive) -> Self {
        let Attribution { by, reason, .. } = given;
        Self { cluster, resource, guard, until: until.timestamp(), by, reason }
    }
}

impl From<DirectiveError> for ApiError {
    fn from(error: DirectiveError) -> Self {
        match error {
            DirectiveError::Store(error) => error.into(),
            DirectiveError::NotHeld | DirectiveError::TooMany => Self::conflict(error.to_string()),
        }
    }
}

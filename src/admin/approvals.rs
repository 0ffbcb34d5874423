//! The API for approvals and freezes.

use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::routing::{delete, get, post};
use axum::{Extension, Json, Router};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Admin, ApiError, Body, Caller};
use crate::guards::rules::{Attribution, Directive, Guard};
use crate::guards::{DirectiveError, DirectiveKind, InForce};
use crate::model::IncidentId;
use crate::policy::duration;

/// Long enough for a person to run a pipeline again the next morning.
const APPROVAL_LASTS: Duration = Duration::from_hours(24);
const LONGEST_TEXT: usize = 500;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DirectiveRequest {
    pub cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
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
    pub id: String,
    pub cluster: Option<String>,
    pub client: Option<String>,
    pub resource: Option<String>,
    pub guard: Option<Guard>,
    /// The held change, for an approval by id.
    pub incident: Option<IncidentId>,
    pub until: Timestamp,
    pub by: String,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
struct ByClient {
    client: String,
}

pub fn routes() -> Router<Admin> {
    let directives = |kind| {
        let router = Router::new().route("/", get(list).post(give).delete(end_for_client));
        router.route("/{*name}", delete(end_by_name)).layer(Extension(kind))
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
    if request.names().next().is_some() || request.guard.is_some() {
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
    let DirectiveRequest { cluster, client, length, resource, guard, reason } = request;
    let Some(Length(length)) = length.filter(|_| cluster.is_some() != client.is_some()) else {
        return Err(ApiError::bad_request("`for` is needed, and either `cluster` or `client`"));
    };
    if kind == DirectiveKind::Freeze && (resource.is_some() || guard.is_some()) {
        return Err(ApiError::bad_request("a freeze covers a whole cluster or client"));
    }
    let (cluster, given) = (cluster.unwrap_or_default(), attribution(&admin, caller, reason));
    let directive = Directive { cluster, client, resource, guard, until: given.at + length, given };
    Ok(Json(admin.gate.guards.give(kind, directive).await?.into()))
}

/// The name is a directive's id, a held change's, or a cluster or client as it was given.
async fn end_by_name(
    State(admin): State<Admin>,
    Extension(kind): Extension<DirectiveKind>,
    Path(name): Path<String>,
    caller: Caller,
) -> Result<Json<Vec<DirectiveView>>, ApiError> {
    let is_named = |it: &InForce| {
        it.id == name
            || it.incident.as_ref().is_some_and(|incident| incident.0 == name)
            || it.directive.cluster.eq_ignore_ascii_case(&name)
    };
    let names_another = admin.gate.guards.in_force(kind).await.iter().any(is_named);
    let is_meant =
        |it: &InForce| if names_another { is_named(it) } else { is_for_client(it, &name) };
    end(&admin, caller, &name, |it| it.kind == kind && is_meant(it)).await
}

async fn end_for_client(
    State(admin): State<Admin>,
    Extension(kind): Extension<DirectiveKind>,
    Query(ByClient { client }): Query<ByClient>,
    caller: Caller,
) -> Result<Json<Vec<DirectiveView>>, ApiError> {
    end(&admin, caller, &client, |it| it.kind == kind && is_for_client(it, &client)).await
}

fn is_for_client(in_force: &InForce, name: &str) -> bool {
    in_force.directive.client.as_ref().is_some_and(|client| client.eq_ignore_ascii_case(name))
}

async fn end(
    admin: &Admin,
    caller: Caller,
    name: &str,
    is_meant: impl Fn(&InForce) -> bool + Send,
) -> Result<Json<Vec<DirectiveView>>, ApiError> {
    let ended = admin.gate.guards.end(is_meant, attribution(admin, caller, None)).await?;
    if ended.is_empty() {
        let message = format!("none is in force for {name:?}; name it as it was given");
        return Err(ApiError::not_found(message));
    }
    Ok(views(ended))
}

fn attribution(admin: &Admin, caller: Caller, reason: Option<String>) -> Attribution {
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    Attribution { by: caller.name.to_string(), reason, at: admin.gate.services.clock.now() }
}

fn views(directives: Vec<InForce>) -> Json<Vec<DirectiveView>> {
    Json(directives.into_iter().map(DirectiveView::from).collect())
}

impl DirectiveRequest {
    fn names(&self) -> impl Iterator<Item = &String> {
        self.cluster.iter().chain(&self.client).chain(&self.resource)
    }

    fn check(&self) -> Result<(), ApiError> {
        let names = || self.names();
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

impl From<InForce> for DirectiveView {
    fn from(InForce { id, directive, incident, .. }: InForce) -> Self {
        let Directive { cluster, client, resource, guard, until, given } = directive;
        let (cluster, until) = (client.is_none().then_some(cluster), until.timestamp());
        Self {
            id,
            cluster,
            client,
            resource,
            guard,
            incident,
            until,
            by: given.by,
            reason: given.reason,
        }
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

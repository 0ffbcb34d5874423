//! The page of all that operators have decided and that still applies.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Frame, name_of, render};
use crate::admin::{Admin, throttle};
use crate::guards::{DirectiveKind, InForce};
use crate::model::IncidentId;
use crate::report::{Silence, View, words};

#[derive(Template)]
#[template(path = "in_force.html")]
struct Page {
    frame: Frame,
    sections: [Section; 4],
}

struct Section {
    name: &'static str,
    /// The label of the button that ends an entry.
    verb: &'static str,
    /// How one is made.
    command: &'static str,
    entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub subject: String,
    pub incident: Option<IncidentId>,
    pub by: String,
    pub reason: Option<String>,
    pub until: Timestamp,
    /// A `DELETE` of this ends it.
    pub api: String,
    pub warning: Option<String>,
}

pub async fn page(State(admin): State<Admin>, frame: Frame) -> Response {
    let (approvals, freezes): (Vec<_>, Vec<_>) = (admin.gate.guards.all_in_force().await)
        .into_iter()
        .partition(|it| it.kind == DirectiveKind::Approval);
    let throttles = match throttle::in_force(&admin).await {
        Ok(throttles) => throttles,
        Err(error) => return frame.problem(error),
    };
    let section = |name, verb, command, entries| Section { name, verb, command, entries };
    let sections = [
        section("approvals", "Revoke", "approve", entries(approvals)),
        section("freezes", "Lift", "freeze", entries(freezes)),
        section("throttles", "Lift", "throttle", entries(throttles)),
        section("silences", "Lift", "silence", entries(admin.reporter().silences())),
    ];
    render(Page { frame, sections })
}

pub(super) fn entries(all: Vec<impl Into<Entry>>) -> Vec<Entry> {
    all.into_iter().map(Into::into).collect()
}

impl From<InForce> for Entry {
    fn from(InForce { id, kind, directive, incident }: InForce) -> Self {
        let guard = directive.guard.map(|guard| format!("guard {guard} for "));
        let resource = directive.resource.map(|resource| format!("{resource} in "));
        let scope = match directive.client {
            Some(client) => format!("client {client}"),
            None => format!("cluster {}", directive.cluster),
        };
        let collection = if kind == DirectiveKind::Freeze { "freezes" } else { "approvals" };
        Self {
            subject: [guard, resource, Some(scope)].into_iter().flatten().collect(),
            incident,
            by: directive.given.by,
            reason: directive.given.reason,
            until: directive.until.timestamp(),
            api: format!("/api/v1/{collection}/{id}"),
            warning: None,
        }
    }
}

impl From<throttle::ThrottleView> for Entry {
    fn from(throttle: throttle::ThrottleView) -> Self {
        let throttle::ThrottleView { client, rate, until, by, reason, warning } = throttle;
        let api = format!("/api/v1/throttles/{}", utf8_percent_encode(&client, NON_ALPHANUMERIC));
        let subject = format!("client {client}, to {rate}");
        Self { subject, incident: None, by, reason, until, api, warning }
    }
}

impl From<(IncidentId, Silence, Option<View>)> for Entry {
    fn from(
        (id, Silence { until, by, reason }, view): (IncidentId, Silence, Option<View>),
    ) -> Self {
        let title = |view: &View| format!("{} on {}", words::title(view.kind), name_of(view));
        Self {
            subject: view.as_ref().map_or(format!("incident {id}"), title),
            api: format!("/api/v1/incidents/{id}/silence"),
            incident: view.map(|view| view.id),
            by,
            reason,
            until,
            warning: None,
        }
    }
}

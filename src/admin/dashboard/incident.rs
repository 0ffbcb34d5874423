//! One incident's page.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, RawQuery, State};
use axum::response::Response;
use serde_json::Value;

use super::in_force::{Entry, entries};
use super::traffic::Traffic;
use super::{Frame, name_of, render};
use crate::admin::{Admin, ApiError, incidents};
use crate::model::{Fix, IncidentId, Origin, Suspect};
use crate::policy::Policy;
use crate::report::{VERDICTS, View, Window, words};

#[derive(Template)]
#[template(path = "incident.html")]
struct Page {
    frame: Frame,
    incident: View,
    traffic: Traffic,
    /// Only a change that is really held can be approved, which none is in `observe` mode.
    hold: Option<Hold>,
    policy: Arc<Policy>,
}

struct Hold {
    approval: Option<Entry>,
    freezes: Vec<Entry>,
}

pub async fn page(
    State(admin): State<Admin>,
    frame: Frame,
    Path(id): Path<IncidentId>,
    query: RawQuery,
) -> Response {
    let parts = async {
        let incident = admin.reporter().view(&*incidents::find(&admin, &id)?);
        Ok::<_, ApiError>((incident, Traffic::new(admin.reporter().plots_of(&id).await, &query)?))
    };
    let (incident, traffic) = match parts.await {
        Ok(parts) => parts,
        Err(error) => return frame.problem(error),
    };
    let hold = admin.gate.guards.hold(&id).await.map(|held| Hold {
        approval: held.approval.map(Entry::from),
        freezes: entries(held.freezes),
    });
    render(Page { frame, incident, traffic, hold, policy: admin.gate.policy() })
}

impl Page {
    /// The suspect that the evidence singles out.
    fn culprit(&self) -> Option<&Suspect> {
        let cause = &self.incident.cause;
        cause.suspects.iter().find(|suspect| cause.field.as_ref() == Some(&suspect.field))
    }

    fn other_suspects(&self) -> Vec<&Suspect> {
        let culprit = self.culprit();
        self.incident.cause.suspects.iter().filter(|suspect| Some(*suspect) != culprit).collect()
    }

    fn is_cause_unknown(&self) -> bool {
        let cause = &self.incident.cause;
        cause.field.is_none() && !cause.suspects.is_empty() && self.incident.cloud_error().is_none()
    }
}

fn side_names(suspect: &Suspect) -> (&'static str, &'static str) {
    if suspect.origin == Origin::Manifest { ("Spec", "Status") } else { ("Sent", "Read") }
}

fn patch_text(fix: &Fix) -> Option<String> {
    serde_json::to_string_pretty(fix.patch.as_ref()?).ok()
}

/// A value's lines, each with whether the other side has another in its place.
fn compared(value: &str, other: &Option<String>) -> Vec<(String, bool)> {
    let others = other.as_deref().map(lines).unwrap_or_default();
    let differs = |(nth, line)| {
        let differs = others.get(nth) != Some(&line);
        (line, differs)
    };
    lines(value).into_iter().enumerate().map(differs).collect()
}

/// A list takes a line for each item, so that a change of order can be seen.
fn lines(value: &str) -> Vec<String> {
    match serde_json::from_str(value) {
        Ok(Value::Array(items)) if items.len() > 1 => items.iter().map(Value::to_string).collect(),
        _ => vec![value.into()],
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_items_that_moved_are_marked() {
        let lines = super::compared("[1,2,3]", &Some("[1,3,2]".into()));
        assert_eq!(lines, [("1".into(), false), ("2".into(), true), ("3".into(), true)]);
    }
}

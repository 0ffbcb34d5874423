//! One incident's page.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use serde_json::Value;

use super::{Frame, path_and_name, render};
use crate::admin::{Admin, incidents};
use crate::model::{IncidentId, IncidentKind};
use crate::policy::Policy;
use crate::report::{View, words};

#[derive(Template)]
#[template(path = "incident.html")]
struct Page {
    frame: Frame,
    incident: View,
    policy: Arc<Policy>,
}

pub async fn page(
    State(admin): State<Admin>,
    frame: Frame,
    Path(id): Path<IncidentId>,
) -> Response {
    match incidents::find(&admin, &id) {
        Ok(found) => {
            let incident = admin.reporter().view(&found);
            render(Page { frame, incident, policy: admin.gate.policy() })
        }
        Err(error) => frame.problem(error),
    }
}

impl Page {
    fn awaits_approval(&self) -> bool {
        self.incident.kind == IncidentKind::HeldChange && self.incident.is_open()
    }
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

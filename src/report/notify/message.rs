//! What each kind of target is sent.

use std::time::Duration;

use serde_json::{Value, json};

use crate::model::{IncidentKind, Time};
use crate::policy::notify::Format;
use crate::report::View;
use crate::report::words::{self, inert};

/// Alertmanager ends an alert that is not sent again, and forgets all of them when it restarts.
pub const ALERT_RENEWAL: Duration = Duration::from_mins(5);
const ALERT_LIFE: Duration = Duration::from_mins(20);

pub struct Notice {
    pub is_open: bool,
    pub incident: View,
    pub url: Option<String>,
}

/// How many notices go in one request.
pub fn batch_size(format: Format) -> usize {
    match format {
        Format::Webhook => 1,
        Format::Slack => 8,
        Format::Alertmanager => 200,
    }
}

pub fn body(format: Format, notices: &[Notice], now: Time) -> Value {
    match format {
        Format::Webhook => notices.first().map(event).unwrap_or_default(),
        Format::Slack => {
            let text = notices.iter().map(slack).collect::<Vec<_>>().join("\n\n");
            json!({ "text": text, "unfurl_links": false, "unfurl_media": false })
        }
        Format::Alertmanager => notices.iter().map(|notice| alert(notice, now)).collect(),
    }
}

fn event(Notice { is_open, incident, url }: &Notice) -> Value {
    let event = if *is_open { "opened" } else { "resolved" };
    json!({ "event": event, "url": url, "incident": incident })
}

fn slack(Notice { is_open, incident, url }: &Notice) -> String {
    let title = words::title(incident.kind);
    let title = url.as_ref().map_or(title.into(), |url| format!("<{url}|{title}>"));
    let (resource, id) = (slack_code(&incident.resource), &incident.id);
    if !is_open {
        return format!(
            "*Resolved: {title}* on {resource}\nCalls: {}",
            words::calls(incident.calls)
        );
    }
    let mut lines = vec![format!("*{title}* on {resource} by {}", slack_code(&incident.client))];
    lines.extend([&incident.cause.summary, &incident.action].map(|text| slack_text(text)));
    lines.extend(incident.cause.field.iter().map(|field| format!("Field: {}", slack_code(field))));
    lines.extend(
        incident.owner.iter().map(|it| format!("Owner: {}", slack_code(&words::owner(it)))),
    );
    lines.push(format!("`noopgate explain {id}`"));
    lines.join("\n")
}

/// Slack reads `<..>` as a link or a mention.
fn slack_text(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn slack_code(text: &str) -> String {
    format!("`{}`", slack_text(text).replace('`', "'"))
}

fn alert(Notice { is_open, incident, url }: &Notice, now: Time) -> Value {
    let severity = match incident.kind {
        IncidentKind::HeldChange | IncidentKind::StalledRepair | IncidentKind::Storm => "critical",
        _ => "warning",
    };
    let ends = incident.resolved_at.filter(|_| !is_open);
    json!({
        // Labels are an alert's identity, so they hold only what cannot change while it is open.
        "labels": {
            "alertname": "NoopgateIncident",
            "incident": incident.id,
            "kind": incident.kind,
            "provider": incident.provider,
            "severity": severity,
        },
        "annotations": {
            "summary": format!("{} on {}", words::title(incident.kind), incident.resource),
            "description": format!("{} {}", incident.cause.summary, incident.action),
            "resource": incident.resource,
            "client": incident.client,
            "team": incident.team.as_deref().unwrap_or_default(),
            "field": incident.cause.field.as_deref().unwrap_or_default(),
            "owner": incident.owner.as_ref().map(words::owner).unwrap_or_default(),
        },
        "startsAt": incident.opened_at,
        "endsAt": ends.unwrap_or((now + ALERT_LIFE).timestamp()),
        "generatorURL": url.as_deref().unwrap_or_default(),
    })
}

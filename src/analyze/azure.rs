//! Azure's activity log, as the CLI lists it and as a diagnostic setting exports it.

use serde_json::Value;

use super::judge::{Judge, Rebuilt};
use super::record::{Record, text, tree};
use super::tally::{Event, Phase};
use crate::codec::json;

/// The CLI gives `{"value": ..., "localizedValue": ...}` where the export gives text.
fn word(value: &Value) -> String {
    value.as_str().or(value["value"].as_str()).unwrap_or_default().to_lowercase()
}

pub(super) fn write(judge: &Judge, record: &Record<'_>) -> Option<Event> {
    // One write is logged as it starts, as it is accepted and as it ends.
    let (phase, error) = match word(&tree(record.status)).as_str() {
        "start" | "started" => (Phase::Start, None),
        "success" | "succeeded" => (Phase::End, None),
        "failure" | "failed" => (Phase::End, Some("Failed".into())),
        _ => return None,
    };
    let operation = word(&tree(record.operation_name));
    let (service, _) = operation.split_once('/')?;
    let is_patch = tree(record.http_request)["method"] == "PATCH";
    let method = match operation.rsplit('/').take(2).collect::<Vec<_>>()[..] {
        ["write", _] => Some(if is_patch { "PATCH" } else { "PUT" }),
        ["delete", _] => Some("DELETE"),
        ["action", verb] if !verb.starts_with("list") && service != "microsoft.authorization" => {
            None
        }
        _ => return None,
    };
    let (resource, properties) = (text(record.resource_id).to_lowercase(), tree(record.properties));
    let body =
        properties["requestbody"].as_str().filter(|_| phase == Phase::Start).unwrap_or_default();
    let judged = judge.once(&[&operation, method.unwrap_or_default(), &resource, body], || {
        let request = json::parse(body.as_bytes()).unwrap_or_default();
        let literal =
            judge.literally("azure", service, &operation, format!("azure/arm{resource}"), &request);
        let rebuilt = method.filter(|_| !request.is_null()).and_then(|method| {
            let url = format!("https://management.azure.com{resource}");
            Rebuilt::new(http::Request::builder().method(method).uri(url), body.to_owned())
        });
        judge.decoded(literal, rebuilt, |_| {})
    })?;
    let mut principal = text(record.caller).into_owned();
    if principal.is_empty() {
        let claims = &tree(record.identity)["claims"];
        let names = ["http://schemas.xmlsoap.org/ws/2005/05/identity/claims/upn", "appid"];
        principal = names.iter().find_map(|name| claims[name].as_str()).unwrap_or_default().into();
    }
    Some(Event { judged, principal: principal.into(), error, phase })
}

//! Azure's activity log, as the CLI lists it and as a diagnostic setting exports it.

use serde_json::Value;
use smol_str::SmolStr;

use super::decoder::{Decoder, Effect, LoggedWrite, RebuiltRequest};
use super::pairing::Phase;
use super::record::{Raw, Record, text, tree};
use super::tally::LoggedCall;
use crate::model::Hazard;

/// The other categories, such as alerts and policy checks, are Azure's own events. Older exports
/// give the kind of call as the category.
const CALL_CATEGORIES: [&str; 5] = ["", "administrative", "write", "delete", "action"];

pub(super) fn call(decoder: &Decoder, record: &Record<'_>) -> Option<LoggedCall> {
    let operation = lowercase_value(record.operation_name);
    let resource = text(record.resource_id).to_lowercase();
    let id = super::hash(&[&text(record.correlation_id), &operation, &resource]) as u64;
    // One write is logged as it starts, as it is accepted and as it ends.
    let (phase, has_failed) = match lowercase_value(record.result_type.or(record.status)).as_str() {
        "start" | "started" => (Phase::Start(id), false),
        "success" | "succeeded" => (Phase::End(id), false),
        "failure" | "failed" => (Phase::End(id), true),
        _ => return None,
    };
    if !CALL_CATEGORIES.contains(&lowercase_value(record.category).as_str()) {
        return None;
    }
    let is_read = |verb: &str| ["list", "get", "read"].iter().any(|read| verb.starts_with(read));
    let method = match operation.rsplit('/').take(2).collect::<Vec<_>>()[..] {
        ["write", _] if tree(record.http_request)["method"] == "PATCH" => "PATCH",
        ["write", _] => "PUT",
        ["delete", _] => "DELETE",
        ["action", verb]
            if !is_read(verb) && !operation.starts_with("microsoft.authorization/") =>
        {
            "POST"
        }
        _ => return None,
    };
    let properties = parse_if_text(&tree(record.properties));
    let body = match &properties["requestbody"] {
        Value::String(body) => body.clone(),
        body => body.to_string(),
    };
    let write = decoder.cached(&[&operation, method, &resource, &body], || {
        decode(decoder, &operation, method, &resource, &body)
    })?;
    let error = has_failed.then(|| error_code(&properties));
    Some(LoggedCall { write, principal: principal(record), error, phase })
}

fn decode(
    decoder: &Decoder,
    operation: &str,
    method: &str,
    resource: &str,
    body: &str,
) -> Option<LoggedWrite> {
    let (service, _) = operation.split_once('/')?;
    let request = crate::codec::json::parse(body.as_bytes()).unwrap_or_default();
    let names = (!resource.is_empty()).then(|| format!("azure/arm{resource}"));
    let mut write =
        decoder.as_logged("azure", service, operation, names.into_iter().collect(), &request);
    match method {
        "DELETE" => write.mark_as_delete(),
        "POST" => write.effect = Effect::Blocked(Hazard::NotDeclarative.into()),
        _ if write.unknown.is_none() => {
            let url = format!("https://management.azure.com{}", resource.replace(' ', "%20"));
            let head = http::Request::builder().method(method).uri(url);
            return decoder.with_catalog(write, RebuiltRequest::new(head, body.to_owned()), |_| {});
        }
        _ => {}
    }
    Some(write)
}

/// The CLI gives `{"value": ..., "localizedValue": ...}` where the export gives text.
fn lowercase_value(raw: Raw<'_>) -> String {
    let value = tree(raw);
    value.as_str().or(value["value"].as_str()).unwrap_or_default().to_lowercase()
}

fn parse_if_text(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

fn error_code(properties: &Value) -> SmolStr {
    let message = parse_if_text(&properties["statusMessage"]);
    let codes = [&message["error"]["code"], &message["code"], &properties["statusCode"]];
    codes.into_iter().find_map(Value::as_str).unwrap_or_default().into()
}

fn principal(record: &Record<'_>) -> SmolStr {
    let caller = text(record.caller);
    if !caller.is_empty() {
        return caller.into();
    }
    let claims = &parse_if_text(&tree(record.identity))["claims"];
    let names = ["http://schemas.xmlsoap.org/ws/2005/05/identity/claims/upn", "appid"];
    names.iter().find_map(|name| claims[name].as_str()).unwrap_or_default().into()
}

//! Reads Google's errors and operations.

use http::StatusCode;
use serde_json::Value;

use crate::codec::json;
use crate::model::{CloudError, ErrorClass, OperationStatus, Outcome, Progress};

/// `DONE` in the APIs that number their statuses.
const DONE: u64 = 3;

/// Compute and Cloud SQL throttle with a 403.
const THROTTLE_REASONS: [&str; 2] = ["rateLimitExceeded", "userRateLimitExceeded"];
/// Other reasons for a 400 speak of the resource's state, which may pass.
const INVALID_REASONS: [&str; 7] =
    ["", "badRequest", "invalid", "invalidParameter", "invalidValue", "parseError", "required"];

pub(super) fn failure(status: StatusCode, body: Option<&[u8]>) -> Outcome {
    let body = body.and_then(|body| json::parse(body).ok()).unwrap_or_default();
    let text = |pointer| body.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    error(status, text("/error/status"), text("/error/errors/0/reason"), text("/error/message"))
}

pub(super) fn error(status: StatusCode, code: &str, reason: &str, message: &str) -> Outcome {
    let class = match status.as_u16() {
        // 499 is Google's `CANCELLED`: the work may have begun.
        408 | 499 | 500.. => return Outcome::Unknown,
        429 => ErrorClass::Throttled,
        403 if THROTTLE_REASONS.contains(&reason) => ErrorClass::Throttled,
        404 => ErrorClass::NotFound,
        400 if ["", "INVALID_ARGUMENT", "OUT_OF_RANGE"].contains(&code)
            && INVALID_REASONS.contains(&reason)
            && !speaks_of_capacity(message) =>
        {
            ErrorClass::Invalid
        }
        _ => ErrorClass::Other,
    };
    let code = if code.is_empty() { reason } else { code }.into();
    Outcome::Rejected(CloudError { class, status: status.as_u16(), code, message: message.into() })
}

/// GKE reports a full quota and a busy cluster as bad requests.
fn speaks_of_capacity(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    ["quota", "try again", "is not ready", "incompatible operation", "enough resources"]
        .iter()
        .any(|words| message.contains(words))
}

/// Whether the answer of a call that the catalog does not know is an operation.
pub(super) fn is_operation(body: &Value) -> bool {
    let name = body["name"].as_str().unwrap_or_default();
    name.starts_with("operation-")
        || name.contains("operations/")
        || body["kind"].as_str().is_some_and(|kind| kind.ends_with("#operation"))
}

/// Of any kind of operation. One that cannot be read is still running.
pub(super) fn operation(body: &Value) -> OperationStatus {
    let name = body["name"].as_str().or(body["id"].as_str()).unwrap_or_default();
    let status = &body["status"];
    let is_done = body["done"] == true
        || *status == DONE
        || status.as_str().is_some_and(|status| status.eq_ignore_ascii_case("done"));
    let has_failed =
        !body["error"].is_null() || body["statusMessage"].as_str().is_some_and(|m| !m.is_empty());
    let progress = match (is_done, has_failed) {
        (false, _) => Progress::Running,
        (true, false) => Progress::Succeeded,
        (true, true) => Progress::Failed,
    };
    OperationStatus { id: name.rsplit('/').next().unwrap_or_default().into(), progress }
}

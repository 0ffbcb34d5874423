//! AWS's errors: reading the cloud's, and writing noopgate's own.

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::Style;
use super::success::respond;
use crate::codec::xml::{self, Collections};
use crate::codec::{cbor, json};
use crate::dialect::{Answer, Refusal, request_id};
use crate::model::{CloudError, ErrorClass, Outcome};

const THROTTLED: [&str; 5] =
    ["Throttl", "TooManyRequests", "RequestLimitExceeded", "SlowDown", "ThroughputExceeded"];
const NOT_FOUND: [&str; 5] = ["NotFound", "NoSuch", "NonExistent", "Nonexistent", "DoesNotExist"];
const INVALID: [&str; 7] =
    ["Invalid", "Validation", "Malformed", "Missing", "BadRequest", "Serialization", "Illegal"];
/// Words that make an `Invalid...` code one that can clear up by itself.
const TRANSIENT: [&str; 10] = [
    "State",
    "Status",
    "Token",
    "Signature",
    "InUse",
    "Duplicate",
    "Limit",
    "Capacity",
    "Quota",
    "Conflict",
];
/// Some services say these things only in the message of a validation error.
const TRANSIENT_MESSAGES: [&str; 5] =
    ["does not exist", "not found", "in progress", "not authorized", "quota"];
const LONGEST_CODE: usize = 100;

pub fn outcome(answer: &Answer<'_>) -> Outcome {
    let tree = answer.body.and_then(|body| error_members(body)).unwrap_or_default();
    let member = |names: &[&str]| names.iter().find_map(|name| tree[name].as_str());
    let header = answer.headers.get("x-amzn-errortype").and_then(|value| value.to_str().ok());
    let code = header.or(member(&["__type", "Code", "code"])).map(bare_code).unwrap_or_default();
    let message = member(&["message", "Message", "errorMessage"]).unwrap_or_default();
    let class = classify(answer.status, code, message);
    if answer.status.is_server_error() && class != ErrorClass::Throttled {
        return Outcome::Unknown;
    }
    let status = answer.status.as_u16();
    Outcome::Rejected(CloudError { class, status, code: code.into(), message: message.into() })
}

/// Some services answer in another format than they were asked in, so the body decides.
fn error_members(body: &[u8]) -> Option<Value> {
    match body.trim_ascii_start().first()? {
        b'{' => json::parse(body).ok(),
        b'<' => {
            let mut tree = Value::from(xml::parse(body, Collections(&Value::Null)).ok()?);
            while tree.get("Code").is_none() {
                let wrappers = ["Error", "Errors", "ErrorResponse", "Response"];
                tree = match tree {
                    Value::Array(errors) => errors.into_iter().next()?,
                    // Route 53 names this one by its root element.
                    _ if tree.get("InvalidChangeBatch").is_some() => {
                        let message = tree["InvalidChangeBatch"]["Messages"].to_string();
                        json!({"Code": "InvalidChangeBatch", "Message": message})
                    }
                    _ => wrappers.iter().find_map(|name| tree.get_mut(name).map(Value::take))?,
                };
            }
            Some(tree)
        }
        _ => cbor::parse(body).ok(),
    }
}

/// `namespace#Code:url` is `Code`. It is shown, so anything but a plain name is dropped.
fn bare_code(text: &str) -> &str {
    let code = text.split(':').next().and_then(|code| code.rsplit('#').next()).unwrap_or_default();
    let plain = code.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if plain && code.len() <= LONGEST_CODE { code } else { "" }
}

fn classify(status: StatusCode, code: &str, message: &str) -> ErrorClass {
    let has = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    match status.as_u16() {
        status if status == 429 || has(code, &THROTTLED) => ErrorClass::Throttled,
        status if status == 404 || has(code, &NOT_FOUND) => ErrorClass::NotFound,
        400 | 422
            if has(code, &INVALID)
                && !has(code, &TRANSIENT)
                && !has(message, &TRANSIENT_MESSAGES) =>
        {
            ErrorClass::Invalid
        }
        _ => ErrorClass::Other,
    }
}

pub fn refuse(style: Style, refusal: Refusal, message: &str) -> Response<Bytes> {
    let (status, code) = status_and_code(style, refusal);
    let id = request_id();
    let members = json!({"__type": code, "message": message});
    let error = format!("<Code>{code}</Code><Message>{}</Message>", escape(message));
    let body = match style {
        Style::Ec2 => format!(
            "<Response><Errors><Error>{error}</Error></Errors><RequestID>{id}</RequestID></Response>"
        )
        .into(),
        Style::Query | Style::RestXml => {
            let side = if matches!(refusal, Refusal::Unavailable(_)) { "Receiver" } else { "Sender" };
            format!(
                "<ErrorResponse><Error><Type>{side}</Type>{error}</Error>\
                 <RequestId>{id}</RequestId></ErrorResponse>"
            )
            .into()
        }
        Style::S3 => format!("<Error>{error}<RequestId>{id}</RequestId></Error>").into(),
        Style::Json | Style::RestJson => members.to_string().into(),
        Style::Cbor => cbor::encode(&members),
    };
    let mut response = respond(style, status, &id, body);
    let headers = response.headers_mut();
    if !style.is_xml() {
        headers.insert("x-amzn-errortype", http::HeaderValue::from_static(code));
    }
    if let Refusal::Throttle { retry_after } = refusal {
        let milliseconds = u64::try_from(retry_after.as_millis()).unwrap_or(u64::MAX);
        headers.insert(RETRY_AFTER, milliseconds.div_ceil(1000).max(1).into());
        headers.insert("x-amz-retry-after", milliseconds.into());
    }
    response
}

/// Some SDKs retry only when the code and the status are a pair that they know.
fn status_and_code(style: Style, refusal: Refusal) -> (StatusCode, &'static str) {
    use Refusal::{Hold, Throttle, Unavailable};
    match (refusal, style) {
        (Unavailable(status), _) => (status, "ServiceUnavailable"),
        (Throttle { .. }, Style::Ec2) => (StatusCode::SERVICE_UNAVAILABLE, "RequestLimitExceeded"),
        (Throttle { .. }, Style::S3) => (StatusCode::SERVICE_UNAVAILABLE, "SlowDown"),
        (Throttle { .. }, Style::Query | Style::RestXml) => (StatusCode::BAD_REQUEST, "Throttling"),
        (Throttle { .. }, Style::Json | Style::Cbor) => {
            (StatusCode::BAD_REQUEST, "ThrottlingException")
        }
        (Throttle { .. }, Style::RestJson) => {
            (StatusCode::TOO_MANY_REQUESTS, "TooManyRequestsException")
        }
        (Hold, Style::Ec2) => (StatusCode::FORBIDDEN, "UnauthorizedOperation"),
        (Hold, Style::Query | Style::RestXml | Style::S3) => {
            (StatusCode::FORBIDDEN, "AccessDenied")
        }
        (Hold, Style::Json | Style::Cbor) => (StatusCode::BAD_REQUEST, "AccessDeniedException"),
        (Hold, Style::RestJson) => (StatusCode::FORBIDDEN, "AccessDeniedException"),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn read(response: &Response<Bytes>) -> Outcome {
        let (status, headers) = (response.status(), response.headers());
        outcome(&Answer { status, headers, trailers: None, body: Some(response.body()) })
    }

    #[test]
    fn refusals_read_back_with_their_class_and_their_exact_message() {
        use Style::*;
        let message = r#"<held> & "quoted""#;
        for style in [Ec2, Query, Json, Cbor, RestJson, RestXml, S3] {
            for (refusal, class) in [
                (Refusal::Throttle { retry_after: Duration::from_secs(1) }, ErrorClass::Throttled),
                (Refusal::Hold, ErrorClass::Other),
            ] {
                let Outcome::Rejected(error) = read(&refuse(style, refusal, message)) else {
                    panic!("{style:?} {refusal:?} is no rejection");
                };
                assert_eq!((error.class, &*error.message), (class, message), "{style:?}");
            }
            let unavailable = refuse(style, Refusal::Unavailable(StatusCode::BAD_GATEWAY), message);
            assert_eq!(read(&unavailable), Outcome::Unknown);
        }
    }

    #[test]
    fn only_an_error_that_will_recur_is_invalid() {
        use ErrorClass::*;
        for (code, message, class) in [
            ("InvalidParameterException", "Desired capacity 2 can't be over max size 1", Invalid),
            ("MalformedPolicyDocument", "", Invalid),
            ("ValidationError", "Stack with id s does not exist", Other),
            ("InvalidDBInstanceState", "", Other),
            ("InvalidPermission.Duplicate", "", Other),
            ("InvalidSignatureException", "", Other),
            ("LimitExceededException", "", Other),
            ("InvalidInstanceID.NotFound", "", NotFound),
        ] {
            assert_eq!(classify(StatusCode::BAD_REQUEST, code, message), class, "{code}");
        }
    }
}

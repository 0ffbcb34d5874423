//! Where the REST clouds differ: their hosts, their errors and their quota headers.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::{Refusal, request_id};
use crate::model::{CloudError, ErrorClass, QuotaHint, scalar_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    Azure,
    DigitalOcean,
    Hetzner,
    Plain,
}

/// Azure's SDK gives up on a longer `Retry-After`.
const LONGEST_RETRY_AFTER: u64 = 60;

impl Provider {
    pub fn of(host: &str) -> Self {
        match host {
            "management.azure.com"
            | "management.usgovcloudapi.net"
            | "management.chinacloudapi.cn" => Self::Azure,
            _ if host.ends_with(".management.azure.com") => Self::Azure,
            "api.digitalocean.com" => Self::DigitalOcean,
            "api.hetzner.cloud" => Self::Hetzner,
            _ => Self::Plain,
        }
    }

    pub fn service(self) -> Option<&'static str> {
        match self {
            Self::Azure => Some("azure/arm"),
            Self::DigitalOcean => Some("digitalocean/api"),
            Self::Hetzner => Some("hetzner/api"),
            Self::Plain => None,
        }
    }

    pub fn respond(self, status: StatusCode, body: Bytes) -> Response<Bytes> {
        let mut response = Response::new(body);
        *response.status_mut() = status;
        if !response.body().is_empty() {
            response
                .headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let header = match self {
            Self::Azure => "x-ms-request-id",
            Self::Hetzner => "x-correlation-id",
            Self::DigitalOcean | Self::Plain => "x-request-id",
        };
        if let Ok(id) = request_id().try_into() {
            response.headers_mut().insert(header, id);
        }
        response
    }

    pub fn refuse(self, refusal: Refusal, message: &str) -> Response<Bytes> {
        let (status, [azure, digitalocean, hetzner]) = match refusal {
            Refusal::Throttle { .. } => (
                StatusCode::TOO_MANY_REQUESTS,
                ["TooManyRequests", "too_many_requests", "rate_limit_exceeded"],
            ),
            Refusal::Hold => {
                (StatusCode::FORBIDDEN, ["RequestDisallowedByPolicy", "forbidden", "forbidden"])
            }
            Refusal::Unavailable(status) => (status, ["BadGateway", "server_error", "unavailable"]),
        };
        let body = match self {
            Self::Azure => json!({"error": {"code": azure, "message": message}}),
            Self::DigitalOcean => json!({"id": digitalocean, "message": message}),
            Self::Hetzner | Self::Plain => json!({"error": {"code": hetzner, "message": message}}),
        };
        let mut response = self.respond(status, body.to_string().into());
        if let Refusal::Throttle { retry_after } = refusal {
            let seconds = (retry_after.as_secs_f64().ceil() as u64).clamp(1, LONGEST_RETRY_AFTER);
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response
    }

    pub fn error(self, status: StatusCode, body: &Value) -> CloudError {
        let holders = [&body["error"], &body["errors"][0], body];
        let find = |names: &[&str]| {
            let mut values =
                holders.iter().flat_map(|holder| names.iter().map(|name| &holder[name]));
            values
                .find(|value| value.is_string() || value.is_number())
                .map(|value| scalar_text(value).into_owned())
        };
        let code = find(if self == Self::DigitalOcean { &["id"] } else { &["code"] })
            // The code is shown, so it must be a mere word.
            .filter(|code| {
                code.len() <= 64
                    && code.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
            })
            .unwrap_or_else(|| status.as_str().to_owned());
        let message = find(&["message", "detail", "error"]).unwrap_or_default();
        let class = match status.as_u16() {
            429 => ErrorClass::Throttled,
            404 | 410 => ErrorClass::NotFound,
            400 | 422 if !is_transient(&code, &message) => ErrorClass::Invalid,
            _ => ErrorClass::Other,
        };
        CloudError { class, status: status.as_u16(), code: code.into(), message }
    }

    pub fn quota(self, headers: &HeaderMap) -> Option<QuotaHint> {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
        let (limit, remaining) = match self {
            Self::Azure => {
                let names = [
                    "x-ms-ratelimit-remaining-subscription-reads",
                    "x-ms-ratelimit-remaining-subscription-writes",
                    "x-ms-ratelimit-remaining-subscription-deletes",
                ];
                (None, names.into_iter().find_map(number))
            }
            _ => (
                number("ratelimit-limit").or_else(|| number("x-ratelimit-limit")),
                number("ratelimit-remaining").or_else(|| number("x-ratelimit-remaining")),
            ),
        };
        let hint = QuotaHint {
            limit,
            remaining,
            retry_after: number("retry-after").map(Duration::from_secs),
        };
        (hint != QuotaHint::default()).then_some(hint)
    }
}

/// These clouds answer 400 or 422 for a lack of quota or capacity, and for work under way, too.
fn is_transient(code: &str, message: &str) -> bool {
    const TRANSIENT: [&str; 15] = [
        "quota",
        "capacity",
        "limit",
        "allocation",
        "unavailable",
        "notavailable",
        "not available",
        "insufficient",
        "inuse",
        "in use",
        "progress",
        "pending",
        "notfound",
        "notprovisioned",
        "operationnotallowed",
    ];
    let text = format!("{code} {message}").to_ascii_lowercase();
    TRANSIENT.iter().any(|word| text.contains(word))
}

//! One record of any of the three clouds' logs, left as text until a field is needed.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) type Raw<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    #[serde(alias = "timestamp", alias = "time", alias = "eventTimestamp")]
    pub event_time: Raw<'a>,
    #[serde(alias = "eventID", alias = "insertId", alias = "eventDataId")]
    pub event_id: Raw<'a>,

    pub event_source: Raw<'a>,
    pub event_name: Raw<'a>,
    pub aws_region: Raw<'a>,
    pub recipient_account_id: Raw<'a>,
    pub read_only: Raw<'a>,
    pub user_identity: Raw<'a>,
    pub request_parameters: Raw<'a>,
    pub error_code: Raw<'a>,
    /// `lookup-events` has each record in a string.
    #[serde(rename = "CloudTrailEvent")]
    pub looked_up: Raw<'a>,

    pub proto_payload: Option<GooglePayload<'a>>,
    pub operation: Raw<'a>,

    pub operation_name: Raw<'a>,
    pub resource_id: Raw<'a>,
    pub caller: Raw<'a>,
    pub identity: Raw<'a>,
    #[serde(alias = "resultType")]
    pub status: Raw<'a>,
    pub http_request: Raw<'a>,
    pub properties: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct GooglePayload<'a> {
    pub service_name: Raw<'a>,
    pub method_name: Raw<'a>,
    pub resource_name: Raw<'a>,
    pub authentication_info: Raw<'a>,
    pub request: Raw<'a>,
    pub status: Raw<'a>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Empty unless the field is a string.
pub(super) fn text(raw: Raw<'_>) -> Cow<'_, str> {
    field::<Text<'_>>(raw).map(|text| text.0).unwrap_or_default()
}

pub(super) fn tree(raw: Raw<'_>) -> Value {
    field(raw).unwrap_or_default()
}

pub(super) fn field<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// The JSON of a field, for hashing.
pub(super) fn source(raw: Raw<'_>) -> &str {
    raw.map_or("", RawValue::get)
}

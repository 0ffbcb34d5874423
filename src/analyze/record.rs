//! One record of any of the three clouds' logs, left as text until a field is needed.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) type Raw<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    #[serde(rename = "eventID")]
    event_id: Raw<'a>,
    event_time: Raw<'a>,
    pub event_type: Raw<'a>,
    pub event_category: Raw<'a>,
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

    insert_id: Raw<'a>,
    timestamp: Raw<'a>,
    pub log_name: Raw<'a>,
    pub proto_payload: Option<GooglePayload<'a>>,
    pub operation: Raw<'a>,

    event_data_id: Raw<'a>,
    event_timestamp: Raw<'a>,
    time: Raw<'a>,
    pub category: Raw<'a>,
    pub correlation_id: Raw<'a>,
    pub operation_name: Raw<'a>,
    pub resource_id: Raw<'a>,
    pub caller: Raw<'a>,
    pub identity: Raw<'a>,
    pub status: Raw<'a>,
    pub result_type: Raw<'a>,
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

impl Record<'_> {
    fn raw_time(&self) -> Raw<'_> {
        self.event_time.or(self.event_timestamp).or(self.time).or(self.timestamp)
    }

    /// The error is the text that is no time. All three logs are in UTC where they name no zone.
    pub fn time(&self) -> Result<Timestamp, String> {
        let time = text(self.raw_time());
        let in_utc = |_| TimeZone::UTC.to_timestamp(time.parse::<DateTime>()?);
        let as_written = |_| raw_json(self.raw_time()).trim_matches('"').chars().take(40).collect();
        time.parse().or_else(in_utc).map_err(as_written)
    }

    /// Tells this record from all others, so that exports may overlap.
    pub fn id(&self) -> Option<u64> {
        let id = self.event_id.or(self.insert_id).or(self.event_data_id)?;
        Some(super::hash(&[id.get(), raw_json(self.raw_time())]) as u64)
    }
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Gives the empty text unless the field is a string.
pub(super) fn text(raw: Raw<'_>) -> Cow<'_, str> {
    field::<Text<'_>>(raw).map(|text| text.0).unwrap_or_default()
}

pub(super) fn tree(raw: Raw<'_>) -> Value {
    field(raw).unwrap_or_default()
}

pub(super) fn field<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

pub(super) fn raw_json(raw: Raw<'_>) -> &str {
    raw.map_or("", RawValue::get)
}

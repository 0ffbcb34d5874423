//! Durations as people write them: `500ms`, `90s`, `1h30m`, `7d`.
//!
//! A field takes `#[serde(with = "duration")]` and `#[schemars(with = "duration::Text")]`.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use schemars::JsonSchema;
use serde::{Deserializer, Serializer};

use super::scalar;

const LONGEST: Duration = Duration::from_hours(10 * 366 * 24);

/// A duration, such as 500ms, 90s, 1h30m or 7d.
#[derive(JsonSchema)]
#[schemars(inline)]
#[schemars(extend("type" = ["string", "integer"], "minimum" = 0, "maximum" = 0))]
pub struct Text(#[schemars(regex(pattern = r"^(0|P.+|([0-9.]+ ?[a-zµ]+,? ?)+)$"))] pub String);

pub fn parse(text: &str) -> Result<Duration, String> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    if text.parse::<u64>().is_ok() {
        return Err(format!("`{text}` needs a unit, as in `{text}s` or `{text}m`"));
    }
    let signed = text
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .map_err(|_| {
            format!("`{text}` is not a duration; write it like 500ms, 90s, 1h30m or 7d")
        })?;
    match Duration::try_from(signed) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err(format!("`{text}` is over ten years")),
        Err(_) => Err(format!("`{text}` is negative")),
    }
}

/// The reverse of [`parse`].
pub fn format(duration: Duration) -> String {
    let signed = SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX);
    format!("{signed:#}").replace(' ', "")
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    scalar::parsed(deserializer, "a duration, such as 90s", parse)
}

pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format(*duration))
}

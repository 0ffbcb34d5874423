//! Values that are written as one word: `20/s`, `80%`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::duration;

/// Parses text, or what YAML took for a number, so that `parse` words the complaint.
pub(super) fn parsed<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    expected: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => parse(text.trim()),
        Value::Number(number) => parse(&number.to_string()),
        _ => Err(format!("expected {expected}")),
    }
    .map_err(D::Error::custom)
}

/// A whole number, which a template may have put in quotes.
pub(super) fn count<'de, D: Deserializer<'de>, T: FromStr>(input: D) -> Result<T, D::Error> {
    parsed(input, "a whole number", |text| {
        text.parse().map_err(|_| "expected a whole number, 1 or more".to_owned())
    })
}

/// Calls in a period, such as 20/s, 1500/m, 5000/h or 1/10s.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
#[schemars(with = "String", extend("pattern" = "^[0-9.e]+ */"))]
pub struct Rate {
    calls: f64,
    period: Duration,
}

impl Rate {
    pub const ONE_A_SECOND: Rate = Rate { calls: 1.0, period: Duration::from_secs(1) };

    pub fn per_second(self) -> f64 {
        self.calls / self.period.as_secs_f64()
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("`{text}` is not a rate; write it like 20/s, 1500/m or 1/10s");
        let (calls, period) = text.split_once('/').ok_or_else(malformed)?;
        let period = period.trim();
        let period = duration::parse(period).or_else(|_| duration::parse(&format!("1{period}")));
        let rate = Rate {
            calls: calls.trim().parse().map_err(|_| malformed())?,
            period: period.map_err(|_| malformed())?,
        };
        if !(1.0 / 86_400.0..=1e6).contains(&rate.per_second()) {
            return Err(format!("`{text}` is not between 1/d and 1000000/s"));
        }
        Ok(rate)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let period = duration::format(self.period);
        let unit = period.strip_prefix('1').filter(|unit| unit.len() == 1);
        write!(f, "{}/{}", self.calls, unit.unwrap_or(&period))
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer, "a rate, such as 20/s", str::parse)
    }
}

impl Serialize for Rate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A percentage, such as 80%.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
#[schemars(with = "String", extend("pattern" = "^[0-9.]+ *%$"))]
pub struct Percent(pub f64);

impl Percent {
    pub fn of(self, whole: f64) -> f64 {
        whole * self.0 / 100.0
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

impl<'de> Deserialize<'de> for Percent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer, "a percentage, such as 80%", |text| {
            text.strip_suffix('%')
                .and_then(|number| number.trim().parse().ok())
                .filter(|number: &f64| number.is_finite() && *number >= 0.0)
                .map(Percent)
                .ok_or_else(|| format!("`{text}` is not a percentage; write it like 80%"))
        })
    }
}

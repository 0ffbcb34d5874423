//! When a written and a read value mean the same.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Equivalence {
    /// `cos_containerd` is `COS_CONTAINERD`.
    Case,
    /// `East US` is `EastUS`.
    Spacing,
    /// A list in any order.
    Set,
    /// `"a"` is `["a"]`.
    OneOrMany,
    /// JSON inside a string, percent-encoded or not, in any layout.
    Json,
    /// An AWS policy document inside a string.
    IamPolicy,
    /// A Google resource's name, partial path or URL.
    SelfLink,
    /// `example.com` is `example.com.`.
    TrailingDot,
    /// `"30"` is `30`, and `"true"` is `true`.
    Text,
    /// `60s` is `1m`.
    Duration,
    /// `1Gi` is `1024Mi`.
    Quantity,
    /// `0`, `false`, `""` and `[]` are the field left out, as in protobuf's JSON.
    Zero,
    /// The field's `default` is the field left out.
    Default,
}

impl Equivalence {
    /// Completes "the two differ only in ...".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Case => "letter case",
            Self::Spacing => "spaces",
            Self::Set => "order",
            Self::OneOrMany => "one value written as a list of one",
            Self::Json | Self::IamPolicy => "the layout of the JSON inside the string",
            Self::SelfLink => "a short name against a full link",
            Self::TrailingDot => "a trailing dot",
            Self::Text => "a number or boolean written as text",
            Self::Duration | Self::Quantity => "units",
            Self::Zero => "a zero value left out",
            Self::Default => "a default left out",
        }
    }

    /// The standard spelling of `text`, if this equivalence gives it another.
    pub(super) fn respell(self, text: &str) -> Option<String> {
        let standard = match self {
            Self::Case => text.to_ascii_lowercase(),
            Self::Spacing => text.replace(' ', ""),
            Self::TrailingDot => text.strip_suffix('.')?.to_owned(),
            Self::Duration => {
                format!("{}ns", text.parse::<jiff::SignedDuration>().ok()?.as_nanos())
            }
            Self::Quantity => thousandths(text)?.to_string() + "m",
            _ => return None,
        };
        (standard != text).then_some(standard)
    }
}

/// A Kubernetes-style quantity in thousandths, if that is exact.
fn thousandths(text: &str) -> Option<u128> {
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let power = |letter| "KMGTP".find(letter).map(|index| index as u32 + 1);
    let scale = match *unit.as_bytes() {
        [b'm'] => 1,
        [] => 1000,
        [b'k'] => 1_000_000,
        [letter] => 1000 * 1000u128.pow(power(char::from(letter))?),
        [letter, b'i'] => 1000 * 1024u128.pow(power(char::from(letter))?),
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let scaled = [whole, fraction].concat().parse::<u128>().ok()?.checked_mul(scale)?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    scaled.is_multiple_of(divisor).then(|| scaled / divisor)
}

/// A Google reference as a path from `projects/`, so that its spellings compare equal.
///
/// Short forms are lengthened, never links shortened: one name in two projects or two collections
/// is two resources.
pub(super) fn full_link(text: &str, project: Option<&str>, collection: Option<String>) -> String {
    let google_url = text
        .strip_prefix("https://")
        .or_else(|| text.strip_prefix("//"))
        .and_then(|rest| rest.split_once('/'))
        .filter(|(host, _)| host.ends_with(".googleapis.com"));
    let partial = ["global/", "regions/", "zones/"].iter().any(|start| text.starts_with(start));
    match (google_url, project, collection) {
        (Some(_), ..) => text.find("/projects/").map_or(text, |at| &text[at + 1..]).to_owned(),
        (None, Some(project), _) if partial => format!("projects/{project}/{text}"),
        (None, _, Some(collection)) if !text.contains('/') => format!("{collection}/{text}"),
        _ => text.to_owned(),
    }
}

/// The object or list that a string holds. IAM returns its policies percent-encoded.
pub(super) fn embedded_json(text: &str) -> Option<Value> {
    /// A state machine's definition, the longest that a cloud takes. A longer one stays text.
    const LONGEST: usize = 1 << 20;
    let json = match text.starts_with('%') {
        _ if text.len() > LONGEST => return None,
        true => percent_encoding::percent_decode_str(text).decode_utf8().ok()?,
        false => Cow::Borrowed(text),
    };
    serde_json::from_str::<Value>(&json).ok().filter(|value| value.is_object() || value.is_array())
}

pub(super) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        // An enum's zero has a name of this form.
        Value::String(text) => text.is_empty() || text.ends_with("_UNSPECIFIED"),
        Value::Array(items) => items.is_empty(),
        // An empty message can choose one of several alternatives.
        Value::Object(_) => false,
    }
}

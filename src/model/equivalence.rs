//! When a written and a read value mean the same.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::codec::{ValueBudget, json};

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
    /// `""` and `[]` are the field left out. `false` and `0` are not.
    Empty,
    /// An AWS account's id is the ARN of its root.
    AccountRoot,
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
            Self::Empty => "an empty value left out",
            Self::AccountRoot => "an account's id against the ARN of its root",
            Self::Default => "a default left out",
        }
    }

    /// The standard spelling of `text`, if this equivalence gives it another.
    pub(super) fn respell(self, text: &str) -> Option<String> {
        let standard = match self {
            Self::Case => text.to_ascii_lowercase(),
            Self::Spacing => text.replace(' ', ""),
            Self::TrailingDot => text.strip_suffix('.')?.to_owned(),
            Self::AccountRoot => text.strip_suffix(":root")?.rsplit_once(":iam::")?.1.to_owned(),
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

/// The most values that are read from the JSON inside the strings of one resource.
pub(super) const MOST_EMBEDDED_VALUES: usize = 50_000;

/// The object or list that a string holds. IAM returns its policies percent-encoded.
///
/// Whatever could make two different documents look alike leaves the string as plain text.
pub(super) fn embedded_json(text: &str, budget: &ValueBudget) -> Option<Value> {
    /// A number with more digits may be rounded.
    const MOST_DIGITS: usize = 16;
    let json = match text.trim_ascii_start().as_bytes().first()? {
        b'%' => percent_encoding::percent_decode_str(text).decode_utf8().ok()?,
        b'{' | b'[' => Cow::Borrowed(text),
        _ => return None,
    };
    let has_long_number = json.split([':', ',', '[']).any(|value| {
        value
            .trim_start()
            .trim_start_matches('-')
            .chars()
            .take_while(|c| matches!(c, '0'..='9' | '.'))
            .count()
            > MOST_DIGITS
    });
    let value = json::parse_within(json.as_bytes(), budget).ok().filter(|_| !has_long_number)?;
    (value.is_object() || value.is_array()).then_some(value)
}

pub(super) fn is_empty(value: &Value) -> bool {
    value == "" || value.as_array().is_some_and(Vec::is_empty)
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

//! Reading the members of untyped Kubernetes objects, by JSON pointer.

use serde_json::Value;
use smol_str::SmolStr;

use crate::model::{Time, scalar_text};

pub(super) fn at<'v>(object: &'v Value, pointer: &str) -> &'v Value {
    object.pointer(pointer).unwrap_or(&Value::Null)
}

/// Returns a scalar that is not empty. YAML takes a name such as `1` for a number.
pub(super) fn text(object: &Value, pointer: &str) -> Option<SmolStr> {
    let value = object.pointer(pointer).filter(|it| it.is_string() || it.is_number())?;
    Some(scalar_text(value)).filter(|text| !text.is_empty()).map(SmolStr::new)
}

pub(super) fn items<'v>(object: &'v Value, pointer: &str) -> std::slice::Iter<'v, Value> {
    at(object, pointer).as_array().map_or(&[][..], Vec::as_slice).iter()
}

pub(super) fn time(value: &Value) -> Option<Time> {
    let time: jiff::Timestamp = value.as_str()?.parse().ok()?;
    time.as_nanosecond().try_into().ok().map(Time)
}

/// A file that has passed through another tool may have `"3"` or `3.0`.
pub(super) fn whole_number(value: &Value) -> Option<u64> {
    scalar_text(value).parse::<f64>().ok().map(|number| number as u64)
}

//! Many APIs wrap a resource in an envelope. These rules find it where no entry says so.

use serde_json::Value;

use crate::model::is_among;

/// Members that say how the call went.
const VERDICTS: &str = "success ok status code error errors message messages msg";
/// Members that describe the answer, and that a resource's own format may have too.
const METADATA: &str = "meta links result_info request_id requestId";

/// Takes the resource out of a read's answer, if it is in an envelope. `collection` is the segment
/// of the path before the resource's name.
pub(super) fn unwrap_answer(answer: &mut Value, collection: &str) -> Option<Value> {
    let members = answer.as_object_mut()?;
    // A `status` such as `disabled` is the resource's own.
    let is_verdict = |name: &str, value: &Value| match (name, value) {
        ("status", Value::String(status)) => is_among(status, "ok success"),
        _ => is_among(name, VERDICTS) && *value != false,
    };
    let has_verdict = members.iter().any(|(name, value)| is_verdict(name, value));
    let mut others =
        members.iter_mut().filter(|(name, it)| !is_verdict(name, it) && !is_among(name, METADATA));
    let (name, resource) = others.next().filter(|_| others.next().is_none())?;
    // Without a verdict, `data` may be JSON:API's, which a write has too.
    let is_envelope =
        name == "result" || (name == "data" && has_verdict) || is_singular(name, collection);
    (is_envelope && resource.is_object()).then(|| resource.take())
}

/// A write to `/servers/1` may be `{"server": {...}}`, like its read.
pub(super) fn unwrap_request(body: &mut Value, collection: &str) {
    let only = body.as_object_mut().filter(|it| it.len() == 1).and_then(|it| it.iter_mut().next());
    if let Some((_, resource)) =
        only.filter(|(name, it)| it.is_object() && is_singular(name, collection))
    {
        *body = resource.take();
    }
}

fn is_singular(name: &str, collection: &str) -> bool {
    let ending = collection.strip_prefix(name.strip_suffix('y').unwrap_or(name));
    matches!(ending, Some("s" | "es" | "ies" | "ys"))
}

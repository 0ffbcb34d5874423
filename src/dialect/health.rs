//! Judges whether a resource is settled, busy or failed.

use serde_json::Value;
use smol_str::SmolStr;

use super::observe::is_set;
use crate::catalog::{HealthRule, Resource};
use crate::model::{Coverage, Health, Place, ends_in, is_among, scalar_text, words};

const FAILED: &str = "failed failure failing error errored degraded unhealthy broken";
const BUSY: &str =
    "creating updating deleting provisioning reconciling upgrading modifying progress inprogress";
/// The types of condition that are true while all is well.
const READY: &str = "ready healthy available succeeded synced";

/// The entry's rule judges the resource's own status. A status or a condition anywhere else counts
/// too, because the same write may repair a failed child.
pub(super) fn health(resource: &Resource, value: &Value, coverage: &Coverage) -> Health {
    let rule = resource.health.as_ref();
    let own_status = rule.and_then(|rule| rule.at.as_ref()?.find(value));
    let mut health = rule.map_or(Health::Settled, |rule| by_rule(rule, value, coverage));
    find_trouble(resource.fields.root(), value, own_status, &mut health);
    health
}

fn by_rule(rule: &HealthRule, value: &Value, coverage: &Coverage) -> Health {
    let status =
        rule.at.as_ref().and_then(|path| path.find(value)).filter(|status| !status.is_null());
    let among = |names: &[SmolStr]| {
        status.is_some_and(|status| {
            names.iter().any(|name| name.eq_ignore_ascii_case(&scalar_text(status)))
        })
    };
    let needs_no_status =
        rule.at.is_none() || (status.is_none() && rule.optional && *coverage == Coverage::Whole);
    let pending = rule.pending.iter().any(|path| path.find(value).is_some_and(is_set));
    if among(&rule.failed) {
        Health::Failed
    } else if !pending && (needs_no_status || among(&rule.settled)) {
        Health::Settled
    } else {
        Health::Busy
    }
}

pub(super) fn is_status_name(name: &str) -> bool {
    ["state", "status", "phase", "health"].iter().any(|ending| ends_in(name, ending))
}

pub(super) fn is_busy(status: &Value) -> bool {
    status.as_str().is_some_and(|status| words(status).any(|word| is_among(word, BUSY)))
}

fn find_trouble(place: Place<'_>, value: &Value, own_status: Option<&Value>, found: &mut Health) {
    let members = match value {
        Value::Object(members) if !place.any(|rule| rule.verbatim) => members,
        Value::Array(items) => {
            return items.iter().for_each(|item| find_trouble(place, item, own_status, found));
        }
        _ => return,
    };
    for (name, member) in members {
        let has = |text, list| words(text).any(|word| is_among(word, list));
        match member {
            Value::Object(_) | Value::Array(_) => {
                find_trouble(place.member(name), member, own_status, found)
            }
            Value::Bool(true) if name == "reconciling" && *found == Health::Settled => {
                *found = Health::Busy
            }
            _ if own_status.is_some_and(|own| std::ptr::eq(own, member)) => {}
            Value::String(status) if is_status_name(name) => {
                let condition = members.get("type").and_then(Value::as_str).unwrap_or_default();
                if has(status, FAILED) || (status == "False" && has(condition, READY)) {
                    *found = Health::Failed;
                } else if *found == Health::Settled && is_busy(member) {
                    *found = Health::Busy;
                }
            }
            _ => {}
        }
    }
}
